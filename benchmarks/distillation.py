"""mxbai-embed-large into mxbai-embed-xsmall, on 4,000 short sentences, for 90 seconds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.losses import MSELoss

import semtut
from benchmarks import datasets
from benchmarks.measuring import Figure
from benchmarks.peers import train_peer
from benchmarks.scoring import stsb
from benchmarks.setup import LARGE, MINI_LM, QUIET, XSMALL, Setup
from semtut.evaluation.agreement import cosine_spread, neighbour_recall, rank_agreement
from semtut.jobs.distillation import split_rows
from semtut.losses.cosines import unit
from semtut.models.transformer import open_transformer
from semtut.students.axes import closest_rotation
from semtut.students.kinds import SETTINGS


def jackknife(measure: Callable[..., float], *vectors: torch.Tensor) -> Figure:
    """A measure of all the texts, and its standard error from leaving out each tenth in turn."""
    tenth = torch.arange(len(vectors[0])) % 10
    values = [measure(*(v[tenth != left_out] for v in vectors)) for left_out in range(10)]
    return Figure(measure(*vectors), 3 * float(np.std(values)))


def run(setup: Setup) -> dict[str, Any]:
    texts, minutes = (
        datasets.short_sentences(setup.data, setup.pick(4500, 70)),
        setup.pick(1.5, 1e-4),
    )
    vectors = semtut.teacher_store(texts, setup.pick(LARGE, MINI_LM), **QUIET).vectors
    held, kept = split_rows(len(texts), None, seed=0)

    def measure(model: SentenceTransformer) -> dict[str, Figure]:
        pair = torch.from_numpy(model.encode([texts[i] for i in held])), torch.tensor(vectors[held])
        return {
            "agreement": jackknife(rank_agreement, *pair),
            "recall@10": jackknife(neighbour_recall, *pair),
            "spread": jackknife(cosine_spread, pair[0]),
            "STSb dev": stsb(model, setup.data, "dev"),
        }

    rows = {"as published": measure(open_transformer(XSMALL, "cpu"))}
    for loss in ("triplet", "similarity"):
        result = semtut.distill(texts, vectors, XSMALL, minutes=minutes, losses={loss: 1}, **QUIET)
        rows[f"distill, {loss} loss"] = measure(result.model)

    peer, settings = open_transformer(XSMALL, "cpu"), SETTINGS["transformer"]
    training = [texts[i] for i in kept]
    # Regression needs targets of the student's width. These are turned and scaled to fit the
    # student as it stands, which serves it far better than PCA's when time is this short.
    own, wanted = torch.from_numpy(peer.encode(training)), torch.tensor(vectors[kept])
    targets = (unit(wanted @ closest_rotation(wanted, own)) * own.norm(dim=1).mean()).numpy()
    columns = {"text": training, "label": targets}
    train_peer(peer, MSELoss(peer), columns, 64, settings.learning_rate, minutes=minutes)
    rows["sentence-transformers, MSE"] = measure(peer)

    peer, columns["label"] = open_transformer(XSMALL, "cpu"), vectors[kept]
    triplet = semtut.JasperLoss(peer, {"triplet": 1}, settings.margin)
    train_peer(peer, triplet, columns, 64, settings.learning_rate, minutes=minutes)
    rows["sentence-transformers, triplet loss"] = measure(peer)
    return {"students": rows}
