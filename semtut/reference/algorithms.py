"""The plain twin of each fast path that is not itself an equation of either paper."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

import regex
from torch import Tensor


def count_smaller(ranks: list[int], ends: list[int], limits: list[int]) -> list[int]:
    """For each question ``i``, count the entries of ``ranks[:ends[i]]`` below ``limits[i]``.

    Each pass halves the blocks by one binary digit, and all the questions share it.

    >>> count_smaller([2, 0, 3, 1], ends=[3, 4], limits=[3, 1])
    [2, 1]
    """
    counts = [0] * len(ends)
    ends = list(ends)
    for bit in reversed(range(len(ranks).bit_length())):
        # A block holds the ranks that agree in all the digits above this one.
        is_lower = defaultdict(list)
        for rank in ranks:
            is_lower[rank >> (bit + 1)].append((rank >> bit) & 1 == 0)
        totals = {}
        for block, flags in is_lower.items():
            totals[block] = [0, *accumulate(flags)]

        for i, limit in enumerate(limits):
            z = totals.get(limit >> (bit + 1), [0])[ends[i]]
            if (limit >> bit) & 1:  # upper, so every lower rank counts
                counts[i] += z
                ends[i] -= z
            else:
                ends[i] = z
    return counts


def hinge_counts(student: Tensor, teacher: Tensor, margin: float) -> tuple[Tensor, Tensor]:
    """How many active terms hold each pair as the low one, and as the high, from a P by P table.

    >>> import torch
    >>> hinge_counts(torch.tensor([0.5, 0.1]), torch.tensor([0.2, 0.4]), margin=0.0)
    (tensor([1, 0]), tensor([0, 1]))
    """
    is_ordered = teacher[:, None] < teacher[None, :]  # [low, high]
    is_too_close = student[None, :] < student[:, None] + margin
    is_active = is_ordered & is_too_close
    return is_active.sum(dim=1), is_active.sum(dim=0)


def split_words(text: str) -> list[str]:
    """A text's words, with every rule applied to every character.

    >>> split_words("Café, 北京")
    ['cafe', '北', '北京', '京']
    """
    folded = ""
    for character in unicodedata.normalize("NFKC", text):
        character = character.casefold()
        if regex.match(r"[\p{Latin}\p{Greek}]", character):
            character = unicodedata.normalize("NFD", character)  # which parts off the accents
        folded += character
    folded = folded.replace("\u200b", " ")
    folded = regex.sub(r"[\p{Cf}\p{Variation_Selector}\u0300-\u036f]", "", folded)

    words = []
    unspaced = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*"
    for run in regex.findall(r"[\p{L}\p{M}\p{N}]+", folded):
        for number, part in enumerate(regex.split(f"((?:{unspaced})+)", run)):
            if number % 2 == 1:  # a script without spaces gives each letter, and each two
                letters = list(part) if part.isalpha() else regex.findall(r"\X", part)
                for i, letter in enumerate(letters):
                    words.append(letter)
                    if i + 1 < len(letters):
                        words.append(letter + letters[i + 1])
            elif part:
                words.append(part)
    return words


def letter_ngrams(word: str, sizes: Sequence[int] = (3,), whole: bool = False) -> list[str]:
    """The runs of each size in ``#word#``; with ``whole``, also ``#word#`` if it is not one.

    >>> letter_ngrams("boy")
    ['#bo', 'boy', 'oy#']
    """
    marked = f"#{word}#"
    ngrams = []
    for size in sizes:
        for start in range(len(marked) - size + 1):
            ngrams.append(marked[start : start + size])
    if whole and len(marked) not in sizes:
        ngrams.append(marked)
    return ngrams


def number_words(texts: Sequence[str]) -> tuple[list[str], list[list[int]]]:
    """Each distinct word once, and each text as positions in that list, as in a ``Corpus``.

    >>> number_words(["to be or not to be", "be"])
    (['to', 'be', 'or', 'not'], [[0, 1, 2, 3, 0, 1], [1]])
    """
    ids: dict[str, int] = {}
    numbered = []
    for text in texts:
        words = split_words(text)
        for word in words:
            if word not in ids:
                ids[word] = len(ids)
        numbered.append([ids[word] for word in words])
    return list(ids), numbered


def repair(word: str, known: Sequence[str]) -> str:
    """The first known word that ``word`` could be a misspelling of, as a ``Speller`` finds it.

    >>> repair("hose", known=["house", "horse"])
    'house'
    """

    def forms(word: str) -> set[str]:
        """The word, and the word without each one of its inner letters."""
        return {word} | {word[:i] + word[i + 1 :] for i in range(1, len(word) - 1)}

    def can_repair(word: str) -> bool:
        return 4 <= len(word) <= 32 and word.isalpha()

    if word in known or not can_repair(word):
        return word
    candidates = [other for other in known if can_repair(other)]
    for other in candidates:  # a letter left out is the likeliest typo
        if word in forms(other):
            return other
    for other in candidates:
        if forms(word) & forms(other):
            return other
    return word


def allowed_negatives(
    query: str, documents: Sequence[str], clicks: Sequence[tuple[str, str]]
) -> list[str]:
    """The documents that may be a query's negatives: those that no click joins to it.

    >>> allowed_negatives("pet", ["a cat", "a dog", "a pit"], [("pet", "a cat"), ("Pet", "A dog")])
    ['a pit']
    """
    relevant = []
    for other_query, document in clicks:
        if split_words(other_query) == split_words(query):
            relevant.append(split_words(document))
    return [document for document in documents if split_words(document) not in relevant]


def row_adagrad_step(
    table: Tensor, totals: Tensor, gradient: Tensor, learning_rate: float
) -> tuple[Tensor, Tensor]:
    """The ``[V, K]`` table and its ``[V]`` running totals, after one step of row-wise Adagrad.

    >>> import torch
    >>> row_adagrad_step(torch.zeros(1, 2), torch.zeros(1), torch.tensor([[1.0, 7.0]]), 1.0)
    (tensor([[-0.2000, -1.4000]]), tensor([25.]))
    """
    totals = totals + gradient.square().mean(dim=1)
    step_sizes = learning_rate / (totals.sqrt() + 1e-10)
    return table - step_sizes[:, None] * gradient, totals


def top_k(scores: Sequence[float], k: int) -> list[int]:
    """The positions of the ``k`` greatest scores, greatest first.

    >>> top_k([0.1, 0.7, 0.4], k=2)
    [1, 2]
    """
    return sorted(range(len(scores)), key=lambda position: -scores[position])[:k]
