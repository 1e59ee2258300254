"""Run a teacher once, and keep its vectors in a memory-mapped store that knows what it holds."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from sentence_transformers import SentenceTransformer

from semtut.data.texts import as_texts
from semtut.digests import digest
from semtut.models.transformer import default_prompt, hub_name, open_transformer, output_width
from semtut.storage import StrPath, read_manifest
from semtut.teachers.draft import VECTORS, Draft
from semtut.teachers.filling import copy_to_other_machines, fill
from semtut.teachers.fingerprint import fingerprint
from semtut.team import ALONE, join_team


@dataclass(frozen=True)
class TeacherStore:
    """A teacher's unit vectors for a list of texts: row ``i`` belongs to text ``i``."""

    folder: Path
    vectors: np.ndarray
    texts_per_second: float  # the teacher's speed when the store was made

    @classmethod
    def open(cls, folder: StrPath, texts: Sequence[str]) -> "TeacherStore":
        """Open a store, provided that it was made from exactly these texts in this order."""
        folder = Path(folder)
        manifest = read_manifest(folder)
        if manifest.get("texts") != digest(texts):
            raise ValueError(f"The store in {folder} was not made from these texts in this order.")
        try:
            vectors = np.load(folder / VECTORS, mmap_mode="r")
            if list(vectors.shape) != manifest["shape"]:
                raise ValueError(f"its shape is {vectors.shape}, not {manifest['shape']}")
        except (ValueError, EOFError, FileNotFoundError) as error:
            raise ValueError(
                f"The store in {folder} is damaged ({error}). Delete it to run the teacher again."
            ) from error
        return cls(folder, vectors, manifest["texts_per_second"])


def teacher_store(
    texts: Sequence[str],
    teacher: StrPath | SentenceTransformer,
    *,
    prompt: str | None = None,
    cache: StrPath | None = None,
    device: str | torch.device | None = None,
    progress: bool = True,
    sharded: bool = False,
) -> TeacherStore:
    """Return the teacher's vectors for ``texts``, running it only if they are not yet cached.

    A store is found by a digest of the model's weights, settings and tokenizer, the prompt and the
    texts. Names play no part, so a model that changes under the same name gets a new store. If
    encoding is interrupted, the same call carries on where it stopped.

    Args:
        texts: the texts to encode.
        teacher: a hub name, a folder or a ``SentenceTransformer``.
        prompt: text to put before each input; by default the teacher's own default prompt.
        cache: where stores live; by default ``$SEMTUT_CACHE``, or else the user's cache folder.
        device: where to run a teacher that is given by name or folder.
        progress: whether to show a progress bar.
        sharded: whether to share the work among the processes of ``torchrun`` or ``accelerate
            launch``, all of which must then make this call.

    >>> import semtut
    >>> teacher = semtut.CDSSM(["#a#", "#b#"]).to_sentence_transformer()
    >>> teacher_store(["a", "a b"], teacher, progress=False).vectors.shape
    (2, 128)
    """
    texts = as_texts(texts)
    if not texts:
        raise ValueError("There are no texts for the teacher to encode.")
    team, device = join_team(device) if sharded else (ALONE, device)
    model = open_transformer(teacher, device)
    ties = {
        "model": fingerprint(model),
        "prompt": default_prompt(model) if prompt is None else prompt,
        "texts": digest(texts),
    }
    root = Path(cache or os.environ.get("SEMTUT_CACHE") or user_cache_path("semtut")).expanduser()
    folder = root / "teachers" / digest(list(ties.values()))
    folder.parent.mkdir(parents=True, exist_ok=True)
    team.check_same(folder.name, "teacher and texts")
    with FileLock(folder.with_suffix(".lock")) if team.is_first else nullcontext():
        if not team.from_first(folder.exists):  # a second run waits above, and then finds it
            draft = Draft(folder, (len(texts), output_width(model)))
            fill(draft, model, texts, ties["prompt"], team, progress and team.is_first)
            team.from_first(lambda: draft.finish(name=hub_name(model), **ties))
    copy_to_other_machines(folder, team)
    return TeacherStore.open(folder, texts)
