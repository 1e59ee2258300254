"""The ``cdssm`` format: a model's architecture, vocabulary, weights and prompts, as plain data."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
from safetensors.numpy import save_file

from semtut.formats.architecture import Architecture
from semtut.formats.manifest import MANIFEST, read_manifest, write_manifest

WEIGHTS = "model.safetensors"
VOCABULARY = "vocabulary.json"
_DTYPES = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}


@dataclass(frozen=True)
class SavedTower:
    """``weights`` has the names of ``CDSSM.state_dict()``, and ``prompts`` those of the roles."""

    architecture: Architecture
    ngrams: list[str]
    weights: dict[str, np.ndarray]
    prompts: dict[str, str]

    def write(self, folder: Path) -> None:
        """Write the files into a folder that exists."""
        fields: dict[str, Any] = {"architecture": asdict(self.architecture)}
        if any(self.prompts.values()):  # a reader of version 1 would ignore them, and be wrong
            fields |= {"version": 2, "prompts": self.prompts}
        write_manifest(folder, "cdssm", **fields)
        (folder / VOCABULARY).write_text(json.dumps(self.ngrams), encoding="utf-8")
        save_file(self.weights, folder / WEIGHTS)
        shutil.copymode(folder / MANIFEST, folder / WEIGHTS)

    @classmethod
    def read(cls, folder: Path) -> "SavedTower":
        """Read the files into memory, so that none stays open and all can be replaced."""
        manifest = read_manifest(folder)
        try:
            architecture = Architecture(**manifest["architecture"])
            ngrams = json.loads((folder / VOCABULARY).read_bytes())
            stored = safetensors.deserialize((folder / WEIGHTS).read_bytes())
            weights = {name: _as_array(**tensor) for name, tensor in stored}
        except (FileNotFoundError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise ValueError(f"The model in {folder} is incomplete or damaged: {error}") from error
        return cls(architecture, ngrams, weights, manifest.get("prompts", {}))


def _as_array(data: bytes, dtype: str, shape: list[int]) -> np.ndarray:
    if dtype == "BF16":  # NumPy has no such type; it is the upper half of a float32
        upper_halves = np.frombuffer(data, "<u2").astype(np.uint32)
        return (upper_halves << 16).view(np.float32).reshape(shape)
    return np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
