"""A store of teacher vectors while it is being written. It survives being killed at any moment."""

import errno
import json
import math
import os
import shutil
from pathlib import Path

import numpy as np

from semtut.storage import write_manifest, writing

VECTORS, _PROGRESS = "vectors.npy", "progress.json"


class Draft:
    """A folder beside ``folder``, which takes its place once it holds vectors of this ``shape``."""

    def __init__(self, folder: Path, shape: tuple[int, int]) -> None:
        self.folder, self.partial, self.shape = folder, folder.with_suffix(".partial"), shape
        self.done, self.seconds = 0, 0.0

    def begin(self) -> int:
        """Make the folder, or pick up an earlier one, and say how many vectors it already has."""
        with writing(self.folder.parent):
            if not (self.partial / _PROGRESS).exists():
                self.partial.mkdir(exist_ok=True)
                if (needed := 4 * math.prod(self.shape)) > shutil.disk_usage(self.partial).free:
                    raise OSError(
                        errno.ENOSPC, f"the teacher's vectors need {needed / 1e6:,.0f} MB"
                    )
                np.lib.format.open_memmap(self.partial / VECTORS, "w+", np.float32, self.shape)
                self._note_progress()
        self.done, self.seconds = json.loads((self.partial / _PROGRESS).read_bytes())
        return self.done

    def add(self, shares: list[tuple[np.ndarray, np.ndarray]], seconds: float) -> None:
        """Write each share's vectors at its rows."""
        header = np.load(self.partial / VECTORS, mmap_mode="r").offset
        # Plain writes, because a full disk kills a process that writes through a memory map.
        with writing(self.folder.parent), (self.partial / VECTORS).open("r+b") as file:
            for rows, vectors in shares:
                for row, vector in zip(rows.tolist(), vectors, strict=True):
                    file.seek(header + row * vector.nbytes)
                    file.write(vector)
            file.flush()
            os.fsync(file.fileno())
            self.done += sum(len(rows) for rows, _ in shares)
            self.seconds += seconds
            self._note_progress()

    def finish(self, **facts: str) -> None:
        with writing(self.folder.parent):
            speed = self.done / self.seconds
            write_manifest(
                self.partial, "teacher-store", shape=self.shape, texts_per_second=speed, **facts
            )
            self.partial.rename(self.folder)
        (self.folder / _PROGRESS).unlink()

    def _note_progress(self) -> None:
        scratch = self.partial / "progress.new"
        scratch.write_text(json.dumps([self.done, self.seconds]), encoding="utf-8")
        scratch.replace(self.partial / _PROGRESS)
