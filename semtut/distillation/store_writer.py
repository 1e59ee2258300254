"""Write a store of teacher vectors, with every process doing its share. It survives any kill."""

import errno
import json
import math
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from torch import Tensor
from tqdm.auto import tqdm

from semtut.distributed import DistributedContext
from semtut.formats.manifest import MANIFEST, write_manifest
from semtut.formats.storage import naming_full_disk
from semtut.losses.cosines import normalize

VECTORS = "vectors.npy"
_PROGRESS = "progress.json"
_TEXTS_AT_ONCE = 1024  # for each process on a CPU; an accelerator takes eight times as many

Encode = Callable[[list[str]], Tensor]


class Shard(NamedTuple):
    """The rows that one process encoded in one round, and their unit vectors."""

    rows: np.ndarray
    vectors: np.ndarray


class StoreWriter:
    """A folder beside ``folder``, which takes its place once it holds vectors of this ``shape``.

    Every process calls ``fill`` and ``finish``, and only the main one touches the disk.
    """

    def __init__(
        self, folder: Path, shape: tuple[int, int], distributed: DistributedContext
    ) -> None:
        self.folder = folder
        self.partial = folder.with_suffix(".partial")
        self.shape = shape
        self.distributed = distributed
        self.done = 0
        self.seconds = 0.0

    def fill(self, texts: list[str], encode: Encode, is_on_cpu: bool, progress: bool) -> None:
        """Encode the texts that are still missing, longest first so that batches pad little."""
        distributed = self.distributed
        order = np.argsort([-len(text) for text in texts], kind="stable")
        done = distributed.run_on_main(self._begin)
        own_size = _TEXTS_AT_ONCE if is_on_cpu else 8 * _TEXTS_AT_ONCE
        round_size = sum(distributed.all_gather_object(own_size))
        is_hidden = not (progress and distributed.is_main_process)
        with tqdm(
            total=len(texts), initial=done, desc="Teacher", unit="text", disable=is_hidden
        ) as bar:
            for start in range(done, len(texts), round_size):
                began = perf_counter()
                rows = order[start : start + round_size]
                own_rows = rows[distributed.rank :: distributed.world_size]
                shards = distributed.all_gather_object(encode_shard(encode, texts, own_rows))
                seconds = (perf_counter() - began) * distributed.world_size  # as for one process
                _check_finite(shards, texts)
                distributed.run_on_main(partial(self._add, shards, seconds))
                bar.update(len(rows))

    def finish(self, **facts: str) -> None:
        """Write the manifest, with these facts in it, and move the store into place."""

        def finish_on_main() -> None:
            fields = {"shape": self.shape, "texts_per_second": self.done / self.seconds, **facts}
            with naming_full_disk(self.folder.parent):
                write_manifest(self.partial, "teacher-store", 1, **fields)
                self.partial.rename(self.folder)
            (self.folder / _PROGRESS).unlink()

        self.distributed.run_on_main(finish_on_main)

    def _begin(self) -> int:
        """Make the folder, or pick up an earlier one, and say how many vectors it already has."""
        with naming_full_disk(self.folder.parent):
            if not (self.partial / _PROGRESS).exists():
                self.partial.mkdir(exist_ok=True)
                size = 4 * math.prod(self.shape)
                if size > shutil.disk_usage(self.partial).free:
                    raise OSError(errno.ENOSPC, f"the teacher's vectors need {size / 1e6:,.0f} MB")
                np.lib.format.open_memmap(self.partial / VECTORS, "w+", np.float32, self.shape)
                self._note_progress()
        self.done, self.seconds = json.loads((self.partial / _PROGRESS).read_bytes())
        return self.done

    def _add(self, shards: list[Shard], seconds: float) -> None:
        header_size = np.load(self.partial / VECTORS, mmap_mode="r").offset
        # Plain writes, because a full disk kills a process that writes through a memory map.
        with naming_full_disk(self.folder.parent), (self.partial / VECTORS).open("r+b") as file:
            for shard in shards:
                for row, vector in zip(shard.rows.tolist(), shard.vectors, strict=True):
                    file.seek(header_size + row * vector.nbytes)
                    file.write(vector)
            file.flush()
            os.fsync(file.fileno())
            self.done += sum(len(shard.rows) for shard in shards)
            self.seconds += seconds
            self._note_progress()

    def _note_progress(self) -> None:
        scratch = self.partial / "progress.new"
        scratch.write_text(json.dumps([self.done, self.seconds]), encoding="utf-8")
        scratch.replace(self.partial / _PROGRESS)


def encode_shard(encode: Encode, texts: list[str], rows: np.ndarray) -> Shard:
    if not len(rows):
        return Shard(rows, np.empty((0, 0), np.float32))
    vectors = normalize(encode([texts[row] for row in rows]))
    return Shard(rows, np.ascontiguousarray(vectors.float().cpu().numpy()))


def _check_finite(shards: list[Shard], texts: list[str]) -> None:
    bad_rows = []
    for shard in shards:
        bad_rows += shard.rows[~np.isfinite(shard.vectors).all(1)].tolist()
    if bad_rows:
        bad_rows.sort()
        raise ValueError(
            f"The teacher gave NaN or infinite vectors for rows {bad_rows[:10]} of the distinct "
            f"texts, the first of which is {texts[bad_rows[0]][:80]!r}."
        )


def copy_to_other_machines(folder: Path, distributed: DistributedContext) -> None:
    """Send the main process's store to each machine that does not share its disk."""
    lacks_it = os.environ.get("LOCAL_RANK", "0") == "0" and not folder.exists()
    if not any(distributed.all_gather_object(lacks_it)):
        return
    with naming_full_disk(folder.parent), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        copy = Path(scratch, "copy")
        copy.mkdir()
        for name in (MANIFEST, VECTORS):
            with open(copy / name if lacks_it else os.devnull, "wb") as file:
                file.writelines(distributed.broadcast_file(folder / name))
        if lacks_it:
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    copy.rename(folder)
    distributed.barrier()  # the other processes of that machine wait for its copy
