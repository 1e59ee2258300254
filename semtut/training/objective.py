"""What a job hands to the training loop."""

from typing import Any

import numpy as np
from torch import nn

from semtut.team import ALONE, Team


class Objective(nn.Module):
    """A model with its training data. Calling it on a batch gives the loss's terms, by name."""

    team: Team = ALONE
    slow_batches = False  # whether one process builds batches more slowly than a GPU uses them

    def __len__(self) -> int:
        """The number of training examples."""
        raise NotImplementedError

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        """Build, on the host, this process's part of the batch that holds these examples."""
        raise NotImplementedError
