"""Run a teacher once, and keep its vectors in a memory-mapped store that knows what it holds."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path
from sentence_transformers import SentenceTransformer
from tqdm.auto import tqdm

from semtut.data.texts import as_texts
from semtut.digests import digest
from semtut.losses.cosines import unit
from semtut.models.transformer import default_prompt, hub_name, open_transformer, output_width
from semtut.products import FastLinearLayers
from semtut.storage import MANIFEST, StrPath, read_manifest, writing
from semtut.teachers.draft import VECTORS, Draft
from semtut.teachers.fingerprint import fingerprint
from semtut.team import ALONE, Team, join_team

_CHUNK, _CHARACTERS_AT_ONCE = 1024, 2**16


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
            _fill(draft, model, texts, ties["prompt"], team, progress and team.is_first)
            team.from_first(lambda: draft.finish(name=hub_name(model), **ties))
    _copy_to_other_machines(folder, team)
    return TeacherStore.open(folder, texts)


def _fill(
    draft: Draft,
    model: SentenceTransformer,
    texts: list[str],
    prompt: str,
    team: Team,
    progress: bool,
) -> None:
    """Encode the texts that ``draft`` still lacks, each process taking its turn at the next."""
    order = np.argsort([-len(text) for text in texts], kind="stable")  # so batches pad little
    done = team.from_first(draft.begin)
    chunk = sum(team.from_each(_CHUNK if model.device.type == "cpu" else 8 * _CHUNK))
    bar = tqdm(total=len(texts), initial=done, desc="Teacher", unit="text", disable=not progress)
    with bar:
        for start in range(done, len(texts), chunk):
            began, rows = perf_counter(), order[start : start + chunk]
            mine = rows[team.rank :: team.size]
            shares = team.from_each((mine, _vectors(model, texts, mine, prompt)))
            seconds = (perf_counter() - began) * team.size  # as one process would have taken
            _check_finite(shares, texts)
            team.from_first(partial(draft.add, shares, seconds))
            bar.update(len(rows))


def _vectors(
    model: SentenceTransformer, texts: list[str], rows: np.ndarray, prompt: str
) -> np.ndarray:
    """Unit vectors for ``rows``, whose first text is the longest."""
    if not len(rows):
        return np.empty((0, 0), np.float32)
    some = [texts[row] for row in rows]
    batch_size = 32
    if model.device.type != "cpu":  # which 32 short texts would leave almost idle
        batch_size = min(max(_CHARACTERS_AT_ONCE // (len(prompt + some[0]) + 8), 32), 1024)
    options: dict[str, Any] = {"convert_to_tensor": True, "show_progress_bar": False}
    with FastLinearLayers() if model.device.type == "cpu" else nullcontext():
        found = model.encode(some, prompt=prompt, batch_size=batch_size, **options)
    return np.ascontiguousarray(unit(found).float().cpu().numpy())


def _check_finite(shares: list[tuple[np.ndarray, np.ndarray]], texts: list[str]) -> None:
    if bad := sorted(int(r) for rows, found in shares for r in rows[~np.isfinite(found).all(1)]):
        raise ValueError(
            f"The teacher gave NaN or infinite vectors for rows {bad[:10]} of the distinct texts, "
            f"the first of which is {texts[bad[0]][:80]!r}."
        )


def _copy_to_other_machines(folder: Path, team: Team) -> None:
    """Send the first process's store to each machine that does not share its disk."""
    lacks_it = os.environ.get("LOCAL_RANK", "0") == "0" and not folder.exists()
    if not any(team.from_each(lacks_it)):
        return
    with writing(folder.parent), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (copy := Path(scratch, "copy")).mkdir()
        for name in (MANIFEST, VECTORS):
            with open(copy / name if lacks_it else os.devnull, "wb") as file:
                file.writelines(team.read_from_first(folder / name))
        if lacks_it:
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    copy.rename(folder)
    team.from_each(None)  # the other processes of that machine wait for its copy
