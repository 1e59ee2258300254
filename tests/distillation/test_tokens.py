import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import BoW

from semtut.distillation.tokens import Tokens, length_groups


def assert_same_vectors_as_encode(model, texts, prompt=""):
    groups, order = Tokens(model, texts, prompt).groups(np.arange(10, 200), max_size=50)
    found = torch.cat([model.eval()(group)["sentence_embedding"] for group in groups])
    assert sorted(order) == list(range(10, 200))
    wanted = model.encode([texts[i] for i in order], prompt=prompt)
    torch.testing.assert_close(found, torch.from_numpy(wanted))


@pytest.mark.parametrize("kind", ["student", "static_student"])
def test_stored_tokens_give_the_models_own_vectors(kind, texts, request, monkeypatch):
    monkeypatch.setattr("semtut.distillation.tokens._CHUNK", 7)
    model = request.getfixturevalue(kind)
    assert_same_vectors_as_encode(model, texts, prompt=texts[0] + " ")


def test_another_kind_of_input_module(texts):
    model = SentenceTransformer(modules=[BoW(texts[8].split())], device="cpu")
    assert_same_vectors_as_encode(model, texts)


def test_groups_waste_little_on_padding():
    lengths = np.random.default_rng(0).lognormal(3, 0.6, 128).astype(int)
    padded = sum(len(group) * lengths[group].max() for group in length_groups(lengths, 96))
    assert padded < 1.25 * lengths.sum() < 0.5 * 128 * lengths.max()
