"""Train a student to imitate one or several teachers."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from semtut.checks import check_count
from semtut.devices import has_bfloat16
from semtut.evaluation.imitation import Examiner
from semtut.jobs.output import claim_output
from semtut.jobs.result import Result, describe_run
from semtut.models.architecture import Architecture
from semtut.models.cdssm import CDSSM
from semtut.reading.inputs import read_texts
from semtut.reading.source import Account, Source
from semtut.seeding import seeded
from semtut.storage import StrPath
from semtut.students.building import build_student
from semtut.students.imitation import imitate
from semtut.students.lessons import Lessons
from semtut.students.plan import make_plan
from semtut.teachers.panel import Panel, Teacher
from semtut.team import join_team
from semtut.training.budget import Budget

MIN_TEXTS, MIN_HOLDOUT, MAX_HOLDOUT = 10, 4, 5000


def distill(
    texts: Iterable[Any] | StrPath | Source,
    teacher: Teacher | Sequence[Teacher],
    student: StrPath | SentenceTransformer | CDSSM | Architecture = "ngram",
    out: StrPath | None = None,
    *,
    epochs: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    losses: Mapping[str, float] | None = None,
    margin: float | None = None,
    batch_size: int | None = None,
    mini_batch_size: int | None = None,
    learning_rate: float | None = None,
    width: int | None = None,
    heads: Sequence[int] = (),
    stages: bool = False,
    typos: float | None = None,
    teacher_words: bool | None = None,
    teacher_prompt: str | Sequence[str | None] | None = None,
    holdout: int | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    mixed_precision: bool | None = None,
    cache: StrPath | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Result[Any]:
    """Train a student to imitate ``teacher`` on plain texts, and report on held-out ones.

    Training ends at whichever of ``epochs``, ``steps`` and ``minutes`` comes first. Settings left
    as ``None`` take defaults that suit the kind of student. If the student gets worse or
    collapses, the report says so and a warning is raised. Under ``torchrun`` or ``accelerate
    launch``, make the same call in every process, and they share the teacher's work and each batch.

    Args:
        texts: a list, frame, data set, file or :class:`Source` with at least 10 distinct texts.
            Blank and repeated ones are skipped, and counted.
        teacher: a hub name, a folder or a ``SentenceTransformer``, which runs once (see
            :func:`teacher_store`); or ready-made vectors with one row for each of ``texts``, as an
            array or a ``.npy`` file; or a list of any of those.
        student: ``"ngram"``; ``"cdssm"``, the paper's tower; an :class:`Architecture` for a new
            tower; ``"layers:N"``, the first teacher cut to its best N layers; or a model, its
            name or its folder. A model that you pass in is copied, and left unchanged.
        out: a folder for the model, its report and its card. With one, an interrupted call resumes
            when it is repeated. Plain sentence-transformers opens any student but a tower.
        epochs: passes over the training texts.
        steps: updates of the weights.
        minutes: training time, apart from the teacher's encoding, the set-up and the report.
        losses: a weight for each of ``"cosine"``, ``"similarity"`` and ``"triplet"`` to use. The
            cosine loss trains the student into the teacher's space, through a projection if their
            widths differ.
        margin: the triplet loss's margin.
        batch_size: the most texts in a batch, in all the processes together.
        mini_batch_size: the most texts that a transformer holds in memory at once; 128 by default.
            A larger batch is encoded in parts, twice, and gets the same gradients.
        learning_rate: the peak rate, of row-wise Adagrad for a tower and of AdamW otherwise.
        width: the width of the student's vectors, to make them shorter than they would be.
        heads: widths of short vectors to train as well, chosen with ``encode(truncate_dim=...)``.
            With ``heads`` or ``width`` the student has axes of its own, and cannot search an
            index of the teacher's vectors.
        stages: whether to train a transformer in the paper's three stages, each for a third of the
            budget: a projection, then the last three layers too, then everything and the heads.
            The default losses are then the paper's.
        typos: for a tower, the chance that a word of five letters or more is misspelt in training.
        teacher_words: whether to train also on up to 30,000 short texts that are made up from the
            words of the teacher's tokenizer, and that the teacher must encode too; by default,
            for a new tower with fewer than 50,000 texts whose teachers are all models.
        teacher_prompt: text that a teacher, and not the student, sees before each input; or a
            list with one for each teacher.
        holdout: how many texts to keep out of training for the report, from 4 to 5,000; by
            default a fifth of them, up to 500.
        seed: fixes the held-out texts, the starting weights and the batches.
        device: by default a GPU if there is one.
        mixed_precision: whether to multiply in bfloat16; by default wherever the hardware has it.
            Weights and cosines are float32 either way.
        cache: where the teacher's vectors are kept.
        overwrite: whether to replace a semtut model that is already in ``out``.
        progress: whether to show progress bars.

    >>> from semtut.data import wordnet
    >>> texts = wordnet.sentences(100)
    >>> vectors = np.array([[1, text.count("a"), text.count("e")] for text in texts])
    >>> distill(texts, teacher=vectors, progress=False).model.encode("a new text").shape
    (3,)
    """
    budget = Budget(epochs, steps, minutes)
    check_count("seed", seed, least=0)
    team, device = join_team(device)
    with claim_output(out, overwrite, team) as output:
        given, account = read_texts(texts)
        rows = distinct_rows(given, account)
        held, kept = split_rows(len(rows), holdout, seed)
        stores: dict[str, Any] = {"cache": cache, "progress": progress, "sharded": team.size > 1}
        panel = Panel(teacher, teacher_prompt, len(given), device, **stores)
        panel.check_rows(rows)
        changes: dict[str, Any] = {"losses": losses, "margin": margin, "typos": typos}
        changes |= {"batch_size": batch_size, "learning_rate": learning_rate}
        changes |= {"mini_batch_size": mini_batch_size}
        plan = make_plan(student, panel, device, changes, width, heads, stages)
        words = plan.extra_words(panel, len(kept), teacher_words)

        lessons = Lessons(panel, [given[i] for i in rows], rows, held, kept, words)
        start = plan.starting_point() if output.work else ""  # it reads every weight
        with seeded(seed):
            learner = build_student(plan, lessons, device, team)
        examiner = Examiner(lessons.held_out, lessons.held_out_targets, plan.shares_space)
        examiner.examine_teachers(panel.models, lessons.teacher_speed)
        description = f"A student of the {plan.choice.kind!r} kind, distilled from {panel.names}."
        del panel  # a teacher that we loaded gives its memory back before training

        examiner.examine("before", learner.model)
        mixed = has_bfloat16(device) if mixed_precision is None else mixed_precision
        run = repr((plan, learner.notes, budget, seed, mixed))
        checkpoints = output.checkpoints(chain([run], lessons.contents()), start, len(plan.rates))
        with output.rescuing(checkpoints, learner, learner.write):
            history = imitate(
                learner,
                lessons,
                plan,
                budget,
                checkpoints,
                seed=seed,
                team=team,
                mixed_precision=mixed,
                progress=progress,
            )
        examiner.examine("after", learner.model, plan.heads)

        report = examiner.report()
        report.notes += [describe_run(history, lessons.summary), *learner.notes, *account.notes()]
        result = Result(learner.model, report, history, description)
        output.save(result, learner.write)
    return result


def distinct_rows(texts: list[str], account: Account) -> np.ndarray:
    """The first row of each text that is not blank."""
    first: dict[str, int] = {}
    for row, text in enumerate(texts):
        if not text.strip():
            account.skip("blank")
        elif first.setdefault(text, row) != row:
            account.skip("repeated")
    return np.fromiter(first.values(), int)


def split_rows(count: int, holdout: int | None, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to hold out, and the rows to train on, shuffled."""
    if count < MIN_TEXTS:
        raise ValueError(f"Distilling needs at least {MIN_TEXTS} distinct texts; got {count}.")
    if holdout is None:
        holdout = min(max(count // 5, MIN_HOLDOUT), 500)
    check_count("holdout", holdout, least=MIN_HOLDOUT)
    if holdout > (most := min(count - 3, MAX_HOLDOUT)):
        raise ValueError(f"With {count:,} distinct texts, holdout can be at most {most:,}.")
    rows = np.random.default_rng(seed).permutation(count)
    return rows[:holdout], rows[holdout:]
