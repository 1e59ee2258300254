"""Ways to score every document of a corpus for a few queries."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from semtut.hashing.words import split_words
from semtut.losses.cosines import unit
from semtut.memory import large_empty
from semtut.products import FastLinearLayers, linear

Scorer = Callable[[list[str]], Tensor]  # n queries to [n, documents]
_CHUNK = 16_384


class Encoder(Protocol):
    """A semtut model or a ``SentenceTransformer``."""

    def encode(self, *arguments: Any, **options: Any) -> Any: ...
    def encode_query(self, *arguments: Any, **options: Any) -> Any: ...
    def encode_document(self, *arguments: Any, **options: Any) -> Any: ...


def unit_vectors(encode: Callable[..., Any], texts: list[str], progress: bool = False) -> Tensor:
    """Encode a part at a time, so that only one copy of all the vectors is ever held."""
    vectors = torch.empty(0)
    starts = range(0, len(texts), _CHUNK)
    for start in tqdm(starts, "Encoding", unit="part") if progress else starts:
        some = texts[start : start + _CHUNK]
        with FastLinearLayers() if len(some) > 1 else nullcontext():
            part = encode(some, convert_to_tensor=True, show_progress_bar=False)
        part = unit(torch.as_tensor(part))
        if not part.sum(1).isfinite().all():
            raise ValueError("The model gave NaN or infinite vectors.")
        if start == 0:
            vectors = large_empty(len(texts), part.shape[1], part.device)
        vectors[start : start + _CHUNK] = part
    return vectors


def dense(model: Encoder, documents: list[str], progress: bool) -> Scorer:
    """The cosine of the model's query vector with each document vector."""
    vectors = unit_vectors(model.encode_document, documents, progress)
    return lambda queries: _dot_products(unit_vectors(model.encode_query, queries), vectors)


def _dot_products(queries: Tensor, documents: Tensor) -> Tensor:
    """``queries @ documents.T``; on a CPU, in pieces that stay in its cache."""
    if not documents.is_cpu or len(documents) <= _CHUNK:
        return linear(queries, documents)
    scores = large_empty(len(queries), len(documents), "cpu")
    for part, some in zip(scores.split(_CHUNK, dim=1), documents.split(_CHUNK), strict=True):
        part.copy_(linear(some, queries).T)
    return scores


def bm25(documents: list[str]) -> Scorer:
    """Lucene's BM25 (k1 = 1.5, b = 0.75) over semtut's words, stemmed and without stop words."""
    import bm25s
    import Stemmer

    stop_words = set(bm25s.stopwords.STOPWORDS_EN)
    stemmer = Stemmer.Stemmer("english")

    def terms(text: str) -> list[str]:
        return stemmer.stemWords([word for word in split_words(text) if word not in stop_words])

    index = bm25s.BM25()
    # The extra, unmatchable term keeps a corpus with no words at all from having no vocabulary.
    index.index([terms(document) or [" "] for document in documents], show_progress=False)

    def score(queries: list[str]) -> Tensor:
        ids = (index.get_tokens_ids(terms(query)) for query in queries)
        return torch.from_numpy(np.stack([index.get_scores_from_ids(row) for row in ids]))

    return score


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
        return lambda queries: torch.zeros(len(queries), len(documents))
    columns = vectorizer.fit_transform(documents).T.tocsr()
    return lambda queries: torch.from_numpy((vectorizer.transform(queries) @ columns).toarray())


def blend(cosines: Tensor, bm25_scores: Tensor, bm25_weight: float) -> Tensor:
    """A weighted mean of the cosine and of BM25 as a share of the query's best BM25 score."""
    lexical = bm25_scores / bm25_scores.amax(1, keepdim=True).clamp_min(1e-9)
    return cosines.lerp_(lexical.to(cosines), bm25_weight)
