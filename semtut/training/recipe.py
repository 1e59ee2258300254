"""Every setting of CDSSM training, and the two presets."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from semtut.checks import check_count, check_positive, check_training
from semtut.models.architecture import Architecture


@dataclass(frozen=True)
class Recipe:
    """An architecture, and how to train it on clicks.

    Args:
        architecture: the model's shape.
        negatives: J, how many random documents each query meets; ``None`` for the whole batch.
        gamma: the softmax's sharpness, or its starting value if it is learned.
        learn_gamma: whether to learn gamma.
        idf: whether each n-gram's starting vector is scaled by its rarity.
        typos: the chance that a query's word of five letters or more is misspelt in training.
        batch_size: the most pairs in a batch.
        learning_rate: the peak rate of row-wise Adagrad.
        epochs: how long to train when no limit is given.
        least_steps: with no limit and few pairs, epochs are added until there are this many steps.

    >>> Recipe().changed(negatives=50, window=5).architecture.window
    5
    """

    architecture: Architecture = field(default_factory=Architecture)
    negatives: int | None = 4
    gamma: float = 10.0
    learn_gamma: bool = False
    idf: bool = False
    typos: float = 0.0
    batch_size: int = 1024
    learning_rate: float = 0.01
    epochs: int = 5
    least_steps: int = 100

    def __post_init__(self) -> None:
        if self.negatives is not None:
            check_count("negatives", self.negatives)
        check_training(self.batch_size, (self.negatives or 1) + 1, self.learning_rate, self.typos)
        check_positive("gamma", self.gamma)
        check_count("least_steps", self.least_steps)

    def changed(self, **settings: Any) -> "Recipe":
        """This recipe with some of its settings, or its architecture's, replaced."""
        shape_names = [one.name for one in fields(Architecture)]
        names = [one.name for one in fields(self)] + shape_names
        if unknown := set(settings) - set(names):
            raise TypeError(f"Unknown setting {sorted(unknown)}: choose from {names}.")
        shape = {name: settings.pop(name) for name in shape_names if name in settings}
        recipe = replace(self, **settings)
        return replace(recipe, architecture=replace(recipe.architecture, **shape))


PRESETS = {
    "paper": Recipe(),
    "default": Recipe(
        Architecture(
            ngram_sizes=(3, 4, 5),
            whole_words=True,
            vocabulary_size=200_000,
            window=1,
            width=512,
            tanh=False,
            pooling="mean",
            semantic_width=None,
            shared=True,
        ),
        negatives=None,
        gamma=15.0,
        idf=True,
        typos=0.3,
        batch_size=2048,
        learning_rate=0.05,
    ),
}
