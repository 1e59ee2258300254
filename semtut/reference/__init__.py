"""Slow, literal forms of every equation and fast path: what the tests hold the package to."""

from semtut.reference.algorithms import (
    allowed_negatives,
    count_smaller,
    hinge_counts,
    letter_ngrams,
    number_words,
    repair,
    row_adagrad_step,
    split_words,
    top_k,
)
from semtut.reference.cdssm_equations import (
    click_loss,
    convolution_matrix,
    tower,
    windows,
    word_counts,
)
from semtut.reference.jasper_equations import (
    cosine_loss,
    masked_triplet_loss,
    similarity_loss,
    triplet_loss,
)

__all__ = [
    "allowed_negatives",
    "click_loss",
    "convolution_matrix",
    "cosine_loss",
    "count_smaller",
    "hinge_counts",
    "letter_ngrams",
    "masked_triplet_loss",
    "number_words",
    "repair",
    "row_adagrad_step",
    "similarity_loss",
    "split_words",
    "top_k",
    "tower",
    "triplet_loss",
    "windows",
    "word_counts",
]
