"""A job's output folder: claimed before the work starts, and filled only when the work is done."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch import nn

from semtut.digests import digest
from semtut.jobs.card import write_card
from semtut.jobs.result import Result
from semtut.storage import StrPath, check_output, new_folder
from semtut.team import ALONE, Team
from semtut.training.checkpoints import Checkpoint

Writer = Callable[[Path], None]


class Output:
    """Checkpoints go in a hidden folder beside ``folder``. Only the first process has either."""

    def __init__(self, folder: Path | None, overwrite: bool, team: Team) -> None:
        self.folder, self.overwrite, self.team = folder, overwrite, team
        self.work = folder and folder.with_name(f".{folder.name}.semtut-partial")

    def checkpoints(
        self, inputs: Iterable[Any], start: str = "", count: int = 1
    ) -> list[Checkpoint | None]:
        """One for each stage. A run with other inputs or another start never picks them up."""
        if self.work is None and self.team.size == 1:
            return [None] * count
        identity = digest(inputs)
        self.team.check_same(identity, "data and settings")
        if self.work is None:
            return [None] * count
        name = digest([identity, start])  # only the first process's start is used
        return [Checkpoint(self.work / f"{name}-{stage}.pt") for stage in range(count)]

    @contextmanager
    def rescuing(
        self, checkpoints: list[Checkpoint | None], trained: nn.Module, write: Writer
    ) -> Iterator[None]:
        """If the loss stops being finite, save the last checkpoint as a model that loads."""
        try:
            yield
        except FloatingPointError as error:
            kept = self.team.from_first(lambda: self._rescue(checkpoints, trained, write))
            if kept is None:
                raise
            raise FloatingPointError(
                f"{error} The last good checkpoint is saved as a model in {kept}."
            ) from error

    def save(self, result: Result, write: Writer) -> None:
        self.team.from_first(lambda: self._save(result, write))

    def _rescue(
        self, checkpoints: list[Checkpoint | None], trained: nn.Module, write: Writer
    ) -> Path | None:
        states = (checkpoint.load() for checkpoint in reversed(checkpoints) if checkpoint)
        if self.work is None or (state := next(filter(None, states), None)) is None:
            return None
        # The objective holds the model as its one child, so the names start with that child's.
        trained.load_state_dict({k.partition(".")[2]: v for k, v in state["weights"].items()})
        with new_folder(self.work / "last-good", overwrite=True) as folder:
            write(folder)
        return self.work / "last-good"

    def _save(self, result: Result, write: Writer) -> None:
        if self.folder is not None:
            with new_folder(self.folder, self.overwrite, self.work) as folder:
                write(folder)
                write_card(folder, result)


@contextmanager
def claim_output(out: StrPath | None, overwrite: bool, team: Team = ALONE) -> Iterator[Output]:
    """Check ``out`` and keep other runs off it. The checkpoints go once the block has succeeded."""
    folder = Path(out).expanduser().resolve() if out is not None and team.is_first else None
    output = Output(folder, overwrite, team)
    with ExitStack() as stack:
        team.from_first(lambda: stack.enter_context(_holding(out, overwrite, output.work)))
        yield output


@contextmanager
def _holding(out: StrPath | None, overwrite: bool, work: Path | None) -> Iterator[None]:
    check_output(out, overwrite)
    if work is None:
        yield
        return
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
        if succeeded or not any(work.glob("*.pt")):
            shutil.rmtree(work, ignore_errors=True)
