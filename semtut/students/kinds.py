"""The kinds of student that ``distill`` accepts, and the settings that suit each."""

import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedModel

from semtut.checks import check_count, check_training
from semtut.losses.jasper import MARGIN, check_settings
from semtut.models.architecture import Architecture
from semtut.models.cdssm import CDSSM
from semtut.models.loading import load
from semtut.models.transformer import output_width
from semtut.students.layers import layer_stack
from semtut.students.transformer import MINI_BATCH

NGRAM = Architecture(
    ngram_sizes=(4,),
    whole_words=True,
    repair=True,
    vocabulary_size=125_000,
    window=1,
    width=384,
    tanh=False,
    pooling="mean",
    semantic_width=None,
    shared=True,
)
PAPER_TOWER = Architecture(shared=True)


@dataclass(frozen=True)
class Settings:
    """How a student is trained. With no limit, it runs ``epochs`` and at least ``least_steps``."""

    losses: Mapping[str, float]
    batch_size: int
    learning_rate: float
    epochs: int
    least_steps: int = 1
    typos: float = 0.0
    dropout: bool = False
    margin: float = MARGIN
    mini_batch_size: int = MINI_BATCH

    def __post_init__(self) -> None:
        check_settings(self.losses, self.margin)
        check_training(self.batch_size, 3, self.learning_rate, self.typos)
        check_count("mini_batch_size", self.mini_batch_size)


SETTINGS = {
    # At the paper's margin a long run slowly draws a transformer's cosines together.
    "transformer": Settings(
        {"triplet": 1}, batch_size=64, learning_rate=1.5e-5, epochs=3, margin=0.05, dropout=True
    ),
    "static": Settings({"triplet": 1}, batch_size=64, learning_rate=2e-2, epochs=3),
    "layers": Settings({"cosine": 1}, batch_size=64, learning_rate=5e-4, epochs=3),
    "cdssm": Settings(
        {"cosine": 1}, batch_size=256, learning_rate=0.05, epochs=10, least_steps=200
    ),
    "ngram": Settings(
        {"cosine": 1}, batch_size=512, learning_rate=0.05, epochs=8, least_steps=200, typos=0.1
    ),
}


@dataclass(frozen=True)
class Choice:
    """A student, checked but not yet built.

    ``start`` is a model to train, the shape of a new tower, or a model to cut to ``layers``.
    """

    kind: str
    start: SentenceTransformer | CDSSM | Architecture
    layers: int | None = None

    @property
    def width(self) -> int:
        if isinstance(self.start, SentenceTransformer):
            return output_width(self.start)
        shape = self.start.architecture if isinstance(self.start, CDSSM) else self.start
        return shape.output_width


def choose_student(
    student: Any, teachers: list[SentenceTransformer], width: int, device: torch.device
) -> Choice:
    """Read the ``student`` argument. An ``"ngram"`` student is made no wider than ``width``."""
    if student == "ngram":
        return Choice("ngram", replace(NGRAM, width=min(NGRAM.width, width)))
    if student == "cdssm":
        return Choice("cdssm", PAPER_TOWER)
    if isinstance(student, str) and student.startswith("layers:"):
        return _cut_teacher(student, teachers)
    if isinstance(student, Architecture):
        return Choice(_tower_kind(student), replace(student, shared=True))
    if not isinstance(student, str | PathLike | SentenceTransformer | CDSSM):
        raise TypeError(f"student must be a kind, a name or a model, not {type(student).__name__}.")

    model = load(student, device) if isinstance(student, str | PathLike) else copy.deepcopy(student)
    if not any(weight.requires_grad for weight in model.parameters()):
        raise ValueError("The student has no trainable weights.")
    if isinstance(model, CDSSM):
        if not model.architecture.shared:
            raise ValueError("A student has one tower, but this model has one for each role.")
        return Choice(_tower_kind(model.architecture), model.to(device))
    is_transformer = any(isinstance(module, PreTrainedModel) for module in model.modules())
    return Choice("transformer" if is_transformer else "static", model.float().to(device))


def _tower_kind(shape: Architecture) -> str:
    return "cdssm" if shape.semantic_width else "ngram"


def _cut_teacher(student: str, teachers: list[SentenceTransformer]) -> Choice:
    if not teachers:
        raise ValueError(f"{student!r} is cut from the teacher, so the teacher must be a model.")
    depth = len(layer_stack(teachers[0]))
    if not (match := re.fullmatch(r"layers:(\d+)", student)) or not 1 <= int(match[1]) <= depth:
        raise ValueError(f"Cannot make {student!r}: give a number of layers from 1 to {depth}.")
    return Choice("layers", teachers[0], int(match[1]))
