"""A job's output folder: claimed before the work starts, and filled only when the work is done."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from torch import nn

from semtut.distributed import SINGLE_PROCESS, DistributedContext
from semtut.formats.digests import digest
from semtut.formats.manifest import CARD, PLOT, REPORT, update_manifest
from semtut.formats.storage import StrPath, check_output, saving_model
from semtut.reading.source import Source
from semtut.training.checkpoints import Checkpoint
from semtut.training.result import Result, write_card

Writer = Callable[[Path], None]  # writes a model's files into a folder


class Output:
    """The folder ``out``, and a hidden one for checkpoints. Only the main process has either."""

    def __init__(
        self,
        out: StrPath | None,
        overwrite: bool,
        distributed: DistributedContext,
        checkpoint_seconds: float,
    ) -> None:
        if not checkpoint_seconds >= 0:
            raise ValueError(
                f"checkpoint_seconds must be zero or more; got {checkpoint_seconds!r}."
            )
        self.checkpoint_seconds = checkpoint_seconds
        self.out = out
        self.overwrite = overwrite
        self.distributed = distributed
        self.folder: Path | None = None
        self.work: Path | None = None
        if out is not None and distributed.is_main_process:
            self.folder = Path(out).expanduser().resolve()
            self.work = _work_folder(self.folder)

    def check_can_save(self, names: Iterable[str]) -> None:
        """Fail now if a model with these files could not be saved."""

        def check() -> None:
            if self.out is not None:
                check_output(self.out, self.overwrite, [*names, CARD, PLOT, REPORT])

        self.distributed.run_on_main(check)

    def checkpoints(
        self,
        settings: Mapping[str, object],
        data: Iterable[str | np.ndarray],
        starting_weights: Iterable[np.ndarray] = (),
        count: int = 1,
    ) -> list[Checkpoint | None]:
        """One for each stage. They are named by a digest, so that no other run picks them up."""
        if self.work is None and self.distributed.world_size == 1:
            return [None] * count
        identity = digest(chain([json.dumps(settings, default=str)], data))
        self.distributed.check_same(identity, "data and settings")
        if self.work is None:
            return [None] * count
        name = digest(chain([identity], starting_weights))  # all start from the main process's
        paths = [self.work / f"{name}-{stage}.pt" for stage in range(count)]
        return [Checkpoint(path, self.checkpoint_seconds) for path in paths]

    @contextmanager
    def saving_last_good(
        self, checkpoints: Sequence[Checkpoint | None], model: nn.Module, write: Writer
    ) -> Iterator[None]:
        """If the loss stops being finite, save the last checkpoint as a model that loads."""
        try:
            yield
        except FloatingPointError as error:
            kept = self.distributed.run_on_main(lambda: self._save_last(checkpoints, model, write))
            if kept is None:
                raise
            raise FloatingPointError(
                f"{error} The last good checkpoint is saved as a model in {kept}."
            ) from error

    def save(self, result: Result, write: Writer, **facts: object) -> None:
        """Save the model with its report and its card, and with ``facts`` in its manifest."""

        def save_on_main() -> None:
            if self.folder is not None:
                with saving_model(self.folder, self.overwrite, self.work) as folder:
                    write(folder)
                    write_card(folder, result)
                    update_manifest(folder, **facts)

        self.distributed.run_on_main(save_on_main)

    def _save_last(
        self, checkpoints: Sequence[Checkpoint | None], model: nn.Module, write: Writer
    ) -> Path | None:
        for checkpoint in reversed(checkpoints):
            state = None if checkpoint is None else checkpoint.load()
            if state is not None and self.work is not None:
                model.load_state_dict(state["weights"])
                with saving_model(self.work / "last-good", overwrite=True) as folder:
                    write(folder)
                return self.work / "last-good"
        return None


@contextmanager
def claim_output(
    out: StrPath | None,
    overwrite: bool,
    distributed: DistributedContext = SINGLE_PROCESS,
    inputs: Iterable[object] = (),
    checkpoint_seconds: float = 30.0,
) -> Iterator[Output]:
    """Check ``out`` and keep other runs off it. The checkpoints go once the block has succeeded.

    ``inputs`` are the job's data and models, none of whose files may be replaced.
    """
    output = Output(out, overwrite, distributed, checkpoint_seconds)
    sources = [Source.of(one) for one in inputs]
    paths = [source.path for source in sources if source.path and os.path.exists(source.path)]
    with ExitStack() as stack:

        def claim() -> None:
            if out is not None and output.work is not None:
                check_output(out, overwrite, inputs=paths)
                stack.enter_context(_locked(output.work, out, paths))

        distributed.run_on_main(claim)
        yield output


def _work_folder(folder: Path) -> Path:
    """Beside ``folder``, so that nothing appears there too soon, unless that is not allowed."""
    name = f".{folder.name}.semtut-partial"
    if folder.is_dir() and not os.access(folder.parent, os.W_OK):
        return folder / name
    return folder.parent / name


@contextmanager
def _locked(work: Path, out: StrPath, inputs: list[Path]) -> Iterator[None]:
    work.mkdir(exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise FileExistsError(f"Another run is already writing to {out}.") from None
    succeeded = False
    try:
        with lock:
            yield
        succeeded = True
    finally:
        holds_an_input = any(path.resolve().is_relative_to(work) for path in inputs)
        if holds_an_input:  # an earlier run's last good model, which must stay
            if succeeded:
                for checkpoint in work.glob("*.pt"):
                    checkpoint.unlink()
        elif succeeded or not any(work.glob("*.pt")):
            shutil.rmtree(work, ignore_errors=True)
