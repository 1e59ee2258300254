"""One or several teachers, models or ready-made vectors, combined into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor

from semtut.losses.cosines import unit
from semtut.models.transformer import hub_name, open_transformer, output_width
from semtut.storage import StrPath
from semtut.teachers.store import teacher_store

Teacher = StrPath | SentenceTransformer | np.ndarray | Tensor
_CHUNK, _MOST_WORDS = 16_384, 30_000


@dataclass(frozen=True)
class Targets:
    """The panel's vectors for a list of texts. Each part is a teacher's array, and rows into it."""

    parts: list[tuple[np.ndarray, np.ndarray]]
    texts_per_second: float | None
    identity: list[str | np.ndarray]  # a store's name, since two machines' copies may round apart

    def __getitem__(self, rows: np.ndarray) -> Tensor:
        """Normalise each teacher's vectors, join them, and normalise again.

        The cosine of two such vectors is the mean of the teachers' cosines.
        """
        each = (np.asarray(vectors[own[rows]], np.float32) for vectors, own in self.parts)
        return unit(torch.cat([unit(torch.from_numpy(part)) for part in each], dim=1))


class Panel:
    """The teachers of a run, opened and checked but not yet run. ``options`` go to their stores."""

    def __init__(
        self,
        teachers: Teacher | Sequence[Teacher],
        prompts: str | Sequence[str | None] | None,
        text_count: int,
        device: torch.device,
        **options: Any,
    ) -> None:
        self._options: dict[str, Any] = options | {"device": device}
        given: Sequence[Any] = teachers if _is_several(teachers) else [teachers]  # type: ignore[assignment]
        several = prompts is not None and not isinstance(prompts, str)
        self.prompts: Sequence[Any] = prompts if several else [prompts] * len(given)  # type: ignore[assignment]
        if not given or len(self.prompts) != len(given):
            raise ValueError(
                f"Got {len(given)} teacher(s) and {len(self.prompts)} prompt(s); need at least one "
                "teacher, and one prompt for all of them or one for each."
            )
        self.members = [_open(teacher, text_count, device) for teacher in given]
        self.models = [m for m in self.members if isinstance(m, SentenceTransformer)]
        for member, prompt in zip(self.members, self.prompts, strict=True):
            if prompt and isinstance(member, np.ndarray):
                raise ValueError("A prompt cannot change vectors that are already computed.")

    @property
    def width(self) -> int:
        return sum(
            m.shape[1] if isinstance(m, np.ndarray) else output_width(m) for m in self.members
        )

    @property
    def names(self) -> str:
        return " and ".join(
            "ready-made vectors" if isinstance(m, np.ndarray) else hub_name(m) for m in self.members
        )

    def words(self) -> list[str]:
        """The whole words that the first teacher's tokenizer knows, if every teacher is a model."""
        tokenizer: Any = getattr(self.members[0], "tokenizer", None)
        if len(self.models) < len(self.members) or not hasattr(tokenizer, "get_vocab"):
            return []
        ids = sorted(tokenizer.get_vocab().values())
        decoded = (tokenizer.decode([i]).strip() for i in ids)
        return list(dict.fromkeys(word.lower() for word in decoded if word.isalnum()))[:_MOST_WORDS]

    def targets(self, texts: list[str], rows: np.ndarray) -> Targets:
        """Run the models on ``texts``. ``rows`` says where those are in ready-made vectors."""
        parts, seconds = [], 0.0
        identity: list[str | np.ndarray] = []
        for member, prompt in zip(self.members, self.prompts, strict=True):
            if isinstance(member, np.ndarray):
                parts.append((member, rows))
                identity += [member, rows]
            else:
                store = teacher_store(texts, member, prompt=prompt, **self._options)
                parts.append((store.vectors, np.arange(len(texts))))
                identity.append(store.folder.name)
                seconds += 1 / store.texts_per_second
        return Targets(parts, 1 / seconds if len(self.models) == len(parts) else None, identity)

    def check_rows(self, rows: np.ndarray) -> None:
        """Refuse ready-made vectors that have no direction, among those that will be used."""
        for vectors in (member for member in self.members if isinstance(member, np.ndarray)):
            for start in range(0, len(rows), _CHUNK):
                some = rows[start : start + _CHUNK]
                usable = np.isfinite(vectors[some]).all(1) & vectors[some].any(1)
                if not usable.all():
                    raise ValueError(
                        "The teacher's vectors are NaN, infinite or all zero in rows "
                        f"{some[~usable][:10].tolist()}."
                    )


def _is_several(teachers: Any) -> bool:
    """Whether this is a list of teachers, and not one teacher's list of vectors."""
    if not isinstance(teachers, list | tuple):
        return False
    first = teachers[0] if teachers else None
    is_vector = isinstance(first, list) and isinstance(next(iter(first), None), Real)
    return not (is_vector or getattr(first, "ndim", None) == 1)


def _open(teacher: Any, count: int, device: torch.device) -> SentenceTransformer | np.ndarray:
    if isinstance(teacher, str | PathLike) and Path(teacher).suffix == ".npy":
        teacher = np.load(Path(teacher).expanduser(), mmap_mode="r")
    if isinstance(teacher, Tensor):
        teacher = teacher.float().numpy(force=True)
    if not isinstance(teacher, np.ndarray | list | tuple):
        return open_transformer(teacher, device)
    vectors = np.asarray(teacher)
    if vectors.ndim != 2 or len(vectors) != count or vectors.dtype.kind not in "fi":
        raise ValueError(
            f"A teacher's vectors need one row of numbers for each of the {count:,} texts; "
            f"got shape {list(vectors.shape)} and type {vectors.dtype}."
        )
    return vectors
