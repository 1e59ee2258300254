"""WordNet words to definition: the same training time for each model, scored on the test split."""

from typing import Any

import torch
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

import semtut
from benchmarks.peers import static_model, train_peer
from benchmarks.scoring import definitions
from benchmarks.setup import QUIET, Setup
from semtut.data import wordnet


def run(setup: Setup) -> dict[str, Any]:
    minutes, most = setup.pick(2, 1e-4), setup.pick(None, 40)
    pairs = wordnet.pairs("train")[:most]
    rows = {"BM25": definitions("bm25", "test", most), "TF-IDF": definitions("tfidf", "test", most)}

    torch.manual_seed(0)
    peer = static_model(512)
    columns = dict(zip(["query", "document"], zip(*pairs, strict=True), strict=True))
    train_peer(peer, MultipleNegativesRankingLoss(peer), columns, 2048, 0.2, minutes=minutes)
    rows["sentence-transformers, static"] = definitions(peer, "test", most)

    for preset in ("paper", "default"):
        model = semtut.train_cdssm(pairs, preset=preset, minutes=minutes, **QUIET).model
        rows[preset] = definitions(model, "test", most)
    rows["default + BM25"] = definitions(model, "test", most, hybrid=True)
    return {"rankers": rows}
