"""The loss, training, encoding and search on one GPU. It needs no network and no public data."""

import random
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch

from benchmarks import loss, memory
from benchmarks.configuration import Configuration
from benchmarks.speed import encoding, run_comparisons, searching, training
from benchmarks.speed.fixtures import Fixtures
from semtut.data import wordnet


def peak_gib(call: Any) -> float:
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    call()
    return (torch.cuda.max_memory_allocated() - before) / 2**30


def run(config: Configuration) -> dict[str, Any]:
    pick = config.pick
    pairs = wordnet.pairs("train")[: config.pick(None, 5000)]
    texts = list(dict.fromkeys(definition for _, definition in pairs))
    random.Random(0).shuffle(texts)
    measured = {"milliseconds": loss.times(pick([32, 64, 128, 512, 2048, 8192], [8]), 5, "cuda")}
    with tempfile.TemporaryDirectory() as scratch:
        fixtures = Fixtures(config, texts, pairs, "cuda", Path(scratch))
        peaks = {"the loss, batch 8,192": peak_gib(loss.one_pass("sorting", 8192, "cuda"))}
        for name, sizes in memory.BATCHES.items():
            peaks[name] = peak_gib(partial(memory.two_steps, fixtures.transformer(), *sizes))
        comparisons = chain(
            training.comparisons(fixtures, seconds=pick(4, 0.1)),
            encoding.teacher(fixtures, 20_000),
            encoding.ordinary(fixtures, [1, pick(100_000, 100)]),
            searching.search(fixtures, pick(1_000_000, 100)),
        )
        return measured | {
            "peak GiB": peaks,
            "comparisons": run_comparisons(comparisons, pick(3, 1)),
        }
