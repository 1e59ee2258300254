"""The triplet loss by sorting against its dense forms: alone, and within a training step."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

import semtut
from benchmarks.measuring import Figure, peak_gib, seconds
from benchmarks.setup import XSMALL, Setup
from semtut import reference
from semtut.data import wordnet

FORMS: dict[str, Callable[..., torch.Tensor]] = {
    "dense": reference.masked_triplet_loss,
    "broadcast": reference.triplet_loss,
    "sorting": semtut.triplet_loss,
}
LARGEST_DENSE = 128


def milliseconds(calls: dict[str, Callable[[], None]], rounds: int) -> dict[str, Figure]:
    return {name: figure.times(1000) for name, figure in seconds(calls, rounds).items()}


def one_pass(form: str, size: int, device: str = "cpu") -> Callable[[], None]:
    student = torch.randn(size, 384, device=device, requires_grad=True)
    teacher = torch.randn(size, 1024, device=device)
    return lambda: FORMS[form](student, teacher).backward()


def run_once(form: str, size: int) -> None:
    one_pass(form, size)()


def times(sizes: list[int], rounds: int, device: str) -> dict[int, dict[str, Figure]]:
    torch.manual_seed(0)
    forms = {size: list(FORMS) if size <= LARGEST_DENSE else ["sorting"] for size in sizes}
    return {
        size: milliseconds({form: one_pass(form, size, device) for form in forms[size]}, rounds)
        for size in sizes
    }


def training_steps(size: int) -> dict[str, Callable[[], None]]:
    """A float32 step of mxbai-embed-xsmall on short sentences, as ``distill`` takes it."""
    from semtut.models.transformer import open_transformer  # kept out of the memory figures
    from semtut.students.transformer import TransformerStudent

    student = TransformerStudent(open_transformer(XSMALL, "cpu"), wordnet.sentences(size))
    optimizer, teacher = student.train().optimizer(1e-6), torch.randn(size, 1024)

    def step(form: str) -> None:
        batch, _ = student.batch(np.arange(size), slice(None), np.random.default_rng(0))
        FORMS[form](student(batch), teacher).backward()
        optimizer.step()
        optimizer.zero_grad()

    return {form: partial(step, form) for form in ("dense", "sorting")}


def run(setup: Setup) -> dict[str, Any]:
    sizes, rounds = setup.pick([2**power for power in range(4, 13)], [8]), setup.pick(3, 1)
    cases = setup.pick([("dense", 128), ("sorting", 128), ("sorting", 4096)], [("sorting", 8)])
    steps = setup.pick([64, 128], [4])
    return {
        "milliseconds": times(sizes, rounds, "cpu"),
        "step_milliseconds": {size: milliseconds(training_steps(size), rounds) for size in steps},
        "peak_gib": {f"{form}, B = {B}": peak_gib(run_once, form, B)[0] for form, B in cases},
    }
