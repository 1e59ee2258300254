import pytest
import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import MatryoshkaLoss

import semtut


@pytest.mark.parametrize(
    "weights",
    [
        {"cosine": 1},
        {"similarity": 1},
        {"triplet": 1},
        {"cosine": 10, "similarity": 200, "triplet": 20},
    ],
)
def test_the_trainer_lowers_each_loss(weights, teacher, student, texts):
    labels = torch.from_numpy(teacher.encode(texts[:96], truncate_dim=32))

    def measure():
        return semtut.jasper_loss(torch.from_numpy(student.encode(texts[:96])), labels, weights)

    before = measure()
    settings = SentenceTransformerTrainingArguments(
        "trainer",
        num_train_epochs=6,
        per_device_train_batch_size=32,
        learning_rate=3e-3,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
    )
    data = Dataset.from_dict({"text": texts[:96], "label": labels.tolist()})
    loss = semtut.JasperLoss(student, weights)
    SentenceTransformerTrainer(student, settings, train_dataset=data, loss=loss).train()
    assert measure() < 0.8 * before


def test_a_missing_label_column_is_named(student):
    with pytest.raises(ValueError, match="no label column"):
        semtut.JasperLoss(student)([student.preprocess(["a"])], None)


def test_matryoshka_loss_is_refused_and_heads_take_its_place(student, texts):
    features, labels = [student.preprocess(texts[:9])], torch.randn(9, 32)
    wrapped = MatryoshkaLoss(student, semtut.JasperLoss(student), [32, 8])
    with pytest.raises(ValueError, match=r"JasperLoss\(heads="):
        wrapped(features, labels)
    terms = semtut.JasperLoss(student.eval(), {"triplet": 2}, heads=[8])(features, labels)
    short = torch.from_numpy(student.encode(texts[:9], truncate_dim=8))
    torch.testing.assert_close(terms["triplet@8"], semtut.reference.triplet_loss(short, labels))
