"""WordNet words to definition: the same training time for each model, scored on the test split."""

from typing import Any

import torch
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

import semtut
from benchmarks.configuration import QUIET, Configuration
from benchmarks.peers import static_model, train_peer
from benchmarks.scoring import definitions
from semtut.data import wordnet


def run(config: Configuration) -> dict[str, Any]:
    minutes = config.pick(2, 1e-4)
    max_pairs = config.pick(None, 40)
    pairs = wordnet.pairs("train")[:max_pairs]
    rows = {
        "BM25": definitions("bm25", "test", max_pairs),
        "TF-IDF": definitions("tfidf", "test", max_pairs),
    }

    torch.manual_seed(0)
    peer = static_model(512)
    columns = dict(zip(["query", "document"], zip(*pairs, strict=True), strict=True))
    train_peer(peer, MultipleNegativesRankingLoss(peer), columns, 2048, 0.2, minutes=minutes)
    rows["sentence-transformers, static"] = definitions(peer, "test", max_pairs)

    for preset in ("paper", "default"):
        model = semtut.train_cdssm(pairs, preset=preset, minutes=minutes, **QUIET).model
        rows[preset] = definitions(model, "test", max_pairs)
    rows["default + BM25"] = definitions(model, "test", max_pairs, hybrid=True)
    return {"rankers": rows}
