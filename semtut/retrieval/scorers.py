"""Ways to score every document of a corpus for a few queries."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from semtut.devices import large_empty
from semtut.hashing.words import split_words
from semtut.losses.cosines import unit
from semtut.models.encoding import Encoder, encode
from semtut.products import linear

# From n queries to their [n, documents] scores, cut into pieces that stay in a CPU's cache.
Scorer = Callable[[list[str]], Iterable[Tensor]]
_CHUNK, _IMPORTING = 16_384, Lock()


def unit_vectors(
    model: Encoder, texts: list[str], method: str = "encode", progress: bool = False
) -> Tensor:
    """Encode a part at a time, so that only one copy of all the vectors is ever held."""
    vectors = torch.empty(0)
    starts = range(0, len(texts), _CHUNK)
    for start in tqdm(starts, "Encoding", unit="part") if progress else starts:
        part = unit(encode(model, texts[start : start + _CHUNK], method))
        if not part.sum(1).isfinite().all():
            raise ValueError("The model gave NaN or infinite vectors.")
        if start == 0:
            vectors = large_empty(len(texts), part.shape[1], part.device)
        vectors[start : start + _CHUNK] = part
    return vectors


def dense(model: Encoder, documents: list[str], progress: bool) -> Scorer:
    """The cosine of the model's query vector with each document vector."""
    vectors = unit_vectors(model, documents, "encode_document", progress)

    def score(queries: list[str]) -> Iterable[Tensor]:
        asked = unit_vectors(model, queries, "encode_query")
        if not vectors.is_cpu or len(vectors) <= _CHUNK:
            return [linear(asked, vectors)]
        return (linear(some, asked).T.contiguous() for some in vectors.split(_CHUNK))

    return score


def bm25(documents: list[str]) -> Scorer:
    """Lucene's BM25 (k1 = 1.5, b = 0.75) over semtut's words, stemmed and without stop words."""
    import Stemmer

    bm25s = _import_bm25s()
    stop_words = set(bm25s.stopwords.STOPWORDS_EN)
    stemmer = Stemmer.Stemmer("english")

    def terms(text: str) -> list[str]:
        return stemmer.stemWords([word for word in split_words(text) if word not in stop_words])

    index = bm25s.BM25()
    # The extra, unmatchable term keeps a corpus with no words at all from having no vocabulary.
    index.index([terms(document) or [" "] for document in documents], show_progress=False)

    def score(queries: list[str]) -> list[Tensor]:
        ids = (index.get_tokens_ids(terms(query)) for query in queries)
        return [torch.from_numpy(np.stack([index.get_scores_from_ids(row) for row in ids]))]

    return score


def _import_bm25s() -> Any:
    """On import it would start JAX, if that is installed, and JAX takes most of a GPU's memory."""
    with _IMPORTING:
        if "bm25s" in sys.modules:
            return import_module("bm25s")
        jax, sys.modules["jax"] = sys.modules.get("jax"), None  # type: ignore[assignment]
        try:
            return import_module("bm25s")
        finally:
            del sys.modules["jax"]
            sys.modules.update({"jax": jax} if jax else {})


def tfidf(documents: list[str]) -> Scorer:
    """The cosine of TF-IDF vectors of the 3- to 5-grams of characters within words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        preprocessor=lambda text: " ".join(split_words(text)),
        analyzer="char_wb",
        ngram_range=(3, 5),
        sublinear_tf=True,
        dtype=np.float32,
    )
    if not any(map(split_words, documents)):  # scikit-learn refuses an empty vocabulary
        return lambda queries: [torch.zeros(len(queries), len(documents))]
    columns = vectorizer.fit_transform(documents).T.tocsr()
    return lambda queries: [torch.from_numpy((vectorizer.transform(queries) @ columns).toarray())]


def blend(model: Scorer, lexical: Scorer, bm25_weight: float) -> Scorer:
    """A weighted mean of the cosine and of BM25 as a share of the query's best BM25 score."""

    def score(queries: list[str]) -> list[Tensor]:
        cosines, (matches,) = torch.cat(list(model(queries)), dim=1), lexical(queries)
        matches /= matches.amax(1, keepdim=True).clamp_min(1e-9)
        return [cosines.lerp_(matches.to(cosines), bm25_weight)]

    return score
