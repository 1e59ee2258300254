"""A folder of text files, or of documents, queries and judgements as BEIR and TREC lay them out."""

import json
from dataclasses import replace
from pathlib import Path

from semtut import limits
from semtut.data.tasks import RetrievalTask
from semtut.reading.columns import describe, document_roles, judgement_roles, named
from semtut.reading.files import read_text
from semtut.reading.records import Records, read_table
from semtut.reading.source import ReadStatistics, Source
from semtut.reading.tables import Table, table_of_rows

_CORPUS_FILES = ["corpus.*", "collection.*", "documents.*"]
_TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz")
_TEXT_SUFFIXES = (".txt", ".md", ".markdown", ".rst")


def read_folder_documents(folder: Path, source: Source, stats: ReadStatistics) -> Records:
    """The rows of the folder's corpus file or, if it has none, a row for each of its text files."""
    corpora = [path for pattern in _CORPUS_FILES for path in folder.glob(pattern)]
    has_judgements = any(folder.glob("*qrels*"))
    if corpora and (has_judgements or any(path.suffix in _TABLE_SUFFIXES for path in corpora)):
        return _read_texts_with_ids(_find_file(folder, _CORPUS_FILES), source, stats)

    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    text_names = [name for name in names if name.suffix.lower() in _TEXT_SUFFIXES]
    if not text_names:
        raise FileNotFoundError(f"{folder} has no corpus.* file, and no .txt or .md files.")
    size = sum((folder / name).stat().st_size for name in text_names)
    limits.check_limit(f"The size of {folder} in bytes", size, limits.FILE_BYTES)
    rows = [
        (n.as_posix(), read_text(folder / n, source.encoding, stats).strip()) for n in text_names
    ]
    stats.read += len(names)
    stats.skip("files of other kinds", len(names) - len(text_names))
    stats.remarks.append("Took each text file as one document, with its path as its id.")
    return Records(table_of_rows(rows, width=2), {"id": [0], "text": [1]}, source, stats)


def read_folder_task(
    folder: Path, source: Source, split: str, stats: ReadStatistics
) -> RetrievalTask:
    """The task that trec_eval and BEIR would score. ``source.columns`` is for the judgements."""
    split = source.split or split
    patterns = [f"qrels/{split}.*", f"qrels.{split}*", f"{split}.qrels*", "qrels", "qrels.???"]
    try:
        qrels_file = _find_file(folder, [*patterns, "qrels.t??.gz", "qrels.json*"])
    except FileNotFoundError as error:
        others = sorted(path.name for path in [*folder.glob("qrels/*"), *folder.glob("*qrels.*")])
        raise FileNotFoundError(
            f"{error} Its judgements are {others}; choose with --split."
        ) from None
    queries_file = _find_file(folder, [f"queries.{split}.*", "queries.*", "topics.*"])
    by_name = replace(source, columns=None)
    documents = _texts_by_id(_find_file(folder, _CORPUS_FILES), by_name, stats)
    queries = _texts_by_id(queries_file, by_name, stats)
    records = _read_judgements(qrels_file, replace(source, split=split), stats)
    if named(records.table, "split"):
        records.keep_split(must_choose=True)
    stats.remarks.append(
        f"{qrels_file.relative_to(folder).as_posix()}: {describe(records.table, records.roles)}"
    )

    qrels = _as_qrels(records, queries)
    ignore = _share_their_ids(queries, documents, qrels, stats)
    return RetrievalTask(queries, documents, qrels, trec_rules=True, ignore_identical_ids=ignore)


def _as_qrels(records: Records, queries: dict[str, str]) -> dict[str, dict[str, int]]:
    stats = records.stats
    path = records.source.path
    qrels: dict[str, dict[str, int]] = {}
    usable = 0
    ids = zip(records.texts("query id"), records.texts("document id"), strict=True)
    for (query, document), grade in zip(ids, records.scores(), strict=True):
        if not query and not document:
            continue
        usable += 1
        if grade is None or grade != int(grade):
            raise ValueError(f"{path} gives query {query!r} the grade {grade}, not a whole number.")
        if query not in queries:
            stats.skip("judging a query that is not there")
        else:
            grades = qrels.setdefault(query, {})
            if grades.get(document, grade) != grade:
                stats.skip("overruled by a later grade for the same pair, as in BEIR")
            grades[document] = int(grade)
    records.skip_blank("blank", usable)
    if not qrels:
        raise ValueError(
            f"No query's id in {path} is among the queries. If its columns "
            "were mistaken, list those of the two ids and the grade with --columns."
        )
    return qrels


def _share_their_ids(
    queries: dict[str, str],
    documents: dict[str, str],
    qrels: dict[str, dict[str, int]],
    stats: ReadStatistics,
) -> bool:
    """Whether a document with a query's id is that query, and the ids do not merely overlap."""
    shared = [query for query in qrels if query in documents]
    if not shared:
        return False
    are_answers = any(qrels[query].get(query, 0) > 0 for query in shared)
    are_numbers = all(query.isdecimal() for query in shared)
    copies = sum(documents[query].endswith(queries[query]) for query in shared)
    if are_answers or (are_numbers and 2 * copies <= len(shared)):
        stats.remarks.append(f"{len(shared):,} queries share an id with a document only by chance.")
        return False
    stats.remarks.append(f"{len(shared):,} queries are documents too, and may not find themselves.")
    return True


def _find_file(folder: Path, patterns: list[str]) -> Path:
    for pattern in patterns:
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
        if len(found) > 1:
            raise ValueError(
                f"{folder} has several files like {pattern}: {[p.name for p in found]}."
            )
        if found:
            return found[0]
    raise FileNotFoundError(f"{folder} has no file like {' or '.join(patterns[:3])}.")


def _read_texts_with_ids(path: Path, source: Source, stats: ReadStatistics) -> Records:
    source = replace(source, data=path, split=None)
    table = read_table(source, stats)
    roles = document_roles(table, source, needs_id=True)
    stats.remarks.append(f"{path.name}: {describe(table, roles)}")
    return Records(table, roles, source, stats)


def _texts_by_id(path: Path, source: Source, stats: ReadStatistics) -> dict[str, str]:
    records = _read_texts_with_ids(path, source, stats)
    by_id: dict[str, str] = {}
    for name, text in zip(records.texts("id"), records.texts("title", "text"), strict=True):
        if not name and not text:
            continue
        if by_id.setdefault(name, text) != text:
            raise ValueError(f"{path} gives the id {name!r} to two different texts.")
    records.skip_blank("blank or repeated", len(by_id))
    return by_id


def _read_judgements(path: Path, source: Source, stats: ReadStatistics) -> Records:
    source = replace(source, data=path, delimiter=None)
    table = _read_graded_json(path, source, stats) if ".json" in path.suffixes else None
    if table is None:
        table = read_table(source, stats)
    if table.is_text and table.names is None and table.width < 3:  # TREC's, parted by spaces
        columns = [table.column(at) for at in range(table.width)]
        rows = [" ".join(cells).split() for cells in zip(*columns, strict=True)]
        table = table_of_rows(rows, max(map(len, rows)))
    return Records(table, judgement_roles(table, source), source, stats)


def _read_graded_json(path: Path, source: Source, stats: ReadStatistics) -> Table | None:
    """Judgements in pytrec_eval's form, ``{query: {document: grade}}``, if the file has it."""
    try:
        qrels = json.loads(read_text(path, source.encoding, stats))
        rows = [(query, *judged) for query, grades in qrels.items() for judged in grades.items()]
    except (ValueError, AttributeError, RecursionError):
        return None
    stats.read += len(rows)
    return table_of_rows(rows, width=3, names=["query id", "document id", "grade"])
