import pytest
import torch

import semtut


@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_the_word_that_built_a_feature_is_named(pooling):
    shape = semtut.Architecture(
        window=1, width=2, semantic_width=None, shared=True, pooling=pooling
    )
    model = semtut.CDSSM(["#a#", "#b#", "#c#"], shape)
    model.tower("query").table.data = torch.tensor([[0.9, 0.0], [0.0, 0.2], [0.8, 0.1]])
    explanation = semtut.explain(model, "b a", "c zzz b")
    assert [feature[:3] for feature in explanation.features] == [(0, "a", "c"), (1, "b", "b")]
    assert explanation.document_words == [("c", 0.5), ("zzz", 0), ("b", 0.5)]
    with pytest.raises(ValueError, match="query has no n-gram"):
        semtut.explain(model, "zzz", "a")
