"""Training speed with the paper's architecture, beside a dense and a plain implementation."""

from collections.abc import Callable
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import semtut
from benchmarks.configuration import QUIET, Configuration
from benchmarks.measuring import over_rounds
from semtut import reference
from semtut.data import wordnet
from semtut.data.ragged import Ragged
from semtut.hashing import WordHasher
from semtut.hashing.words import Corpus

K = 300
L = 128
J = 4
GAMMA = 10.0


def owners(rows: Ragged) -> np.ndarray:
    """The row that each value belongs to."""
    return np.repeat(np.arange(len(rows)), rows.lengths)


class DenseTower(nn.Module):
    """Builds the windows of equation 1 in full, and multiplies them by W_c."""

    def __init__(self, ngrams: int) -> None:
        super().__init__()
        self.convolution = nn.Linear(3 * ngrams, K, False)
        self.semantic = nn.Linear(K, L, False)

    def forward(self, texts: Ragged, words: Ragged) -> Tensor:
        f = torch.zeros(len(words), self.convolution.in_features // 3)
        places = torch.from_numpy(owners(words)), torch.from_numpy(words.values)
        f.index_put_(places, torch.tensor(1.0), accumulate=True)
        lengths = texts.lengths.tolist()
        h = self.convolution(torch.cat([reference.windows(x) for x in f.split(lengths)])).tanh()
        return self.semantic(torch.stack([x.amax(0) for x in h.split(lengths)])).tanh()


class PlainTower(nn.Module):
    """An EmbeddingBag over every word, then padded texts and a masked maximum."""

    def __init__(self, ngrams: int) -> None:
        super().__init__()
        self.bag = nn.EmbeddingBag(ngrams, 3 * K, mode="sum", include_last_offset=True)
        self.semantic = nn.Linear(K, L, False)
        nn.init.normal_(self.bag.weight, std=0.05)

    def forward(self, texts: Ragged, words: Ragged) -> Tensor:
        sums = self.bag(torch.from_numpy(words.values).long(), torch.from_numpy(words.offsets))
        real = torch.from_numpy(texts.padded(-1) >= 0)
        padded = sums.new_zeros(*real.shape, 3 * K)
        padded[real] = sums
        before, middle, after = F.pad(padded, (0, 0, 1, 1)).chunk(3, dim=2)
        h = (before[:, :-2] + middle[:, 1:-1] + after[:, 2:]).tanh()
        return self.semantic(h.masked_fill(~real[:, :, None], -1).amax(1)).tanh()


class UnpaddedTower(PlainTower):
    """The same without padding: the best that an EmbeddingBag over every word can do."""

    def forward(self, texts: Ragged, words: Ragged) -> Tensor:
        sums = self.bag(torch.from_numpy(words.values).long(), torch.from_numpy(words.offsets))
        before, middle, after = sums.chunk(3, dim=1)
        joined = torch.from_numpy(np.diff(owners(texts)) == 0)[:, None]
        h = (
            middle
            + F.pad(before[:-1] * joined, (0, 0, 1, 0))
            + F.pad(after[1:] * joined, (0, 0, 0, 1))
        )
        starts = torch.from_numpy(texts.offsets[:-1])
        return self.semantic(
            F.embedding_bag(torch.arange(len(h)), h, starts, mode="max").tanh()
        ).tanh()


def baseline_speed(
    tower: Callable[[int], nn.Module], pairs: list[tuple[str, str]], size: int, limit: float
) -> float:
    """Pairs a second with fused Adam. Like semtut, it hashes once and reuses a batch's vectors."""
    corpus = Corpus.of(text for pair in pairs for text in pair)
    hasher = WordHasher.fit(corpus)
    ngrams = hasher.hash(corpus.words)
    towers = nn.ModuleList(tower(len(hasher)) for _ in range(2))
    optimizer = torch.optim.Adam(towers.parameters(), fused=True)
    rng = np.random.default_rng(0)
    chosen = (torch.arange(size)[:, None] + torch.arange(J + 1)) % size
    for step in count():
        if step == 1:  # the first step allocates the optimiser's state
            start = perf_counter()
        rows = 2 * rng.choice(len(pairs), size, replace=False)
        sides = (corpus.texts.take(rows + side) for side in (0, 1))
        q, d = (
            F.normalize(t(x, ngrams.take(x.values))) for t, x in zip(towers, sides, strict=True)
        )
        logits = GAMMA * (q[:, None] * d[chosen]).sum(2)
        F.cross_entropy(logits, torch.zeros(size, dtype=torch.long)).backward()
        optimizer.step()
        optimizer.zero_grad()
        if step and (seconds := perf_counter() - start) > limit:
            break
    return step * size / seconds


def run(config: Configuration) -> dict[str, Any]:
    pairs = wordnet.pairs("train")[: config.pick(None, 50)]
    seconds = config.pick(3, 1e-3)
    small, large = config.pick((128, 1024), (8, 8))

    def ours() -> float:
        run = semtut.train_cdssm(pairs, preset="paper", minutes=seconds / 60, holdout=0, **QUIET)
        return run.history.epochs * len(pairs) / run.history.seconds

    peers: dict[str, tuple[Callable[[int], nn.Module], int]] = {
        "dense, 90,000 inputs": (lambda _: DenseTower(30_000), small),
        "dense, only the trigrams that occur": (DenseTower, small),
        "plain": (PlainTower, large),
        "plain, unpadded": (UnpaddedTower, large),
    }
    calls: dict[str, Callable[[], float]] = {
        name: partial(baseline_speed, tower, pairs, size, seconds)
        for name, (tower, size) in peers.items()
    }
    calls["semtut"] = ours
    rounds = [{name: call() for name, call in calls.items()} for _ in range(config.pick(3, 1))]
    return {"pairs_per_second": {name: over_rounds(r[name] for r in rounds) for name in calls}}
