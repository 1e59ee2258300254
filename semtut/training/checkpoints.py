"""A run's history, and its state on disk, so that the same call can carry on after being killed."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from torch import Tensor

from semtut.formats.storage import naming_full_disk

_MAX_TIME_SAVING = 0.03  # of the run


@dataclass
class History:
    """A run's length, its loss's terms at every step, and the steps taken from a checkpoint."""

    steps: int = 0
    epochs: float = 0.0
    seconds: float = 0.0
    resumed: int = 0
    losses: dict[str, list[float]] = field(default_factory=dict)

    def record(self, steps: list[dict[str, Tensor]]) -> None:
        """Read some steps' terms from their device in one go, and stop at a non-finite one."""
        if not steps:
            return
        values = torch.stack([torch.stack(list(terms.values())) for terms in steps])
        for terms, row in zip(steps, values.tolist(), strict=True):
            for name, value in zip(terms, row, strict=True):
                self.losses.setdefault(name, []).append(value)
                if not math.isfinite(value):
                    raise FloatingPointError(
                        f"The {name} loss became {value} at step {len(self.losses[name])}. "
                        "Try a lower learning_rate."
                    )

    def latest(self) -> dict[str, float]:
        return {name: values[-1] for name, values in self.losses.items()}

    def extend(self, later: "History") -> None:
        """Add a run that followed this one. A term that it introduces has a shorter list."""
        self.steps += later.steps
        self.epochs += later.epochs
        self.seconds += later.seconds
        self.resumed += later.resumed
        for name, values in later.losses.items():
            self.losses.setdefault(name, []).extend(values)

    def describe(self, examples: str) -> str:
        note = f"Trained on {examples} for {self.steps:,} steps"
        note += f" ({self.epochs:.1f} epochs, {self.seconds:.0f} s)."
        if self.resumed:
            note += f" The first {self.resumed:,} steps came from a checkpoint."
        return note


class Checkpoint:
    """One file, replaced whole every ``interval`` seconds, or less often if saving is slow."""

    def __init__(self, path: Path, interval: float = 30.0) -> None:
        self.path = path
        self.interval = interval
        self._due = monotonic() + interval

    def is_due(self) -> bool:
        return self.interval == 0 or monotonic() >= self._due

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        return torch.load(self.path, "cpu", weights_only=True)

    def save(self, state: dict[str, Any]) -> None:
        start = monotonic()
        scratch = self.path.with_suffix(".new")
        with naming_full_disk(self.path), scratch.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(self.path)
        seconds = monotonic() - start
        self._due = monotonic() + max(self.interval, seconds / _MAX_TIME_SAVING)
