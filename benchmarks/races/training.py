"""Each kind of training, beside sentence-transformers' trainer with a model of the same sort."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sentence_transformers.sentence_transformer.losses import MSELoss, MultipleNegativesRankingLoss

import semtut
from benchmarks.measuring import Seconds
from benchmarks.peers import train_peer
from benchmarks.races import Calls, Race
from benchmarks.races.field import Field

PEER = "sentence-transformers"


def races(field: Field, seconds: float) -> Iterator[Race]:
    """Each contender trains for ``seconds``. Its rate is given as the time for a round number."""
    options: dict[str, Any] = {"minutes": seconds / 60, "device": field.device, "progress": False}
    many, few = field.texts[:60_000], field.texts[: 4000 if field.device == "cpu" else 10_240]

    def clicks(**settings: Any) -> Seconds:
        run = semtut.train_cdssm(field.pairs, holdout=0, **options, **settings).history
        return Seconds(100_000 * run.seconds / run.epochs / len(field.pairs))

    def lessons(texts: list[str], count: int, student: Any, **settings: Any) -> Seconds:
        teacher = field.transformer() if student == "layers:2" else field.vectors(len(texts))
        with warnings.catch_warnings(action="ignore"):  # nothing can be learned from this teacher
            run = semtut.distill(texts, teacher, student, holdout=4, **options, **settings).history
        return Seconds(count * run.seconds / run.epochs / (len(texts) - 4))

    def peer(make: Callable, loss: Callable, data: dict, count: int, batch: int) -> Seconds:
        model = make()
        return Seconds(
            count / train_peer(model, loss(model), data, batch, 1e-4, minutes=seconds / 60)
        )

    pairs = dict(zip(["query", "document"], zip(*field.pairs, strict=True), strict=True))
    static = partial(field.static, 512)
    variants: dict[str, Any] = {"": {}, ", paper preset": {"preset": "paper"}}
    if field.device != "cpu":
        variants[", batch 4,096"] = {"batch_size": 4096}
        variants[", paper preset, batch 8,192"] = {"preset": "paper", "batch_size": 8192}
    tasks: Calls = {
        f"train_cdssm{name}: 100,000 pairs": partial(clicks, **settings)
        for name, settings in variants.items()
    }
    loss = MultipleNegativesRankingLoss
    yield Race(tasks, {PEER: partial(peer, static, loss, pairs, 100_000, 2048)})
    labelled = {"text": many, "label": field.vectors(len(many))}
    yield Race(
        {
            f'distill, "{k}": 100,000 texts': partial(lessons, many, 100_000, k)
            for k in ("ngram", "cdssm")
        },
        {PEER: partial(peer, field.static, MSELoss, labelled, 100_000, 1024)},
    )
    labelled = {"text": few, "label": field.vectors(len(few))}
    if field.device == "cpu":
        yield Race(
            {'distill, "layers:2": 1,000 texts': partial(lessons, few[:1000], 1000, "layers:2")},
            {PEER: partial(peer, partial(field.transformer, 2), MSELoss, labelled, 1000, 64)},
        )
    for batch in (64,) if field.device == "cpu" else (64, 1024):
        settings = {"batch_size": batch, "mini_batch_size": batch}
        ours = partial(lessons, few, 1000, field.transformer(), **settings)
        yield Race(
            {f"distill, a transformer, batch {batch:,}: 1,000 texts": ours},
            {PEER: partial(peer, field.transformer, MSELoss, labelled, 1000, batch)},
        )
