"""Time what users call, each beside a peer or a floor."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from benchmarks.measuring import seconds

Calls = dict[str, Callable[[], Any]]


class Comparison(NamedTuple):
    """semtut's way of doing each of some tasks, and the peers that do the same work."""

    tasks: Calls
    peers: Calls


def run_comparisons(comparisons: Iterable[Comparison], rounds: int) -> dict[str, Any]:
    rows = {}
    for comparison in comparisons:
        times = seconds(comparison.tasks | comparison.peers, rounds)
        for task in comparison.tasks:
            rows[task] = {"semtut": times[task]} | {name: times[name] for name in comparison.peers}
            print(
                f"  {task}:", ", ".join(f"{k} {v:.3g} s" for k, v in rows[task].items()), flush=True
            )
    return rows
