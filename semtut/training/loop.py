"""The training loop. A job supplies an objective and an optimiser; the loop does the rest."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import reduce
from itertools import chain
from time import perf_counter

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from tqdm.auto import tqdm

from semtut.devices import Batch, reseed, seeded
from semtut.distributed import SINGLE_PROCESS, DistributedContext
from semtut.training.budget import Budget, learning_rate_factor
from semtut.training.checkpoints import Checkpoint, History
from semtut.training.loader import Batches

_READ_LOSSES_EVERY = 20  # steps; reading a loss makes the host wait for the device


class Objective(nn.Module):
    """A ``model`` with its training data. Calling it on a batch gives the loss's terms, by name."""

    wants_workers = False  # whether one process builds batches more slowly than a GPU uses them

    def __init__(self, model: nn.Module, distributed: DistributedContext = SINGLE_PROCESS) -> None:
        super().__init__()
        self.model = model
        self.distributed = distributed

    def __len__(self) -> int:
        """The number of training examples."""
        raise NotImplementedError

    def collate(self, rows: np.ndarray, rng: np.random.Generator) -> Batch:
        """Build, on the host, this process's shard of the batch that holds these examples."""
        raise NotImplementedError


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
    distributed = objective.distributed
    device = next(objective.parameters()).device
    peak_learning_rates = [group["lr"] for group in optimizer.param_groups]
    history = _start_or_resume(objective, optimizer, checkpoint)
    loader = Batches(objective, batch_size, seed)
    per_epoch = loader.per_epoch
    spent = budget.spent(history.steps, per_epoch, history.seconds)
    spent_by_one_step = max(budget.spent(1, per_epoch, 0), 1e-3)
    unread_losses: list[dict[str, Tensor]] = []

    with (
        seeded(seed, device),
        torch.enable_grad(),
        closing(loader.iterate(device, history.steps)) as batches,
        _progress_bar(progress and distributed.is_main_process, min(spent, 1)) as bar,
    ):
        while spent < 1:
            start = perf_counter()
            factor = learning_rate_factor(spent, spent_by_one_step)
            for group, peak in zip(optimizer.param_groups, peak_learning_rates, strict=True):
                group["lr"] = float(peak * factor)
            batch = next(batches)
            reseed(hash((seed, history.steps, distributed.rank)), device)  # for dropout
            terms = train_step(objective, optimizer, batch, device, mixed_precision)
            history.steps += 1
            history.epochs = history.steps / per_epoch

            unread_losses.append(terms)
            is_last_step = budget.spent(history.steps, per_epoch, 0) >= 1
            if len(unread_losses) == _READ_LOSSES_EVERY or is_last_step:
                history.record(unread_losses)
                unread_losses.clear()
                bar.set_postfix(history.latest(), refresh=False)

            # The main process's clock decides for all, so that they keep one rate and one end.
            is_due = checkpoint is not None and checkpoint.is_due()
            seconds, is_due = distributed.broadcast_object((perf_counter() - start, is_due))
            history.seconds += seconds
            spent = budget.spent(history.steps, per_epoch, history.seconds)
            bar.update(min(spent, 1) - bar.n)

            if on_epoch is not None and history.steps % per_epoch == 0:
                distributed.run_on_main(lambda: on_epoch(history.steps // per_epoch))
            if spent >= 1 or is_due:
                history.record(unread_losses)
                unread_losses.clear()
                _check_weights(objective, history.steps)
                distributed.run_on_main(lambda: _save(objective, optimizer, history, checkpoint))
    return history


def train_step(
    objective: Objective,
    optimizer: Optimizer,
    batch: Batch,
    device: torch.device,
    mixed_precision: bool,
) -> dict[str, Tensor]:
    """One update of the weights. It returns the loss's terms without waiting for their values."""
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed_precision):
        terms = objective(batch)
    loss = reduce(torch.add, terms.values())
    with torch.autograd.set_multithreading_enabled(False):  # waking a thread takes too long
        loss.backward()
    objective.distributed.average_gradients(objective.parameters())
    optimizer.step()
    optimizer.zero_grad()
    return {name: term.detach() for name, term in terms.items()}


def _start_or_resume(
    objective: Objective, optimizer: Optimizer, checkpoint: Checkpoint | None
) -> History:
    """Give every process the main one's weights, or those of its checkpoint."""
    saved = objective.distributed.run_on_main(lambda: checkpoint.load() if checkpoint else None)
    if saved is None:
        objective.distributed.broadcast(chain(objective.parameters(), objective.buffers()))
        return History()
    objective.model.load_state_dict(saved["weights"])
    optimizer.load_state_dict(saved["optimizer"])
    history = History(**saved["history"])
    history.resumed = history.steps
    return history


def _save(
    objective: Objective, optimizer: Optimizer, history: History, checkpoint: Checkpoint | None
) -> None:
    if checkpoint is not None:
        state = {
            "weights": objective.model.state_dict(),
            "optimizer": optimizer.state_dict(),
            "history": asdict(history),
        }
        checkpoint.save(state)


def _check_weights(objective: Objective, step: int) -> None:
    """A step's loss is found before its update, so a finite loss does not vouch for the weights."""
    if not all(weight.detach().sum().isfinite() for weight in objective.parameters()):
        raise FloatingPointError(
            f"The weights became NaN or infinite at step {step}. Try a lower learning_rate."
        )


def _progress_bar(shown: bool, done: float) -> tqdm:
    layout = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}"
    return tqdm(total=1.0, initial=done, desc="Training", bar_format=layout, disable=not shown)
