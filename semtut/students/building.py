"""Build the chosen student: learn its vocabulary, cut its layers, give it a projection."""

import copy
from dataclasses import replace
from functools import partial

import torch
from sentence_transformers import SentenceTransformer

from semtut.hashing.batches import HashedCorpus
from semtut.hashing.words import Corpus
from semtut.losses.cosines import unit
from semtut.losses.jasper import cosine_loss
from semtut.models.architecture import Architecture
from semtut.models.cdssm import CDSSM
from semtut.students.axes import closest_rotation, principal_axes
from semtut.students.base import Student
from semtut.students.layers import choose_layers, keep_layers
from semtut.students.lessons import Lessons
from semtut.students.plan import Plan
from semtut.students.tower import TowerStudent
from semtut.students.transformer import TransformerStudent
from semtut.team import Team
from semtut.training.initial import new_model

_TEXTS_TO_CHOOSE_LAYERS, _TEXTS_TO_FIT_PROJECTION, _TEXTS_TO_FIT_AXES = 128, 2048, 16_384
_NEW_TABLE_SCALE = 0.2  # little ever overwrites a rare n-gram's random start, so keep that small


def build_student(plan: Plan, lessons: Lessons, device: torch.device, team: Team) -> Student:
    if plan.copies_coordinates and not plan.shares_space:
        targets = lessons.sample(_TEXTS_TO_FIT_AXES)[1]
        lessons.axes = team.from_first(partial(principal_axes, targets))
    model, notes = plan.choice.start, []
    if not isinstance(model, SentenceTransformer):
        return _tower(model, lessons.texts, plan).to(device)

    if plan.choice.layers:
        kept = team.from_first(partial(_best_layers, model, plan.choice.layers, lessons))
        model = copy.deepcopy(keep_layers(model, kept)).float().requires_grad_().to(device)
        notes.append(f"Kept the teacher's layers {kept}, counting from 0.")
    student = TransformerStudent(model, lessons.texts, plan.settings.mini_batch_size)
    student.notes += notes
    if plan.stages or plan.heads or plan.width != plan.choice.width:
        # The projection starts as a rotation, so that the student loses nothing that it need not.
        texts, targets = lessons.sample(_TEXTS_TO_FIT_PROJECTION)
        vectors = _vectors(model, texts)
        if plan.copies_coordinates:
            student.project(closest_rotation(vectors, targets[:, : plan.width]))
        else:
            student.project(principal_axes(vectors)[:, : plan.width])
    return student


def _tower(start: CDSSM | Architecture, texts: list[str], plan: Plan) -> TowerStudent:
    corpus = Corpus.of(texts)
    if isinstance(start, CDSSM):
        return TowerStudent(start, HashedCorpus(corpus, start.hasher), plan.settings.typos)
    if start.output_width != plan.width:
        start = replace(start, projection_width=plan.width)
    model, hashed = new_model(corpus, start)
    model.tower("document").table.data *= _NEW_TABLE_SCALE
    return TowerStudent(model, hashed, plan.settings.typos)


def _best_layers(teacher: SentenceTransformer, count: int, lessons: Lessons) -> list[int]:
    texts = lessons.texts[:_TEXTS_TO_CHOOSE_LAYERS]
    whole = _vectors(teacher, texts)
    return choose_layers(
        teacher, count, lambda cut: -cosine_loss(_vectors(cut, texts), whole).item()
    )


def _vectors(model: SentenceTransformer, texts: list[str]) -> torch.Tensor:
    return unit(torch.from_numpy(model.encode(texts, show_progress_bar=False)))
