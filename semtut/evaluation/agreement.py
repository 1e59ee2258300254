"""How closely a student's vectors follow a teacher's, on texts that it was not trained on."""

import numpy as np
import torch
from torch import Tensor

from semtut.losses.cosines import cosine_matrix, pair_cosines


def rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, taken as zero when either side is constant and so ranks nothing."""
    from scipy.stats import spearmanr  # slow to import, and retrieval does without it

    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(spearmanr(first, second).statistic)


def rank_agreement(student: Tensor, teacher: Tensor) -> float:
    """Spearman's correlation of the two models' cosines, over all pairs of texts.

    >>> vectors = torch.tensor([[1.0, 0.0], [3.0, 4.0], [0.0, 1.0]])
    >>> rank_agreement(vectors.flip(0), vectors)
    0.5
    """
    return rank_correlation(*(pair_cosines(v).numpy(force=True) for v in (student, teacher)))


def neighbour_recall(
    student: Tensor, teacher: Tensor, k: int = 10, index: Tensor | None = None
) -> float:
    """The share of each text's ``k`` nearest texts under the teacher that the student finds too.

    The student searches its own vectors, or else those in ``index``.

    >>> vectors = torch.tensor([[1.0, 0.0], [3.0, 4.0], [0.0, 1.0]])
    >>> round(neighbour_recall(vectors.flip(0), vectors, k=1), 2)
    0.67
    """
    found, wanted = (
        cosines.fill_diagonal_(-torch.inf).topk(k).indices.cpu()
        for cosines in (cosine_matrix(student, index), cosine_matrix(teacher))
    )
    return (found[:, :, None] == wanted[:, None, :]).any(2).float().mean().item()


def cosine_spread(vectors: Tensor) -> float:
    """The standard deviation of the cosines of all pairs. It is zero for a collapsed model.

    >>> cosine_spread(torch.ones(5, 4))
    0.0
    """
    return pair_cosines(vectors).std().item()
