"""Scores with their standard errors, on clean and on misspelt text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import semtut
from benchmarks import datasets
from benchmarks.measuring import Measurement, over_items
from semtut.data import wordnet
from semtut.evaluation.agreement import rank_correlation
from semtut.evaluation.evaluate import rank
from semtut.evaluation.metrics import score_each
from semtut.hashing.typos import add_typos
from semtut.retrieval.dense import embed
from semtut.retrieval.index import as_encoder


def retrieval(
    model: Any, task: semtut.RetrievalTask, measure: str = "nDCG@10", **options: Any
) -> Measurement:
    return over_items(score_each(task, rank(task, model, **options))[measure])


def definitions(
    model: Any, split: wordnet.Split, max_pairs: int | None, **options: Any
) -> dict[str, Measurement]:
    """WordNet's task, as it is and with a letter deleted from each long word of the queries."""
    clean = semtut.RetrievalTask.from_pairs(wordnet.pairs(split)[:max_pairs])
    misspelt = dict(zip(clean.queries, add_typos(list(clean.queries)), strict=True))
    tasks = {"nDCG@10": clean, "with typos": replace(clean, queries=misspelt)}
    return {name: retrieval(model, task, **options) for name, task in tasks.items()}


def stsb(
    model: Any, data: Path, split: str, typo: str | None = None, times: int = 1
) -> Measurement:
    """Spearman's correlation times 100, after ``times`` typos of one kind in every long word.

    Its standard error is from 100 resamplings of the pairs.
    """
    first, second, scores = zip(*datasets.stsb(data, split), strict=True)
    misspelt = list(first)
    for seed in range(times):
        misspelt = add_typos(misspelt, typo, seed) if typo else misspelt
    left, right = np.split(embed(as_encoder(model).encode, [*misspelt, *second]), 2)
    both = np.stack([(left * right).sum(1), scores])
    draws = np.random.default_rng(0).integers(len(scores), size=(100, len(scores)))
    error = np.std([rank_correlation(*both[:, rows]) for rows in draws])
    return Measurement(rank_correlation(*both), float(error)).times(100)
