"""The texts that a student trains on and is judged on, with the teachers' vectors for them."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from semtut.checks import check_count
from semtut.distillation.axes import principal_axes
from semtut.distillation.teachers import TeacherEnsemble, TeacherVectors
from semtut.distributed import DistributedContext
from semtut.formats.storage import StrPath
from semtut.models.cdssm import Role
from semtut.reading.source import ReadStatistics

MIN_TEXTS = 10
MIN_HOLDOUT = 4
MAX_HOLDOUT = 5000
_TEXTS_TO_FIT_AXES = 16_384


@dataclass(frozen=True)
class TextSplit:
    """The user's distinct texts, parted into those to train on and those to hold out."""

    distinct: list[str]
    rows: np.ndarray  # the row of the user's data in which each distinct text first stands
    train_indices: np.ndarray  # positions in distinct, shuffled
    holdout_indices: np.ndarray
    made_up: list[str] = field(default_factory=list)

    @cached_property
    def training(self) -> list[str]:
        return [self.distinct[at] for at in self.train_indices.tolist()] + self.made_up

    @cached_property
    def held_out(self) -> list[str]:
        return [self.distinct[at] for at in self.holdout_indices.tolist()]

    def with_made_up_texts(self, words: list[str]) -> "TextSplit":
        if not words:
            return self
        held_out = set(self.held_out)
        made_up = [text for text in made_up_texts(self.training, words) if text not in held_out]
        return replace(self, made_up=made_up)

    def describe(self) -> str:
        description = f"{len(self.train_indices):,} texts"
        if self.made_up:
            description += f" and {len(self.made_up):,} made up from the teacher's words"
        return description


@dataclass(frozen=True)
class DistillationDataset:
    """Every training text in the first role, and then every one in any second, with its target."""

    texts: list[str]
    real_count: int  # how many of the texts are the user's; any made-up ones follow those
    blocks: list[TeacherVectors]  # the targets, end to end
    rotation: Tensor | None = None

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    def targets(self, rows: np.ndarray) -> Tensor:
        """The teachers' vectors for these examples: ``[rows, d_t]``."""
        vectors = torch.empty(len(rows), self.blocks[0].width)
        start = 0
        for block in self.blocks:
            is_inside = (start <= rows) & (rows < start + len(block))
            vectors[torch.from_numpy(is_inside)] = block[rows[is_inside] - start]
            start += len(block)
        if self.rotation is not None:
            return vectors @ self.rotation
        return vectors

    def in_principal_axes(self, distributed: DistributedContext) -> "DistillationDataset":
        """The same, rotated so that each prefix of a target keeps as much as it can."""
        sample = self.targets(np.arange(min(self.real_count, _TEXTS_TO_FIT_AXES)))
        return replace(self, rotation=distributed.run_on_main(lambda: principal_axes(sample)))

    def warnings(self) -> list[str]:
        return [part.warning for block in self.blocks for part in block.parts if part.warning]

    def digest_parts(self) -> Iterator[str | np.ndarray]:
        """Everything that the student will be shown."""
        yield from self.texts
        for block in self.blocks:
            yield from block.digest_parts


@dataclass(frozen=True)
class HeldOut:
    """Texts that are never trained on, with the teachers' vectors for them in each role."""

    texts: list[str]
    targets: dict[Role, Tensor]


def split_texts(
    texts: list[str], stats: ReadStatistics, holdout: int | None, seed: int
) -> TextSplit:
    """Set blank and repeated texts aside, counting the repeats in ``stats``, and split the rest."""
    first_rows: dict[str, int] = {}
    for row, text in enumerate(texts):
        if text.strip() and first_rows.setdefault(text, row) != row:
            stats.skip("repeated")
    count = len(first_rows)
    if count < MIN_TEXTS:
        raise ValueError(f"Distilling needs at least {MIN_TEXTS} distinct texts; got {count}.")

    if holdout is None:
        holdout = min(max(count // 5, MIN_HOLDOUT), 500)
    check_count("holdout", holdout, minimum=MIN_HOLDOUT)
    max_holdout = min(count - 3, MAX_HOLDOUT)
    if holdout > max_holdout:
        raise ValueError(f"With {count:,} distinct texts, holdout can be at most {max_holdout:,}.")
    order = np.random.default_rng(seed).permutation(count)
    rows = np.fromiter(first_rows.values(), int)
    return TextSplit(
        list(first_rows), rows, train_indices=order[holdout:], holdout_indices=order[:holdout]
    )


def made_up_texts(texts: list[str], words: list[str]) -> list[str]:
    """One text for each of ``words``: the start of a real text, with three of them put into it.

    Each word so occurs three times. Seen alone, a word would show its direction but not how much
    it counts beside other words.

    >>> from semtut.distillation.dataset import made_up_texts
    >>> made_up_texts(["a b c d e f g h i"], ["x"])[0].split().count("x")
    3
    """
    rng = random.Random(0)
    supply = words * 3
    rng.shuffle(supply)
    made_up = []
    for start in range(0, len(supply), 3):
        slots = rng.choice(texts)[:80].split()[:8]
        slots += [""] * (3 - len(slots))
        places = rng.sample(range(len(slots)), 3)
        for place, word in zip(places, supply[start : start + 3], strict=True):
            slots[place] = word
        made_up.append(" ".join(slots))
    return made_up


def encode_with_teachers(
    split: TextSplit,
    roles: list[Role],
    teachers: TeacherEnsemble,
    cache: StrPath | None,
    progress: bool,
) -> tuple[DistillationDataset, HeldOut]:
    """Run the teachers on every text in every role, which may take hours."""
    blocks = []
    held_out_targets = {}
    for role in roles:
        # One store holds all the user's texts, so that it serves every seed and holdout.
        vectors = teachers.encode(split.distinct, split.rows, role, cache, progress)
        blocks.append(vectors.select(split.train_indices))
        held_out_targets[role] = vectors[split.holdout_indices]
        if split.made_up:
            rows = np.arange(len(split.made_up))
            blocks.append(teachers.encode(split.made_up, rows, role, cache, progress))
    train_set = DistillationDataset(split.training, len(split.train_indices), blocks)
    return train_set, HeldOut(split.held_out, held_out_targets)
