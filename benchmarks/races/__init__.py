"""Time what users call, each beside a peer or a floor. ``wide`` and ``gpu`` choose the races."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from benchmarks.measuring import seconds

Calls = dict[str, Callable[[], Any]]


class Race(NamedTuple):
    """semtut's way of doing each of some tasks, and the rivals that do the same work."""

    tasks: Calls
    rivals: Calls


def run_races(races: Iterable[Race], rounds: int) -> dict[str, Any]:
    rows = {}
    for race in races:
        times = seconds(race.tasks | race.rivals, rounds)
        for task in race.tasks:
            rows[task] = {"semtut": times[task]} | {name: times[name] for name in race.rivals}
            print(
                f"  {task}:", ", ".join(f"{k} {v:.3g} s" for k, v in rows[task].items()), flush=True
            )
    return rows
