"""Diagnose a teacher from which a student could only learn the wrong thing."""

import warnings

import numpy as np
from scipy.sparse import csr_array
from sentence_transformers import SentenceTransformer

from semtut.checks import ReportWarning
from semtut.hashing.words import Corpus

_ROWS_AT_ONCE = 16_384
_SAMPLE = 1000
_SHIFTS = (1, -1, 2, -2, 3, -3)
_MIN_PAIRS_TO_WARN = 60


def check_compares_by_cosine(model: SentenceTransformer, sample: list[str]) -> None:
    """Dot products and Euclidean distances rank as cosines do only for vectors of one length."""
    name = model.similarity_fn_name
    if name == "cosine":
        return
    lengths = model.encode(sample, convert_to_tensor=True, show_progress_bar=False).norm(dim=1)
    if name == "manhattan" or lengths.max() > 1.01 * lengths.min():
        raise ValueError(
            f"The teacher compares its vectors by {name!r}, and a student learns their cosines, "
            "which would rank otherwise. Choose a teacher that uses cosines. If this one's are "
            "good enough, load it and set its similarity_fn_name to 'cosine', or pass its vectors."
        )


def check_vectors(texts: list[str], vectors: np.ndarray, rows: np.ndarray) -> str | None:
    """Refuse ``vectors[rows]`` as the vectors of ``texts``, or return any warning about them."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        part = vectors[some]
        is_usable = np.isfinite(part).all(1) & part.any(1)
        if not is_usable.all():
            raise ValueError(
                "The teacher's vectors are NaN, infinite or all zero in rows "
                f"{some[~is_usable][:10].tolist()}, counting from 0."
            )
    check_not_constant(vectors, rows)

    # A row that was lost on one side shifts all the later ones, so the end is looked at apart.
    last = slice(-min(len(rows) // 3, _SAMPLE), None)
    _check_no_shift(texts[last], vectors, rows[last])
    pairs, score = _check_no_shift(texts[:_SAMPLE], vectors, rows[:_SAMPLE])
    if pairs < _MIN_PAIRS_TO_WARN or score > 3:
        return None
    warning = (
        "The teacher's vectors seem misaligned with the texts: texts that share their words have "
        "vectors no more alike than any others. Check that vector i belongs to row i."
    )
    warnings.warn(warning, ReportWarning, stacklevel=5)
    return warning


def check_not_constant(vectors: np.ndarray, rows: np.ndarray) -> None:
    sample = _normalize_rows(vectors[rows[:: len(rows) // _SAMPLE + 1]])
    if len(rows) > 1 and np.ptp(sample, axis=0).max() < 1e-5:
        raise ValueError(
            "The teacher's vectors are constant: every text has the same direction, so there is "
            "nothing to learn. Check how they were made."
        )


def _check_no_shift(texts: list[str], vectors: np.ndarray, rows: np.ndarray) -> tuple[int, float]:
    """Any teacher finds texts that share rare words alike. See at which shift this one does most.

    It returns the number of such pairs of texts, and their score with no shift.
    """
    pairs = _lexical_neighbours(texts)
    if len(pairs) < 5:
        return len(pairs), 0.0
    unshifted = _likeness(vectors[rows], pairs)
    scores = {}
    for shift in _SHIFTS:
        scores[shift] = _likeness(vectors[(rows + shift) % len(vectors)], pairs)
    shift = max(scores, key=scores.__getitem__)
    if scores[shift] > max(unshifted + 4, 1.25 * unshifted, 5):
        raise ValueError(
            f"The teacher's vectors are misaligned with the texts: by row {rows[-1]:,}, the text "
            f"in row i goes with vector i {'+' if shift > 0 else '-'} {abs(shift)}. A header, or a "
            "blank or repeated row, was probably counted on one side only."
        )
    return len(pairs), unshifted


def _lexical_neighbours(texts: list[str]) -> np.ndarray:
    """``[pairs, 2]``: each text with the one nearest to it by TF-IDF, if any shares a word."""
    corpus = Corpus.of(text[:1000] for text in texts)
    words = corpus.texts
    shape = (len(texts), len(corpus.words))
    counts = csr_array((np.ones(len(words.values)), words.values, words.offsets), shape=shape)
    weighted = counts * np.log1p(len(texts) / corpus.counts)
    products = (weighted @ weighted.T).toarray()  # [texts, texts]
    lengths = np.sqrt(products.diagonal()) + 1e-9
    cosines = products / lengths / lengths[:, None]
    np.fill_diagonal(cosines, 0)
    pairs = np.stack([np.arange(len(texts)), cosines.argmax(1)], axis=1)
    return np.unique(np.sort(pairs[cosines.max(1) > 0], axis=1), axis=0)


def _likeness(vectors: np.ndarray, pairs: np.ndarray) -> float:
    """By how many standard errors these pairs' mean cosine is above that of all pairs."""
    centred = _normalize_rows(vectors)
    centred = _normalize_rows(centred - centred.mean(0))
    cosines = centred @ centred.T
    others = cosines[np.triu_indices(len(centred), 1)]
    gain = cosines[pairs[:, 0], pairs[:, 1]].mean() - others.mean()
    return float(gain * np.sqrt(len(pairs)) / (others.std() + 1e-9))


def _normalize_rows(vectors: np.ndarray) -> np.ndarray:
    finite = np.nan_to_num(np.asarray(vectors, np.float32), posinf=0, neginf=0)
    return finite / np.maximum(np.linalg.norm(finite, axis=1, keepdims=True), 1e-12)
