"""Train a CDSSM on pairs of a query and a document that answers it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np
import torch

from semtut.checks import check_count
from semtut.data.texts import Pair
from semtut.devices import has_bfloat16
from semtut.evaluation.baselines import ranking_report
from semtut.hashing.log import ClickLog
from semtut.hashing.words import Corpus
from semtut.jobs.output import claim_output
from semtut.jobs.result import Result, describe_run
from semtut.models.cdssm import CDSSM
from semtut.reading.inputs import read_pairs
from semtut.reading.source import Source
from semtut.seeding import seeded
from semtut.storage import StrPath
from semtut.team import join_team
from semtut.training.budget import Budget, steps_per_epoch
from semtut.training.clicks import ClickObjective
from semtut.training.initial import new_model
from semtut.training.loop import train
from semtut.training.optimizer import RowAdagrad
from semtut.training.recipe import PRESETS, Recipe

MIN_QUERIES = 10


def train_cdssm(
    pairs: Iterable[Any] | StrPath | Source,
    out: StrPath | None = None,
    *,
    preset: str = "default",
    epochs: int | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    holdout: int | None = None,
    seed: int = 0,
    device: str | torch.device | None = None,
    mixed_precision: bool | None = None,
    overwrite: bool = False,
    progress: bool = True,
    on_epoch: Callable[[int, CDSSM], None] | None = None,
    **settings: Any,
) -> Result[CDSSM]:
    """Train a CDSSM from raw strings, and report on held-out queries beside the baselines.

    Training ends at whichever of ``epochs``, ``steps`` and ``minutes`` comes first; with none
    given, after five epochs or 100 steps, whichever is more. A document that any pair joins to a
    query, or that has the same words as such a document, is never used as that query's negative.
    Under ``torchrun`` or ``accelerate launch``, make the same call in every process, and they share
    each batch.

    Args:
        pairs: a list, frame, data set, file, folder or :class:`Source` of (query, document) rows.
            Strings after those two, or one list of strings, are that query's hard negatives. A row
            with a blank query or document is skipped, and counted.
        out: a folder for the model, its report and its card. With one, an interrupted call resumes
            when it is repeated.
        preset: ``"default"``, the best that we measured, or ``"paper"``.
        epochs: passes over the training pairs.
        steps: updates of the weights.
        minutes: training time, apart from hashing the texts and making the report.
        holdout: how many distinct queries to keep out of training, with all their pairs; by
            default a tenth of them, up to 1,000. With 0 the report has no scores.
        seed: fixes the held-out queries, the starting weights and the batches.
        device: by default a GPU if there is one.
        mixed_precision: whether the semantic layer multiplies in bfloat16; by default on a GPU
            that can. Weights and cosines are float32 either way.
        overwrite: whether to replace a semtut model that is already in ``out``.
        progress: whether to show a progress bar.
        on_epoch: called with each finished epoch's number and the model, to score or save it;
            of several processes, only in the first.
        settings: changes to the preset: any field of :class:`Recipe` or :class:`Architecture`.

    >>> from semtut.data import wordnet
    >>> result = train_cdssm(wordnet.pairs()[:300], width=64, epochs=1, progress=False)
    >>> list(result.report.columns)
    ['model', 'model + BM25', 'BM25', 'TF-IDF', 'chance']
    """
    if preset not in PRESETS:
        raise ValueError(f"Unknown preset {preset!r}: choose from {list(PRESETS)}.")
    recipe = PRESETS[preset].changed(**settings)
    budget = Budget(epochs, steps, minutes)
    check_count("seed", seed, least=0)
    team, device = join_team(device)
    with claim_output(out, overwrite, team) as output:
        usable, account = read_pairs(pairs)
        held, kept = _split(usable, holdout, seed)
        per_epoch = steps_per_epoch(len(kept), recipe.batch_size)
        budget = budget.or_default(recipe.epochs, recipe.least_steps, per_epoch)
        objective = click_objective(kept, recipe, seed).to(device)
        model, objective.team = objective.model, team
        if mixed_precision is None:
            mixed_precision = device.type != "cpu" and has_bfloat16(device)
        run = repr((recipe, budget, seed, mixed_precision))
        identity = chain([run, objective.log.hard_negatives.offsets], chain.from_iterable(kept))
        checkpoints = output.checkpoints(identity)

        def after_epoch(epoch: int) -> None:
            if on_epoch is not None:
                on_epoch(epoch, model)

        with output.rescuing(checkpoints, model, model.write):
            history = train(
                objective,
                RowAdagrad(model.parameters(), recipe.learning_rate),
                budget,
                batch_size=recipe.batch_size,
                seed=seed,
                mixed_precision=mixed_precision,
                progress=progress,
                on_epoch=after_epoch if on_epoch else None,
                checkpoint=checkpoints[0],
            )
        model.round_tables()

        report = ranking_report(model, held)
        report.notes += [describe_run(history, f"{len(kept):,} pairs"), *account.notes()]
        result = Result(model, report, history, f"A CDSSM trained on pairs: {recipe}")
        output.save(result, model.write)
    return result


def click_objective(pairs: Sequence[Pair], recipe: Recipe, seed: int) -> ClickObjective:
    """Learn a vocabulary from ``pairs``, and set a new model up to train on them."""
    log = ClickLog.of(pairs)
    if len(log.distinct_documents()) < 2:
        raise ValueError("Every pair has the same document, so there is no negative to learn from.")
    with seeded(seed):
        model, texts = new_model(
            log.corpus, recipe.architecture, idf=recipe.idf, gamma=recipe.gamma
        )
    model.log_gamma.requires_grad_(recipe.learn_gamma)
    return ClickObjective(model, log, texts, recipe.negatives, recipe.typos)


def _split(pairs: list[Pair], holdout: int | None, seed: int) -> tuple[list[Pair], list[Pair]]:
    """Hold out whole queries. Two that differ only in case, accents or punctuation are one."""
    queries = Corpus.of(pair[0] for pair in pairs).first_copies()
    distinct = np.unique(queries)
    if holdout is None:
        if len(distinct) < MIN_QUERIES:
            raise ValueError(
                f"Holding queries out needs at least {MIN_QUERIES} distinct ones; got "
                f"{len(distinct)}. Pass holdout=0 to train on them all without a report."
            )
        holdout = min(max(len(distinct) // 10, 2), 1000)
    check_count("holdout", holdout, least=0)
    if holdout > len(distinct) - 2:
        raise ValueError(
            f"Training needs two distinct queries; there are {len(distinct):,}, and holdout "
            f"is {holdout:,}."
        )
    is_held = np.isin(queries, np.random.default_rng(seed).permutation(distinct)[:holdout])
    return list(compress(pairs, is_held)), list(compress(pairs, ~is_held))
