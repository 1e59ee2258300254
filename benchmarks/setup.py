"""What every benchmark is told: where the public data is, and whether to hurry."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
LARGE, XSMALL = "mixedbread-ai/mxbai-embed-large-v1", "mixedbread-ai/mxbai-embed-xsmall-v1"


@dataclass(frozen=True)
class Setup:
    """A quick run takes every path of a full one at a tiny size. Its figures mean nothing."""

    data: Path
    quick: bool

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full
