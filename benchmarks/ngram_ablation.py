"""From the paper's tower to the ngram student, one change at a time, on STSb's dev split."""

from dataclasses import replace
from typing import Any

import semtut
from benchmarks import datasets
from benchmarks.configuration import MINI_LM, Configuration
from benchmarks.scoring import stsb
from semtut.distillation.settings import NGRAM, PAPER_TOWER, SETTINGS
from semtut.models.transformer import open_transformer

STEPS: dict[str, list[str]] = {
    "the paper's tower": [],
    "window of one word": ["window"],
    "mean pooling": ["pooling"],
    "no semantic layer or tanh": ["semantic_width", "tanh", "width"],
    "whole words": ["whole_words", "vocabulary_size"],
    "4-grams for trigrams": ["ngram_sizes"],
    "typos in training": ["typos"],
    "repair of unknown words": ["repair"],
}


def run(config: Configuration) -> dict[str, Any]:
    data = config.data
    options = config.options(steps=2, teacher_words=False)

    def measure(model: semtut.CDSSM) -> dict[str, float]:
        kinds = {"clean": None, "letter deleted": "delete", "letter replaced": "replace"}
        return {name: stsb(model, data, "dev", kind) for name, kind in kinds.items()}

    pool = datasets.sentence_pool(data)
    teacher = open_transformer(MINI_LM, "cpu")
    architecture = PAPER_TOWER
    typos = 0.0
    steps = {}
    for name, changes in STEPS.items():
        typos = SETTINGS["ngram"].typos if "typos" in changes else typos
        architecture = replace(
            architecture, **{key: getattr(NGRAM, key) for key in changes if key != "typos"}
        )
        result = semtut.distill(
            pool, teacher, architecture, epochs=4, batch_size=512, typos=typos, **options
        )
        steps[name] = measure(result.model)
    if architecture != NGRAM:
        raise RuntimeError("These steps no longer lead to the ngram student.")

    few = datasets.short_sentences(data, 1250)
    ways = {
        "1,000 texts alone": options | {"teacher_words": False},
        "with the teacher's words": options,
    }
    small = {name: measure(semtut.distill(few, teacher, **way).model) for name, way in ways.items()}
    return {"steps": steps, "few_texts": small}
