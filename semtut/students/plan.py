"""Every setting of a distillation, resolved and checked before any long work starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from semtut.checks import check_count
from semtut.digests import digest
from semtut.losses.jasper import PAPER_WEIGHTS
from semtut.models.architecture import Architecture
from semtut.models.cdssm import CDSSM
from semtut.students.kinds import SETTINGS, Choice, Settings, choose_student
from semtut.students.layers import layer_stack
from semtut.teachers.panel import Panel

FEW_TEXTS = 50_000
STAGE_RATES = (1.0, 0.8, 0.7)  # the paper's 1e-4, 8e-5 and 7e-5, as shares of the first


@dataclass(frozen=True)
class Plan:
    """``width`` is that of the finished student's vectors."""

    choice: Choice
    settings: Settings
    width: int
    heads: tuple[int, ...]
    stages: bool
    shares_space: bool

    @property
    def rates(self) -> list[float]:
        """The peak learning rate of each stage."""
        return [
            share * self.settings.learning_rate for share in (STAGE_RATES if self.stages else [1])
        ]

    @property
    def copies_coordinates(self) -> bool:
        return bool(self.settings.losses.get("cosine"))

    def __repr__(self) -> str:
        """Whatever decides the result, apart from the data and the starting weights."""
        settings = replace(self.settings, mini_batch_size=1)  # it may be lowered to resume
        return repr((self.choice.kind, settings, self.width, self.heads, self.stages))

    def starting_point(self) -> str:
        start = self.choice.start
        return repr(start) if isinstance(start, Architecture) else digest(start.parameters())

    def extra_words(self, panel: Panel, text_count: int, wanted: bool | None) -> list[str]:
        """A new tower knows only the words that it is shown, and a few texts show it too few."""
        if wanted is None:
            is_new = isinstance(self.choice.start, Architecture)
            return panel.words() if is_new and text_count < FEW_TEXTS else []
        words = panel.words() if wanted else []
        if wanted and not words:
            raise ValueError("teacher_words needs every teacher to be a model with a tokenizer.")
        return words


def make_plan(
    student: Any,
    panel: Panel,
    device: torch.device,
    changes: Mapping[str, Any],
    width: int | None,
    heads: Sequence[int],
    stages: bool,
) -> Plan:
    """``changes`` holds fields of :class:`Settings`, each ``None`` if it is to keep its default."""
    if width is not None:
        check_count("width", width)
    choice = choose_student(student, panel.models, width or panel.width, device)
    is_tower = not isinstance(choice.start, SentenceTransformer)
    settings = SETTINGS[choice.kind]
    if stages:
        if not isinstance(choice.start, SentenceTransformer):
            raise ValueError("stages are for a pretrained transformer; a tower trains all at once.")
        layer_stack(choice.start)
        settings = replace(settings, losses=PAPER_WEIGHTS)
    settings = replace(settings, **{k: v for k, v in changes.items() if v is not None})
    if settings.typos and not is_tower:
        raise ValueError("typos are for towers, such as student='ngram'.")
    if changes.get("mini_batch_size") and choice.kind not in ("transformer", "layers"):
        raise ValueError("mini_batch_size is for transformers; for this student, lower batch_size.")

    cosine = bool(settings.losses.get("cosine"))
    widest = panel.width if cosine else choice.width
    width = width or widest
    if width > widest:
        raise ValueError(f"width can be at most {widest} here; got {width}.")
    if isinstance(choice.start, CDSSM) and width != choice.width:
        raise ValueError(
            f"This tower's vectors have {choice.width} numbers; they cannot have {width}."
        )
    for head in heads:
        check_count("Each of heads", head)
        if head >= width:
            raise ValueError(f"Each head must be narrower than the student's {width}; got {head}.")
    heads = tuple(sorted(set(heads), reverse=True))
    return Plan(choice, settings, width, heads, stages, cosine and width == widest and not heads)
