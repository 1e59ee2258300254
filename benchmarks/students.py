"""Small students of all-MiniLM-L6-v2, trained on the sentence pool, beside their peers."""

import copy
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from model2vec.distill import distill as distill_model2vec
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.losses import MSELoss

import semtut
from benchmarks import datasets
from benchmarks.configuration import MINI_LM, QUIET, Configuration
from benchmarks.measuring import Measurement, over_rounds
from benchmarks.peers import static_model, train_peer
from benchmarks.scoring import retrieval, stsb
from benchmarks.speed.fixtures import random_bert, word_pieces
from semtut.data import wordnet
from semtut.distillation.layers import keep_layers
from semtut.distillation.settings import SETTINGS
from semtut.hashing import split_words
from semtut.hashing.typos import misspell
from semtut.models.transformer import open_transformer

TRANSFORMERS = ("teacher", "layers:2", "sentence-transformers, 2 layers")


class Model2Vec:
    """Gives a model2vec model the three methods that ``semtut.evaluate`` calls."""

    def __init__(self, teacher: str, width: int) -> None:
        self.model = distill_model2vec(teacher, pca_dims=width, device="cpu")

    def encode(self, texts: Any, **_: Any) -> np.ndarray:
        return self.model.encode(texts)

    def save(self, folder: str) -> None:
        self.model.save_pretrained(folder)

    encode_query = encode_document = encode


def static_peer(texts: list[str], vectors: np.ndarray, minutes: float, learning_rate: float) -> Any:
    torch.manual_seed(0)
    model = static_model(vectors.shape[1])
    loss = semtut.JasperLoss(model, {"cosine": 1})
    train_peer(model, loss, {"text": texts, "label": vectors}, 1024, learning_rate, minutes=minutes)
    return model


def misspelt(texts: list[str]) -> list[str]:
    """The ngram student's augmentation, drawn once for each text."""
    rng = random.Random(0)
    chance = SETTINGS["ngram"].typos
    return [
        " ".join(misspell(w, rng) if rng.random() < chance else w for w in split_words(text))
        for text in texts
    ]


def contenders(config: Configuration) -> Iterator[tuple[str, Any, float]]:
    """Each model's name, the model, and its seconds of training. Peers are tuned on dev."""
    data = config.data
    (static_minutes, layers_minutes) = config.pick((1, 2), (1e-4, 1e-4))
    options = config.options(steps=2, teacher_words=False)
    pool = datasets.sentence_pool(data)
    teacher = open_transformer(MINI_LM, "cpu")
    vectors = np.array(semtut.teacher_store(pool, teacher, **QUIET).vectors)
    yield "teacher", teacher, 0

    def dev(model: Any) -> float:
        return stsb(model, data, "dev")

    ngram = semtut.distill(pool, teacher, **options)
    seconds = ngram.history.seconds
    yield "ngram", ngram.model, seconds
    tower = semtut.distill(pool, teacher, "cdssm", **options)
    yield "cdssm", tower.model, tower.history.seconds
    cut = semtut.distill(pool, teacher, "layers:2", minutes=layers_minutes / 2, **options)
    yield "layers:2", cut.model, cut.history.seconds

    start = perf_counter()
    source = str(random_bert(word_pieces(pool), 1, data / "bert")) if config.quick else MINI_LM
    tried = [Model2Vec(source, width) for width in config.pick((256, 384), (8, 16))]
    each = (perf_counter() - start) / len(tried)
    yield "model2vec", max(tried, key=dev), each

    by_learning_rate = {
        learning_rate: static_peer(pool, vectors, seconds / 60, learning_rate)
        for learning_rate in (0.1, 0.4)
    }
    learning_rate = max(
        by_learning_rate, key=lambda learning_rate: dev(by_learning_rate[learning_rate])
    )
    yield "sentence-transformers, static, same time", by_learning_rate[learning_rate], seconds
    longer = static_peer(pool, vectors, static_minutes, learning_rate)
    yield "sentence-transformers, static", longer, 60 * static_minutes
    robust = static_peer(
        misspelt(pool * 3), np.tile(vectors, (3, 1)), static_minutes, learning_rate
    )
    yield "sentence-transformers, static, typos", robust, 60 * static_minutes

    # The recipe leaves the layers and the rate to its user; it gets those that served us best.
    peer = copy.deepcopy(keep_layers(teacher, [0, 5]))
    learning_rate = SETTINGS["layers"].learning_rate
    train_peer(
        peer,
        MSELoss(peer),
        {"text": pool, "label": vectors},
        64,
        learning_rate,
        minutes=layers_minutes,
    )
    yield "sentence-transformers, 2 layers", peer, 60 * layers_minutes


def speeds(models: dict[str, Any], config: Configuration) -> dict[str, dict[str, Measurement]]:
    """Medians over WordNet definitions. No call repeats a text, and the models take turns."""
    texts = list(dict.fromkeys(sense.definition for sense in wordnet.senses()))
    random.Random(0).shuffle(texts)
    bulk: dict[str, list[float]] = {name: [] for name in models}
    for first in range(0, config.pick(55_000, 1), 11_000):
        for name, model in models.items():
            count, batch = (500, 64) if name in TRANSFORMERS else (10_000, 2048)
            count = config.pick(count, 5)
            options = {"batch_size": batch} if isinstance(model, SentenceTransformer) else {}
            start = perf_counter()
            model.encode(texts[first : first + count], **options)
            bulk[name].append(count / (perf_counter() - start))
    return {n: {"texts/s": over_rounds(bulk[n])} for n in models}


def megabytes(model: Any) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        model.save(f"{scratch}/model")
        return sum(p.stat().st_size for p in Path(scratch).rglob("*") if p.is_file()) / 1e6


def run(config: Configuration) -> dict[str, Any]:
    data = config.data
    models = {}
    scifact = datasets.scifact(data, "test")
    rows: dict[str, dict[str, float]] = {}
    for name, model, seconds in contenders(config):
        models[name] = model
        rows[name] = {"training seconds": seconds, "MB": megabytes(model)}
    for name, speed in speeds(models, config).items():
        model = models[name]
        rows[name] |= speed | {
            "STSb dev": stsb(model, data, "dev"),
            "STSb test": stsb(model, data, "test"),
            "letter deleted": stsb(model, data, "test", "delete"),
            "letter replaced": stsb(model, data, "test", "replace"),
            "two replaced": stsb(model, data, "test", "replace", times=2),
            "SciFact": retrieval(model, scifact),
        }
    return {"models": rows}
