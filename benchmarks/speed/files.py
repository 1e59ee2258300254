"""Reading users' files, and saving and loading models."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from sentence_transformers import SentenceTransformer

import semtut
from benchmarks.speed import Comparison
from benchmarks.speed.encoding import as_model2vec
from benchmarks.speed.fixtures import Fixtures
from semtut.reading.inputs import read_documents, read_pairs


def reading(fixtures: Fixtures, count: int, kinds: list[str]) -> Iterator[Comparison]:
    """pandas is told each file's format and encoding, and must also end with Python strings."""
    texts = fixtures.many(count + 1)
    table = pd.DataFrame({"query": texts[:-1], "document": texts[1:]})
    formats = {
        "csv": (partial(table.to_csv, index=False), partial(pd.read_csv, keep_default_na=False)),
        "jsonl": (
            partial(table.to_json, orient="records", lines=True),
            partial(pd.read_json, lines=True),
        ),
        "parquet": (table.to_parquet, pd.read_parquet),
    }
    for kind in kinds:
        path = fixtures.scratch / f"rows.{kind}"
        task = f"read .{kind}: {count:,} rows"
        if kind == "txt":
            path.write_text("\n".join(texts[:count]), encoding="utf-8")
            yield Comparison(
                {task: partial(read_documents, path)}, {"floor: splitlines": partial(_lines, path)}
            )
            continue
        write, read = formats[kind]
        write(path)
        yield Comparison({task: partial(read_pairs, path)}, {"pandas": partial(_rows, read, path)})


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def _rows(read: "partial[pd.DataFrame]", path: Path) -> list[tuple[str, str]]:
    table = read(path)
    return list(zip(table["query"].tolist(), table["document"].tolist(), strict=True))


def saving(fixtures: Fixtures) -> Iterator[Comparison]:
    """The tower's file is twice the size of the static model's."""
    ours, theirs, small = (
        str(fixtures.scratch / name) for name in ("tower", "static", "model2vec")
    )
    static = fixtures.static()
    light = as_model2vec(static)
    yield Comparison(
        {"save a tower": partial(fixtures.tower.save, ours, overwrite=True)},
        {
            "sentence-transformers": partial(static.save, theirs, create_model_card=False),
            "model2vec": partial(light.save_pretrained, small),
        },
    )
    yield Comparison(
        {"load a tower, and encode a text": lambda: semtut.load(ours).encode("a dog")},
        {
            "sentence-transformers": lambda: SentenceTransformer(theirs).encode("a dog"),
            "model2vec": lambda: light.from_pretrained(small).encode("a dog"),
        },
    )
