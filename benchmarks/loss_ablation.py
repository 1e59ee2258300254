"""Losses, margins and batch sizes, for a pretrained student and a new one, over three seeds."""

import math
from typing import Any

import semtut
from benchmarks import datasets
from benchmarks.configuration import LARGE, MINI_LM, QUIET, XSMALL, Configuration
from benchmarks.measuring import over_seeds
from semtut.distillation.settings import SETTINGS
from semtut.losses.jasper import MARGIN, PAPER_WEIGHTS

BATCH = 64
TRIPLET = {"losses": {"triplet": 1}}
VARIANTS: dict[str, dict[str, Any]] = {
    "cosine": {"losses": {"cosine": 1}},
    "similarity": {"losses": {"similarity": 1}},
    "triplet": TRIPLET,
    "cosine + triplet": {"losses": {"cosine": 10, "triplet": 20}},
    "all three": {"losses": PAPER_WEIGHTS},
    "triplet, margin 0.05": TRIPLET | {"margin": 0.05},
    "triplet, margin 0.15": TRIPLET | {"margin": 0.15},
    "triplet, batch 16": TRIPLET | {"batch_size": 16},
    "triplet, batch 512": TRIPLET | {"batch_size": 512},
}


def ablate(
    config: Configuration, texts: list[str], vectors: Any, student: str, kind: str, epochs: int
) -> dict[str, Any]:
    """Every variant sees the same number of texts. The rate follows the batch's square root."""
    rows = {}
    usual = {"batch_size": BATCH, "margin": MARGIN, "holdout": config.pick(500, 4)}
    for name, variant in list(VARIANTS.items())[: config.pick(None, 2)]:
        options: dict[str, Any] = QUIET | usual | variant
        learning_rate = SETTINGS[kind].learning_rate * math.sqrt(options["batch_size"] / BATCH)
        runs = [
            semtut.distill(
                texts,
                vectors,
                student,
                epochs=epochs,
                learning_rate=learning_rate,
                seed=seed,
                **options,
            ).report["after"]
            for seed in range(config.pick(3, 1))
        ]
        measures = ["agreement", config.pick("recall@10", "recall@1")]
        rows[name] = {measure: over_seeds(run[measure] for run in runs) for measure in measures}
    return rows


def run(config: Configuration) -> dict[str, Any]:
    short = datasets.short_sentences(config.data, config.pick(4500, 12))
    pool = datasets.sentence_pool(config.data)
    large = semtut.teacher_store(short, config.pick(LARGE, MINI_LM), **QUIET).vectors
    mini = semtut.teacher_store(pool, MINI_LM, **QUIET).vectors
    return {
        "pretrained": ablate(config, short[:2036], large[:2036], XSMALL, "transformer", epochs=1),
        "from scratch": ablate(config, pool[::8], mini[::8], "ngram", "ngram", epochs=2),
    }
