import numpy as np
import pytest
import torch

from semtut.data import wordnet
from semtut.jobs.ranking import click_objective
from semtut.students.building import build_student
from semtut.students.imitation import Imitation
from semtut.students.lessons import Lessons
from semtut.students.plan import make_plan
from semtut.teachers.panel import Panel
from semtut.team import ALONE
from semtut.training.optimizer import RowAdagrad
from semtut.training.recipe import PRESETS


@pytest.fixture
def make_job(texts, student, static_student):
    """Makes an objective of some kind and its optimiser, with the same weights on any device."""

    def make(kind, device="cpu", **changes):
        torch.manual_seed(0)
        if kind in PRESETS:
            recipe = PRESETS[kind].changed(width=16, learn_gamma=True)
            objective = click_objective(wordnet.pairs("dev")[:300], recipe, seed=0).to(device)
            return objective, RowAdagrad(objective.parameters(), 0.01)
        device, rows = torch.device(device), np.arange(len(texts))
        panel = Panel(torch.randn(len(texts), 32), None, len(texts), device)
        start = {"transformer": student, "static": static_student}.get(kind, kind)
        changes |= {"losses": {"cosine": 1, "similarity": 20, "triplet": 2}}
        plan = make_plan(start, panel, device, changes, width=None, heads=(), stages=False)
        lessons = Lessons(panel, texts, rows, rows[:4], rows[4:], words=[])
        learner = build_student(plan, lessons, device, ALONE).eval()
        return Imitation(learner, lessons, plan.settings), learner.optimizer(1e-3)

    return make
