"""Choose the documents that each query is compared with. A relevant one is never a negative."""

from typing import NamedTuple

import numpy as np

from semtut.hashing.log import ClickLog


class Lineup(NamedTuple):
    """A batch's distinct ``documents``, and the other three arguments of ``click_loss``."""

    documents: np.ndarray
    clicked: np.ndarray
    candidates: np.ndarray | None
    barred: np.ndarray


def line_up(
    log: ClickLog, rows: np.ndarray, negatives: int | None, rng: np.random.Generator
) -> Lineup:
    """Line up each pair's document, its hard negatives, and ``negatives`` random documents.

    The random ones come from the batch, which is itself a random sample and is encoded anyway.
    With ``negatives=None`` a query meets every document in the batch.
    """
    hard = log.hard_negatives.take(rows)
    documents, columns = np.unique(np.append(log.documents[rows], hard.values), return_inverse=True)
    clicked, each = columns[: len(rows)], np.arange(len(rows))[:, None]
    barred = log.are_relevant(log.queries[rows], documents)
    if negatives is None:
        barred[each[:, 0], clicked] = False
        return Lineup(documents, clicked, None, barred)

    hard.values[:] = columns[len(rows) :]
    own = np.sort(hard.padded(-1))
    spare = np.diff(own, prepend=-1) == 0  # padding and repeats
    own = np.where(spare, clicked[:, None], own)  # which are then barred, as the click is relevant
    own_barred = barred[each, own]
    barred[each, own] = True
    drawn = _draw(barred, negatives, rng)
    candidates = np.hstack([clicked[:, None], own, drawn])
    flags = np.hstack([np.zeros((len(rows), 1), bool), own_barred, barred[each, drawn]])
    return Lineup(documents, np.zeros_like(clicked), candidates, flags)


def _draw(barred: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """``count`` different columns for each row, barred only if the row has too few others."""
    rows, columns = barred.shape
    tries = np.arange(min(count + barred.sum(1).max(), columns))
    drawn = rng.permutation(columns)[(rng.integers(columns, size=(rows, 1)) + tries) % columns]
    allowed_first = np.take_along_axis(barred, drawn, 1).argsort(1, kind="stable")
    return np.take_along_axis(drawn, allowed_first[:, :count], 1)


def draw_negatives(
    log: ClickLog, row: int, documents: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Exactly ``count`` negatives for one pair, its own hard ones first, out of all ``documents``.

    This is for a graph with a fixed number of inputs, which cannot bar a candidate.
    """
    query, starts = log.queries[row], log.relevant.indptr
    relevant = set(log.relevant.indices[starts[query] : starts[query + 1]].tolist())
    hard = log.hard_negatives.values[slice(*log.hard_negatives.offsets[row : row + 2])]
    drawn = rng.choice(documents, min(count + len(relevant), len(documents)), replace=False)
    offered = dict.fromkeys([*rng.permutation(hard).tolist(), *drawn.tolist()])
    return [document for document in offered if document not in relevant][:count]
