import warnings
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoConfig, AutoModel, AutoTokenizer

import semtut
from semtut.distillation.layers import keep_layers, layer_stack

SIZES = {"vocab_size": 64, "hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2}


def test_the_layer_that_matters_is_the_one_kept(teacher, texts):
    for weight in layer_stack(teacher)[2].parameters():
        torch.nn.init.normal_(weight, generator=torch.manual_seed(0))
    before = teacher.encode(texts)
    result = semtut.distill(texts, teacher, "layers:2", epochs=2, progress=False)
    assert "Kept the teacher's layers [0, 2], counting from 0." in result.report.notes
    assert len(layer_stack(result.model)) == 2 and (teacher.encode(texts) == before).all()


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {}),
        ("distilbert", {}),
        ("mpnet", {}),
        ("modernbert", {"local_attention": 2, "pad_token_id": 0}),
        ("qwen3", {"num_key_value_heads": 2}),
        ("smollm3", {"num_key_value_heads": 2, "pad_token_id": 0}),
        ("longformer", {"attention_window": [4, 16, 16, 8], "pad_token_id": 0}),
        (
            "gpt_neo",
            {"attention_types": [[["global", "local"], 2]], "window_size": 2, "num_layers": 4},
        ),
    ],
)
def test_a_cut_model_is_the_same_after_saving(family, settings, folders, texts):
    config = AutoConfig.for_model(
        family, intermediate_size=16, initializer_range=0.5, **SIZES, **settings
    )
    AutoModel.from_config(config).save_pretrained("base")
    AutoTokenizer.from_pretrained(folders["teacher"]).save_pretrained("base")
    whole = SentenceTransformer(modules=[modules.Transformer("base"), modules.Pooling(16)])
    cut = keep_layers(whole, [0, 3])
    cut.save("cut", create_model_card=False)
    np.testing.assert_allclose(semtut.load("cut").encode(texts), cut.encode(texts), atol=1e-4)
    assert len(layer_stack(whole)) == 4
    with warnings.catch_warnings(action="ignore"):  # one step teaches it nothing
        trained = semtut.distill(
            texts[:40], whole, "layers:2", "out", steps=1, progress=False
        ).model
    np.testing.assert_allclose(semtut.load("out").encode(texts), trained.encode(texts), atol=1e-4)


def test_a_cut_that_would_reload_otherwise_is_refused_before_the_teacher_runs(
    teacher, texts, monkeypatch
):
    def keep_with_an_unsaved_change(model, kept):
        cut = keep_layers(model, kept)
        layer_stack(cut)[0].intermediate.intermediate_act_fn = torch.nn.Sigmoid()
        return cut

    monkeypatch.setattr("semtut.distillation.layers.keep_layers", keep_with_an_unsaved_change)
    with pytest.raises(ValueError, match="once it is saved it gives other vectors"):
        semtut.distill(texts, teacher, "layers:2")
    assert not Path("cache").exists()
