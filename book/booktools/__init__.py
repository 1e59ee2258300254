"""What the notebooks share: one look for figures and tables, and the recorded results."""

import os

# The hub reads these when it is first imported.
os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1", HF_HUB_VERBOSITY="error")

from .cells import playground, shell, source
from .drawing import BLUE, GREEN, GREY, ORANGE, RED, flow, heatmap, plt, setup
from .tables import recorded, speed_table, table, with_spread

__all__ = [
    "BLUE",
    "GREEN",
    "GREY",
    "ORANGE",
    "RED",
    "flow",
    "heatmap",
    "playground",
    "plt",
    "recorded",
    "setup",
    "shell",
    "source",
    "speed_table",
    "table",
    "with_spread",
]
