"""Run a command, print its result, and turn any error into one line."""

import json
import os
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import semtut
from semtut.checks import check_count
from semtut.cli.arguments import MINI_LM, build_parser
from semtut.reading.source import Source


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    command, as_json = _COMMANDS[options.pop("command")], options.pop("json", False)
    traceback, progress = options.pop("traceback", False), not options.pop("quiet", False)
    source = Source(**{f.name: options.pop(f.name) for f in fields(Source) if f.name in options})
    os.environ.setdefault(
        "HF_HUB_DISABLE_PROGRESS_BARS", str(int(not (progress and sys.stderr.isatty())))
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "The student|Read "
            )  # the report that follows says the same
            data, text = command(source, progress, **options)
        from semtut.team import Team  # only now, since it imports torch

        if Team.current().is_first:  # of several processes, one speaks for all
            print(json.dumps(data) if as_json else _printable(text))
    except KeyboardInterrupt:
        print("semtut: interrupted.", file=sys.stderr)
        return 130
    except Exception as error:
        if traceback:
            raise
        message = " ".join(str(error).split()) or type(error).__name__
        print(_printable(f"semtut: error: {message}"), file=sys.stderr)
        return 1
    return 0


def _distill(
    source: Source, progress: bool, teacher: Any = MINI_LM, **options: Any
) -> tuple[Any, str]:
    return _trained(semtut.distill(source, teacher, progress=progress, **options), options["out"])


def _train(source: Source, progress: bool, **options: Any) -> tuple[Any, str]:
    return _trained(semtut.train_cdssm(source, progress=progress, **options), options["out"])


def _trained(result: Any, out: str) -> tuple[Any, str]:
    return asdict(result.report) | {"out": out}, f"{result.report}\nSaved in {out}."


def _evaluate(source: Source, progress: bool, model: str, **options: Any) -> tuple[Any, str]:
    scores = semtut.evaluate(model, source, progress=progress, **options)
    report = semtut.Report(model, {"score": scores}, notes=scores.notes)
    return {"scores": scores, "notes": scores.notes}, str(report)


def _search(
    source: Source, progress: bool, model: str, query: str, k: int = 10, **options: Any
) -> tuple[Any, str]:
    from tabulate import tabulate

    check_count("k", k)
    index = semtut.Index(model, source, progress=progress, **options)
    hits = index.search(query, k)
    rows = [(hit.row + 1, f"{hit.score:.3f}", _shorten(hit.text)) for hit in hits]
    table = tabulate(
        rows, ["number", "score", "document"], disable_numparse=True, colalign=["right", "right"]
    )
    data = {"hits": [hit._asdict() for hit in hits], "notes": index.notes}
    return data, "\n".join([table, *index.notes])


def _shorten(text: str, width: int = 100) -> str:
    line = _printable(" ".join(text[: 4 * width].split()))
    return line if len(line) <= width else f"{line[: width - 3]}..."


def _printable(text: str) -> str:
    """Without control characters, which a terminal would obey, or any that it cannot show."""
    encoding = sys.stdout.encoding or "utf-8"
    return (
        re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
        .encode(encoding, "replace")
        .decode(encoding)
    )


_COMMANDS: dict[str, Any] = {
    "distill": _distill,
    "train": _train,
    "evaluate": _evaluate,
    "search": _search,
}
