"""The settings that fix the architecture of a CDSSM-family model."""

from dataclasses import dataclass
from typing import Literal

from semtut import limits
from semtut.checks import check_count, use_plain_numbers


@dataclass(frozen=True)
class Architecture:
    """The layers and sizes of a model. The defaults here are the paper's.

    Args:
        ngram_sizes: the lengths of the letter n-grams that describe a word.
        whole_words: whether the whole word is a feature too.
        repair: whether an unknown word that is one typo away from a known word is read as that
            word. It needs ``whole_words``.
        vocabulary_size: the most features to keep; the most frequent are kept.
        window: how many words the convolution sees at once; an odd number.
        width: K, the number of convolution features.
        tanh: whether the convolution is followed by tanh.
        pooling: ``"max"`` or ``"mean"`` over a text's positions.
        semantic_width: L, the width of the semantic layer; ``None`` leaves that layer out.
        projection_width: the width of a last, linear layer, which a student may need in order
            to match its teacher; ``None`` leaves it out.
        bias: whether the first two layers have biases.
        shared: whether queries and documents go through one tower.

    >>> from semtut import Architecture
    >>> Architecture().window * Architecture().vocabulary_size
    90000
    """

    ngram_sizes: tuple[int, ...] = (3,)
    whole_words: bool = False
    repair: bool = False
    vocabulary_size: int = 30_000
    window: int = 3
    width: int = 300
    tanh: bool = True
    pooling: Literal["max", "mean"] = "max"
    semantic_width: int | None = 128
    bias: bool = False
    shared: bool = False
    projection_width: int | None = None

    def __post_init__(self) -> None:
        use_plain_numbers(self)
        if not self.ngram_sizes and not self.whole_words:
            raise ValueError("A word needs features: give ngram_sizes, or set whole_words.")
        if self.repair and not self.whole_words:
            raise ValueError("repair needs whole_words, to know which words are spelt right.")
        for size in self.ngram_sizes:
            check_count("Each of ngram_sizes", size)
        object.__setattr__(self, "ngram_sizes", tuple(map(int, self.ngram_sizes)))
        for name in ("vocabulary_size", "window", "width"):
            check_count(name, getattr(self, name))
        for name in ("semantic_width", "projection_width"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        size = self.vocabulary_size * self.window * self.width
        limits.check_limit("vocabulary_size * window * width", size, limits.TABLE_NUMBERS)
        if self.window % 2 == 0:
            raise ValueError(f"window must be odd, to centre on a word; got {self.window}.")
        if self.pooling not in ("max", "mean"):
            raise ValueError(f"pooling must be 'max' or 'mean'; got {self.pooling!r}.")

    @property
    def output_width(self) -> int:
        return self.projection_width or self.semantic_width or self.width
