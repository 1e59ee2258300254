"""Everything that a user calls, on a CPU, on small and large inputs from the public data."""

import random
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks import datasets
from benchmarks.races import (
    commands,
    encoding,
    files,
    other_runtimes,
    run_races,
    searching,
    training,
)
from benchmarks.races.field import Field
from benchmarks.setup import Setup


def field_of(setup: Setup, scratch: Path) -> Field:
    texts = list(dict.fromkeys(datasets.sentence_pool(setup.data)))
    pairs = datasets.pairs(setup.data, "medquad")
    for rows in (texts, pairs):
        random.Random(0).shuffle(rows)
    return Field(setup, texts, pairs, "cpu", scratch)


def run(setup: Setup) -> dict[str, Any]:
    pick, kinds = setup.pick, ["txt", "csv", "jsonl", "parquet"]
    long = list(datasets.scifact(setup.data, "test").documents.values())
    chinese = [text for row in datasets.stsb(setup.data, "dev", "zh") for text in row[:2]]
    with tempfile.TemporaryDirectory() as scratch:
        field = field_of(setup, Path(scratch))
        groups = {
            "files": chain(
                files.reading(field, pick(1000, 10), ["csv"]),
                files.reading(field, pick(500_000, 20), kinds),
                files.saving(field),
            ),
            "starting": commands.races(field),
            "encoding": chain(
                encoding.hashing(field, 100_000),
                encoding.teacher(field, pick(1000, 10)),
                encoding.ordinary(field, pick([1, 100, 1_000_000], [1, 300])),
                encoding.awkward(field, long, chinese),
            ),
            "training": training.races(field, seconds=pick(4, 0.01)),
            "searching": chain(
                searching.search(field, pick(1000, 20)),
                searching.search(field, pick(1_000_000, 30)),
                searching.evaluate(field, 5000, datasets.stsb(setup.data, "dev")),
            ),
            "other runtimes": other_runtimes.races(field, 2048),
        }
        return {name: run_races(races, pick(3, 1)) for name, races in groups.items()}
