"""Get a teacher's vectors into a store, with every process of a team doing its share."""

import os
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from filelock import FileLock
from sentence_transformers import SentenceTransformer
from tqdm.auto import tqdm

from semtut.losses.cosines import unit
from semtut.models.encoding import encode
from semtut.storage import MANIFEST, writing
from semtut.teachers.draft import VECTORS, Draft
from semtut.team import Team

_CHUNK = 1024


def fill(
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
    if not len(rows):
        return np.empty((0, 0), np.float32)
    found = encode(model, [texts[row] for row in rows], prompt=prompt)
    return np.ascontiguousarray(unit(found).float().cpu().numpy())


def _check_finite(shares: list[tuple[np.ndarray, np.ndarray]], texts: list[str]) -> None:
    if bad := sorted(int(r) for rows, found in shares for r in rows[~np.isfinite(found).all(1)]):
        raise ValueError(
            f"The teacher gave NaN or infinite vectors for rows {bad[:10]} of the distinct texts, "
            f"the first of which is {texts[bad[0]][:80]!r}."
        )


def copy_to_other_machines(folder: Path, team: Team) -> None:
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
