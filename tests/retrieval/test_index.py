import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import semtut


def test_search_in_small_blocks_equals_the_whole_matrix(student, texts, monkeypatch):
    monkeypatch.setattr("semtut.retrieval.index._SCORES_AT_ONCE", 1000)
    monkeypatch.setattr("semtut.retrieval.index._FEWEST_QUERIES", 1)
    monkeypatch.setattr("semtut.retrieval.scorers._CHUNK", 64)
    index = semtut.Index(student, texts[20:])
    assert max(block.numel() for block in index.scores(texts[:20])) <= 1000
    best = student.similarity(student.encode(texts[:20]), student.encode(texts[20:])).topk(3)
    hits = index.search(texts[:20], k=3)
    assert [[hit.row for hit in row] for row in hits] == best.indices.tolist()
    np.testing.assert_allclose([[hit.score for hit in row] for row in hits], best.values, atol=1e-5)
    assert hits[0][0].text == texts[20 + hits[0][0].row]


def test_bm25_equals_its_formula():
    hits = semtut.Index("bm25", ["the cats, a cat, a dog", "dog", "bird"]).search("Cat", k=99)
    idf, length = math.log(1 + 2.5 / 1.5), 3 / (5 / 3)
    expected = idf * 2 / (2 + 1.5 * (0.25 + 0.75 * length))
    assert [hit.score for hit in hits] == pytest.approx([expected, 0, 0])


def test_the_blend_runs_from_the_model_to_bm25(student, texts):
    def scores(model, **options):
        return next(semtut.Index(model, texts, **options).scores([texts[0], "unmatched"]))

    lexical = scores("bm25")
    lexical[0] /= lexical[0].max()
    expected = 0.7 * scores(student) + 0.3 * lexical
    np.testing.assert_allclose(scores(student, hybrid=True, bm25_weight=0.3), expected, atol=1e-6)


@pytest.mark.parametrize("baseline", ["bm25", "tfidf"])
def test_baselines_in_other_scripts_and_on_nothing(baseline):
    index = semtut.Index(baseline, ["我住在北京", "Московское метро", "café noir", ""])
    assert [hits[0].row for hits in index.search(["北京", "МЕТРО", "cafe"])] == [0, 1, 2]
    assert index.search("")[0].score == 0
    assert semtut.Index(baseline, ["", "?"]).search("word")[0].score == 0


def test_bad_input():
    with pytest.raises(ValueError, match="no rows"):
        semtut.Index("bm25", [])
    with pytest.raises(ValueError, match="k must be"):
        semtut.Index("bm25", ["a"]).search("a", k=0)
    with pytest.raises(TypeError, match="Expected a model"):
        semtut.Index(["a"], ["a"])


def test_bm25_does_not_start_jax():
    """JAX would take most of a GPU's memory, just before a run's model is saved."""
    Path("jax").mkdir()
    Path("jax/__init__.py").write_text("print('started')")
    code = "import semtut; semtut.Index('bm25', ['a']); print('indexed'); import jax"
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"indexed", b"started"]
