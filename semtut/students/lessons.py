"""The texts that a student trains on and is judged on, with the teachers' vectors for them."""

import random
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from semtut.teachers.panel import Panel


def made_up_texts(texts: list[str], words: list[str]) -> list[str]:
    """One text for each of ``words``: the start of a real text, with three of them put into it.

    Each word so occurs three times. Seen alone, a word would show its direction but not how much
    it counts beside other words.

    >>> sorted(made_up_texts(["a b c d e f g h i"], ["x"])[0].split()).count("x")
    3
    """
    rng, supply = random.Random(0), words * 3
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


class Lessons:
    """Runs the teachers. ``texts`` is then the training texts, shuffled, and any made-up ones.

    ``rows`` says where each of ``distinct`` is in a teacher's ready-made vectors, and ``held`` and
    ``kept`` are positions in ``distinct``.
    """

    def __init__(
        self,
        panel: Panel,
        distinct: list[str],
        rows: np.ndarray,
        held: np.ndarray,
        kept: np.ndarray,
        words: list[str],
    ) -> None:
        # The store holds all the texts, so that it serves every seed and holdout.
        self._texts, self._kept = panel.targets(distinct, rows), kept
        self.held_out, self.held_out_targets = [distinct[i] for i in held], self._texts[held]
        self.teacher_speed = self._texts.texts_per_second
        self.texts = [distinct[i] for i in kept]
        unseen = set(self.held_out)
        made_up = [text for text in made_up_texts(self.texts, words) if text not in unseen]
        self._made_up = panel.targets(made_up, np.arange(len(made_up))) if made_up else None
        self.texts += made_up
        self.summary = f"{len(kept):,} texts"
        if made_up:
            self.summary += f" and {len(made_up):,} made up from the teacher's words"
        self.axes: Tensor | None = None  # a rotation of the targets

    def __len__(self) -> int:
        return len(self.texts)

    def targets(self, rows: np.ndarray) -> Tensor:
        """The teachers' vectors for these rows of ``texts``."""
        is_made_up = rows >= len(self._kept)
        vectors = self._texts[self._kept[np.where(is_made_up, 0, rows)]]
        if self._made_up is not None:
            vectors[torch.from_numpy(is_made_up)] = self._made_up[
                rows[is_made_up] - len(self._kept)
            ]
        return vectors if self.axes is None else vectors @ self.axes

    def contents(self) -> Iterator[str | np.ndarray]:
        """Everything that the student will be shown."""
        yield from self.texts
        for targets in filter(None, (self._texts, self._made_up)):
            yield from targets.identity

    def sample(self, most: int) -> tuple[list[str], Tensor]:
        """Some of the user's training texts, and their targets."""
        count = min(most, len(self._kept))
        return self.texts[:count], self.targets(np.arange(count))
