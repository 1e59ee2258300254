import itertools

import pytest
import torch

from semtut.training.budget import Budget
from semtut.training.loop import Objective, train


class Parabola(Objective):
    def __init__(self, poisoned_step=None):
        super().__init__(torch.nn.Module())
        self.x = torch.nn.Parameter(torch.tensor(5.0))
        self.batches, self.poisoned_step = [], poisoned_step

    def __len__(self):
        return 10

    def collate(self, rows, rng):
        self.batches.append(rows.tolist())
        return torch.tensor(torch.nan if len(self.batches) == self.poisoned_step else 0.0)

    def forward(self, batch):
        return {"square": self.x**2, "extra": batch}


def run(objective, budget, **options):
    optimizer = torch.optim.SGD(objective.parameters(), lr=0.3)
    settings = {"batch_size": 4, "seed": 0, "mixed_precision": False, "progress": False}
    return train(objective, optimizer, budget, **settings | options)


def test_each_epoch_sees_every_example_once_in_even_batches():
    objective, epochs = Parabola(), []
    history = run(objective, Budget(epochs=4), on_epoch=epochs.append)
    assert (history.steps, history.epochs, epochs) == (12, 4, [1, 2, 3, 4])
    assert [len(batch) for batch in objective.batches[:3]] == [4, 3, 3]
    assert sorted(itertools.chain(*objective.batches[3:6])) == list(range(10))
    assert len(history.losses["square"]) == 12 and abs(objective.x) < 0.1


def test_the_first_limit_ends_the_run(monkeypatch):
    assert run(Parabola(), Budget(epochs=9, steps=5)).steps == 5
    monkeypatch.setattr("semtut.training.loop.perf_counter", itertools.count(0, 10).__next__)
    assert run(Parabola(), Budget(epochs=9, minutes=1)).steps == 6


def test_a_single_step_moves_the_weights():
    objective = Parabola()
    run(objective, Budget(steps=1))
    assert objective.x.item() == pytest.approx(2)


def test_a_nan_stops_the_run_and_names_its_term():
    with pytest.raises(FloatingPointError, match="extra loss became nan at step 3"):
        run(Parabola(poisoned_step=3), Budget(steps=100))


def test_the_callers_random_numbers_are_left_alone():
    state = torch.manual_seed(7).get_state()
    run(Parabola(), Budget(steps=2))
    assert torch.equal(torch.get_rng_state(), state)
