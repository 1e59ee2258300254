"""Peak memory: both jobs at two sizes of data, and a transformer at two sizes of batch."""

import tempfile
import warnings
from itertools import cycle
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import semtut
from benchmarks.configuration import XSMALL, Configuration
from benchmarks.measuring import peak_gib
from semtut.data import wordnet
from semtut.hashing.words import Corpus

BATCHES = {  # batch_size and mini_batch_size
    "a transformer, batch 128": (128, 128),
    "batch 2,048, with gradient caching": (2048, 128),
    "batch 2,048, without": (2048, 2048),
}


def write_inputs(folder: Path, count: int) -> None:
    """WordNet's pairs, made distinct by a further word on each side, and random teacher vectors."""
    base = wordnet.pairs("train")[:count]
    rng = np.random.default_rng(0)
    words = Corpus.of(query for query, _ in base).words
    extra = (words[i] for i in rng.integers(len(words), size=count))
    rows = (f"{q} {word}\t{d} {word}\n" for (q, d), word in zip(cycle(base), extra, strict=False))
    (folder / "pairs.tsv").write_text("query\tdocument\n" + "".join(rows), encoding="utf-8")
    np.save(folder / "vectors.npy", rng.standard_normal((count, 384), np.float32))


def one_epoch(job: str, folder: Path) -> float:
    start = perf_counter()
    path = folder / "pairs.tsv"
    options: dict[str, Any] = {"out": folder / job, "epochs": 1, "device": "cpu", "progress": False}
    with warnings.catch_warnings(action="ignore"):  # nothing can be learned from random vectors
        if job == "distill":
            semtut.distill(semtut.Source(path, ["document"]), folder / "vectors.npy", **options)
        else:
            semtut.train_cdssm(path, **options)
    return perf_counter() - start


def two_steps(student: Any, batch: int, mini_batch: int, device: str | None = None) -> None:
    """The second step holds the optimiser's state as well as its own activations."""
    texts = wordnet.sentences(batch + 4)
    teacher = np.random.default_rng(0).standard_normal((len(texts), 1024), np.float32)
    sizes: dict[str, Any] = {"batch_size": batch, "mini_batch_size": mini_batch, "holdout": 4}
    with warnings.catch_warnings(action="ignore"):
        semtut.distill(texts, teacher, student, steps=2, device=device, progress=False, **sizes)


def run(config: Configuration) -> dict[str, Any]:
    rows = {}
    for count in config.pick([100_000, 1_000_000], [50]):
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), count)
            for job in config.pick(["distill", "train_cdssm"], ["train_cdssm"]):
                peak, seconds = peak_gib(one_epoch, job, Path(scratch))
                rows[f"{job}, {count:,} rows"] = {"seconds": seconds, "peak GiB": peak}
    batches = config.pick(BATCHES, {"a transformer": (8, 4)})
    return {
        "jobs": dict(sorted(rows.items(), key=lambda row: row[0].split(",")[0])),
        "batches": {name: peak_gib(two_steps, XSMALL, *b, "cpu")[0] for name, b in batches.items()},
    }
