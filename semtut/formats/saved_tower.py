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
            weights = _read_weights(folder / WEIGHTS)
        except (FileNotFoundError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise ValueError(f"The model in {folder} is incomplete or damaged: {error}") from error
        return cls(architecture, ngrams, weights, manifest.get("prompts", {}))


def _read_weights(path: Path) -> dict[str, np.ndarray]:
    path.open("rb").close()  # safetensors would call an unreadable file missing
    weights = {}
    with safetensors.safe_open(path, framework="numpy") as file:
        for name in file.keys():  # noqa: SIM118
            if file.get_slice(name).get_dtype() == "BF16":
                weights[name] = _read_bfloat16(path, name)
            else:
                weights[name] = file.get_tensor(name)
    return weights


def _read_bfloat16(path: Path, name: str) -> np.ndarray:
    """NumPy has no such type. It is the upper half of a float32."""
    stored = dict(safetensors.deserialize(path.read_bytes()))[name]
    upper_halves = np.frombuffer(stored["data"], "<u2").astype(np.uint32)
    return (upper_halves << 16).view(np.float32).reshape(stored["shape"])
