"""The training loop. A job supplies an objective; the loop does the rest."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from itertools import chain
from time import perf_counter
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from tqdm.auto import tqdm

from semtut.seeding import reseed, seeded
from semtut.training.budget import Budget, rate_factor
from semtut.training.checkpoints import Checkpoint
from semtut.training.history import History
from semtut.training.loader import Batches
from semtut.training.objective import Objective

_READ_EVERY = 20  # reading a loss makes the host wait for the device, so not on every step


def train(
    objective: Objective,
    optimizer: Optimizer,
    budget: Budget,
    *,
    batch_size: int,
    seed: int,
    mixed_precision: bool,
    progress: bool = True,
    on_epoch: Callable[[int], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> History:
    """Minimise ``objective``, on the device that holds it, until ``budget`` is spent.

    ``on_epoch`` is called with the number of each finished epoch, off the clock. If ``checkpoint``
    holds an earlier state, the run carries on from there.
    """
    team, device = objective.team, next(objective.parameters()).device
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    history = _begin(objective, optimizer, checkpoint)
    batches = Batches(objective, batch_size, seed)
    per_epoch = batches.per_epoch
    spent = budget.spent(history.steps, per_epoch, history.seconds)
    unread: list[dict[str, Tensor]] = []
    with (
        seeded(seed, device),
        torch.enable_grad(),
        closing(batches.feed(device, history.steps)) as feed,
        _progress_bar(progress and team.is_first, min(spent, 1)) as bar,
    ):
        clock = perf_counter()
        while spent < 1:
            factor = rate_factor(spent, max(budget.spent(1, per_epoch, 0), 1e-3))
            for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
                group["lr"] = peak * factor
            batch = next(feed)
            reseed(hash((seed, history.steps, team.rank)), device)  # for dropout
            unread.append(take_step(objective, optimizer, batch, device, mixed_precision))
            history.steps += 1
            if len(unread) == _READ_EVERY or budget.spent(history.steps, per_epoch, 0) >= 1:
                bar.set_postfix(history.record(unread), refresh=False)

            # The first process's clock decides for all, so that they keep one rate and one end.
            before, clock = clock, perf_counter()
            is_due = checkpoint is not None and checkpoint.is_due()
            seconds, is_due = team.from_each((clock - before, is_due))[0]
            history.seconds += seconds
            history.epochs = history.steps / per_epoch
            spent = budget.spent(history.steps, per_epoch, history.seconds)
            bar.update(min(spent, 1) - bar.n)
            if on_epoch is not None and history.steps % per_epoch == 0:
                team.from_first(lambda: on_epoch(history.steps // per_epoch))
                clock = perf_counter()
            if spent >= 1 or is_due:
                history.record(unread)
                _check_weights(objective, history.steps)
                team.from_first(lambda: _save(objective, optimizer, history, checkpoint))
                clock = perf_counter()
    return history


def take_step(
    objective: Objective, optimizer: Optimizer, batch: Any, device: torch.device, mixed: bool
) -> dict[str, Tensor]:
    """One update of the weights. It returns the loss's terms without waiting for their values."""
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
        terms = objective(batch)
    first, *others = terms.values()
    with torch.autograd.set_multithreading_enabled(False):  # waking a thread takes too long
        sum(others, first).backward()
    objective.team.average_gradients(objective.parameters())
    optimizer.step()
    optimizer.zero_grad()
    return {name: term.detach() for name, term in terms.items()}


def _begin(objective: Objective, optimizer: Optimizer, checkpoint: Checkpoint | None) -> History:
    """Give every process the first one's weights, or those of its checkpoint."""
    saved = objective.team.from_first(lambda: checkpoint.load() if checkpoint else None)
    if saved is None:
        objective.team.copy_from_first(chain(objective.parameters(), objective.buffers()))
        return History()
    objective.load_state_dict(saved["weights"])
    optimizer.load_state_dict(saved["optimizer"])
    return History(**saved["history"] | {"resumed": saved["history"]["steps"]})


def _save(
    objective: Objective, optimizer: Optimizer, history: History, checkpoint: Checkpoint | None
) -> None:
    if checkpoint is not None:
        state = {"weights": objective.state_dict(), "optimizer": optimizer.state_dict()}
        checkpoint.save(state | {"history": asdict(history)})


def _check_weights(objective: Objective, step: int) -> None:
    """A step's loss is found before its update, so a finite loss does not vouch for the weights."""
    if not all(weight.detach().sum().isfinite() for weight in objective.parameters()):
        raise FloatingPointError(
            f"The weights became NaN or infinite at step {step}. Try a lower learning_rate."
        )


def _progress_bar(shown: bool, done: float) -> tqdm:
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    return tqdm(total=1.0, initial=done, desc="Training", bar_format=layout, disable=not shown)
