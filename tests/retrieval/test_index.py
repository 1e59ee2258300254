import math
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import semtut
from semtut import reference
from semtut.models.encoding import DeviceScorer, TorchEncoder
from semtut.retrieval.scorers import top_k


def test_search_in_small_blocks_equals_the_whole_matrix(student, texts, monkeypatch):
    monkeypatch.setattr("semtut.retrieval.scorers.SCORES_AT_ONCE", 1000)
    monkeypatch.setattr("semtut.retrieval.dense.SCORES_AT_ONCE", 1000)
    monkeypatch.setattr("semtut.retrieval.dense._TEXTS_AT_ONCE", 64)
    index = semtut.Index(student, texts[20:])
    assert max(len(some) * 280 for some in index.scorer.query_batches(texts[:20])) <= 1000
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
        return semtut.Index(model, texts, **options).scorer.scores([texts[0], "unmatched"])

    lexical = scores("bm25")
    lexical[0] /= lexical[0].max()
    expected = 0.7 * scores(student) + 0.3 * lexical
    np.testing.assert_allclose(scores(student, hybrid=True, bm25_weight=0.3), expected, atol=1e-6)
    np.testing.assert_allclose(scores(student, bm25_weight=0.3), expected, atol=1e-6)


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


@given(st.integers(1, 12_000), st.integers(1, 5), st.sampled_from([3, 3000]), st.integers(0, 99))
def test_the_best_scores_and_their_ties_are_those_of_a_full_sort(documents, k, distinct, seed):
    scores = np.random.default_rng(seed).integers(distinct, size=(2, documents)).astype(np.float32)
    for row, columns, values in zip(scores, *top_k(scores, k), strict=True):
        assert columns.tolist() == reference.top_k(row.tolist(), k)
        assert values.tolist() == row[columns].tolist()


def test_a_hit_has_its_rows_number_and_id_and_a_blank_row_is_never_found():
    Path("lines.txt").write_text("red shoes\n\nblue shirt\n\n\nthe who live\ngreen hat\n")
    hits = semtut.Index("bm25", "lines.txt").search("hat", k=99)
    assert (hits[0].row, hits[0].id, len(hits)) == (6, 6, 4)
    Path("ids.csv").write_text("id,text\n007,red shoes\n008,\nx9,green hat\n")
    index = pickle.loads(pickle.dumps(semtut.Index("bm25", "ids.csv")))
    hit = pickle.loads(pickle.dumps(index.search("hat")[0]))
    row, _, text = hit
    assert (row, hit.id, text) == (2, "x9", "green hat") and hit._replace(score=0).id == "x9"


@pytest.mark.parametrize("similarity", ["dot", "euclidean", "manhattan"])
def test_a_models_own_similarity_is_used(similarity, static_student, texts):
    static_student.similarity_fn_name = similarity
    vectors = static_student.encode(texts)
    wanted = static_student.similarity(vectors[0], vectors[1:])[0].topk(5)
    hits = semtut.Index(static_student, texts[1:]).search(texts[0], k=5)
    assert [hit.row for hit in hits] == wanted.indices.tolist()
    np.testing.assert_allclose([hit.score for hit in hits], wanted.values, rtol=1e-4)
    scores = static_student.similarity_pairwise(vectors[:50], vectors[50:100]).tolist()
    rows = zip(texts[:50], texts[50:100], scores, strict=True)
    assert semtut.evaluate(static_student, rows)["pearson"] == pytest.approx(1)
    with pytest.raises(ValueError, match="needs cosines"):
        semtut.Index(static_student, texts, hybrid=True)


def test_prompts_go_before_queries_and_documents(student, texts):
    prompts = {"query_prompt": texts[0] + " ", "document_prompt": texts[1] + " "}
    found = semtut.Index(student, texts[:9], **prompts).search(texts[20])
    by_hand = semtut.Index(student, [f"{texts[1]} {text}" for text in texts[:9]])
    wanted = by_hand.search(f"{texts[0]} {texts[20]}")
    assert [hit.score for hit in found] == pytest.approx([hit.score for hit in wanted], abs=1e-6)


def test_an_accelerators_scorer_agrees_with_the_cpus(student, texts):
    ours = semtut.Index(student, texts).scorer
    theirs = DeviceScorer(TorchEncoder(student), texts)
    np.testing.assert_allclose(theirs.scores(texts[:5]), ours.scores(texts[:5]), atol=1e-5)
    np.testing.assert_allclose(theirs.best(texts[:5], 3)[1], ours.best(texts[:5], 3)[1], atol=1e-5)
