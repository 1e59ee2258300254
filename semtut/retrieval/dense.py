"""Score documents by how similar their vectors are to a query's."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from semtut.retrieval.scorers import SCORES_AT_ONCE, Scorer, top_k

_TEXTS_AT_ONCE = 16_384
_DISTANCES = {"euclidean": "euclidean", "manhattan": "cityblock"}  # and SciPy's names for them


class Encoder(Protocol):
    """Anything with the encoding methods of sentence-transformers."""

    def encode(self, *arguments: Any, **options: Any) -> ArrayLike: ...
    def encode_query(self, *arguments: Any, **options: Any) -> ArrayLike: ...
    def encode_document(self, *arguments: Any, **options: Any) -> ArrayLike: ...


class DenseScorer(Scorer):
    """The encoder's own similarity, which is the cosine unless it names another."""

    min_queries_at_once = 64  # each batch of queries reads all the documents' vectors

    def __init__(
        self,
        encoder: Encoder,
        documents: list[str],
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        progress: bool = False,
    ) -> None:
        self.size = len(documents)
        self.encoder = encoder
        self.query_prompt = query_prompt
        self.similarity = similarity_name(encoder)
        self.vectors = embed(
            encoder.encode_document, documents, self.similarity, document_prompt, progress
        )  # [documents, width]

    def encode_queries(self, queries: list[str]) -> np.ndarray:
        return embed(self.encoder.encode_query, queries, self.similarity, self.query_prompt)

    def scores(self, queries: list[str]) -> np.ndarray:
        return self._compare(self.encode_queries(queries), self.vectors)

    def best(self, queries: list[str], k: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the best of each part of the documents, and then the best of those."""
        query_vectors = self.encode_queries(queries)
        step = SCORES_AT_ONCE // len(queries)
        if self.size <= step:
            return top_k(self._compare(query_vectors, self.vectors), k)
        best_rows = []
        best_scores = []
        for start in range(0, self.size, step):
            part = self.vectors[start : start + step]
            rows, scores = top_k(self._compare(query_vectors, part), k)
            best_rows.append(start + rows)
            best_scores.append(scores)
        places, scores = top_k(np.hstack(best_scores), k)
        return np.take_along_axis(np.hstack(best_rows), places, axis=1), scores

    def gives_cosines(self) -> bool:
        if self.similarity != "dot":
            return self.similarity == "cosine"
        return np.allclose(_lengths(self.vectors), 1, atol=0.01)

    def _compare(self, queries: np.ndarray, documents: np.ndarray) -> np.ndarray:
        if self.similarity in _DISTANCES:
            from scipy.spatial.distance import cdist

            return -cdist(queries, documents, _DISTANCES[self.similarity])
        return queries @ documents.T


def similarity_name(encoder: object) -> str:
    name = getattr(encoder, "similarity_fn_name", None) or "cosine"
    if name not in ("cosine", "dot", *_DISTANCES):
        raise ValueError(f"The model compares its vectors by {name!r}, which semtut cannot do.")
    return name


def embed(
    encode: Callable[..., ArrayLike],
    texts: list[str],
    similarity: str = "cosine",
    prompt: str | None = None,
    progress: bool = False,
) -> np.ndarray:
    """``[texts, width]`` vectors, of length one if they are to be compared by cosine.

    It encodes a part at a time, so that only one copy of all the vectors is ever held.
    """
    options = {} if prompt is None else {"prompt": prompt}
    vectors = np.empty((0, 0), np.float32)
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    for start in tqdm(starts, "Encoding", unit="part") if progress else starts:
        rows = slice(start, start + _TEXTS_AT_ONCE)
        part = np.asarray(encode(texts[rows], **options), np.float32)
        lengths = _lengths(part)
        if not np.isfinite(lengths).all():
            raise ValueError("The model gave NaN or infinite vectors.")
        if start == 0:
            vectors = np.empty((len(texts), part.shape[1]), np.float32)
        if similarity == "cosine":
            np.divide(part, np.maximum(lengths, 1e-12)[:, None], out=vectors[rows])
        else:
            vectors[rows] = part
    return vectors


def paired_similarities(first: np.ndarray, second: np.ndarray, similarity: str) -> np.ndarray:
    """The similarity of each of :func:`embed`'s vectors in ``first`` with its own in ``second``."""
    if similarity in _DISTANCES:
        return -np.linalg.norm(first - second, ord=2 if similarity == "euclidean" else 1, axis=1)
    return np.einsum("ij,ij->i", first, second)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
