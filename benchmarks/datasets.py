"""The public benchmark data: where to get it, and how to read it from the user's folder."""

import csv
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from semtut.data import wordnet
from semtut.data.tasks import RetrievalTask


class DataSet(NamedTuple):
    files: list[str]
    source: str


DATA_SETS = {
    "stsb": DataSet(
        [f"stsb/stsb-{part}.csv" for part in ("en-dev", "en-test", "zh-dev")],
        "Copy them from the data folder of <https://github.com/PhilipMay/stsb-multi-mt>.",
    ),
    "wikiqa": DataSet(
        [f"wikiqa/WikiQA-{split}.tsv.gz" for split in ("train", "dev", "test")],
        "Gzip the three TSV files of Microsoft Research's WikiQA Corpus, "
        "<https://www.microsoft.com/en-us/download/details.aspx?id=52419>.",
    ),
    "scifact": DataSet(
        [
            f"scifact/{name}"
            for name in ("corpus.jsonl", "queries.jsonl", "qrels/train.tsv", "qrels/test.tsv")
        ],
        "Unzip SciFact from the table of data sets at <https://github.com/beir-cellar/beir>.",
    ),
    "squad": DataSet(
        [f"pairs/squad-{split}.tsv.gz" for split in ("train", "dev")],
        "Pair each question of SQuAD 1.1 with the sentence that holds its answer, as in "
        "<https://github.com/xinyadu/nqg>, as unquoted TSV with the columns query and doc. Ours "
        "have 11,831 and 10,532 pairs, from different articles.",
    ),
    "medquad": DataSet(
        ["pairs/medquad.tsv.gz"],
        "Take each question of <https://github.com/abachaa/MedQuAD> and the first 50 words of its "
        "answer, as unquoted TSV with the columns query and doc. Ours has 16,348 pairs.",
    ),
    "pool": DataSet(
        ["sentence_pool.tsv.gz"],
        "Unquoted TSV with the column text. Our sample is not published, so yours will give "
        "slightly different scores. It has 53,226 sentences from "
        "<https://github.com/common-voice/common-voice>, 34,717 of WordNet's examples, 18,353 from "
        "SQuAD, and 29,956, 24,515 and 7,176 from wiki-split, query-wellformedness and "
        "natural-questions at <https://github.com/google-research-datasets>. Leave out any that "
        "is in an STS test set.",
    ),
}


def missing(folder: Path | None, names: Iterable[str]) -> list[str]:
    return [
        name
        for name in names
        if folder is None or not all((folder / file).is_file() for file in DATA_SETS[name].files)
    ]


def describe(names: Iterable[str] = DATA_SETS) -> str:
    wrap = textwrap.TextWrapper(88, "    ", "    ", break_long_words=False, break_on_hyphens=False)
    sets = (DATA_SETS[name] for name in names)
    return "\n".join("\n".join([*one.files, wrap.fill(one.source)]) for one in sets)


def unquoted_tsv(path: Path) -> pd.DataFrame:
    """These files hold bare quotation marks, which CSV quoting would swallow rows over."""
    return pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, dtype=str, keep_default_na=False)


def sentence_pool(folder: Path) -> list[str]:
    return unquoted_tsv(folder / "sentence_pool.tsv.gz")["text"].tolist()


def short_sentences(folder: Path, count: int) -> list[str]:
    """A fixed sample of the pool's distinct sentences of at most 100 characters."""
    short = [text for text in dict.fromkeys(sentence_pool(folder)) if len(text) <= 100]
    return [short[row] for row in np.random.default_rng(0).permutation(len(short))[:count]]


def stsb(folder: Path, split: str, language: str = "en") -> list[tuple[str, str, float]]:
    path = folder / f"stsb/stsb-{language}-{split}.csv"
    table = pd.read_csv(path, header=None, keep_default_na=False)
    return list(table.itertuples(index=False, name=None))


def pairs(folder: Path, name: str) -> list[tuple[str, str]]:
    table = unquoted_tsv(folder / f"pairs/{name}.tsv.gz")
    return list(zip(table["query"], table["doc"], strict=True))


def wikiqa(folder: Path, split: str) -> list[tuple[str, str, list[str]]]:
    """Each answer with its question and the question's other candidates."""
    rows = []
    table = unquoted_tsv(folder / f"wikiqa/WikiQA-{split}.tsv.gz")
    for _, group in table.groupby("QuestionID", sort=False):
        question = group["Question"].iloc[0]
        right = group["Label"] == "1"
        rows += [
            (question, a, group["Sentence"][~right].tolist()) for a in group["Sentence"][right]
        ]
    return rows


def scifact(folder: Path, split: str) -> RetrievalTask:
    corpus, queries = (
        pd.read_json(folder / f"scifact/{name}.jsonl", lines=True).set_index("_id")
        for name in ("corpus", "queries")
    )
    judged = pd.read_csv(folder / f"scifact/qrels/{split}.tsv", sep="\t").set_index("corpus-id")
    qrels = {query: rows["score"].to_dict() for query, rows in judged.groupby("query-id")}
    documents = (corpus["title"] + " " + corpus["text"]).to_dict()
    return RetrievalTask(queries["text"].to_dict(), documents, qrels)


def write_stand_ins(folder: Path) -> Path:
    """Every file of ``DATA_SETS`` in its own layout, filled with a little of the shipped corpus."""
    words, meanings = zip(*wordnet.pairs("dev")[:40], strict=True)
    ids = np.arange(len(words))
    layouts = {
        "stsb": {"first": words, "second": meanings, "score": ids % 6},
        "wikiqa": {
            "QuestionID": ids // 2,
            "Question": words,
            "Sentence": meanings,
            "Label": ids % 2,
        },
        "corpus": {"_id": ids, "title": "", "text": meanings},
        "queries": {"_id": ids, "text": words},
        "qrels/train": {"query-id": ids[:25], "corpus-id": ids[:25], "score": 1},
        "qrels/test": {"query-id": ids[20:], "corpus-id": ids[20:], "score": 1},
        "pairs": {"query": words, "doc": meanings},
        "pool": {"text": wordnet.sentences(200)},
    }
    for file in (file for one in DATA_SETS.values() for file in one.files):
        table = pd.DataFrame(next(layouts[kind] for kind in layouts if kind in file))
        (path := folder / file).parent.mkdir(exist_ok=True, parents=True)
        if path.suffix == ".jsonl":
            table.to_json(path, orient="records", lines=True)
        elif path.suffix == ".csv":
            table.to_csv(path, index=False, header=False)
        else:
            table.to_csv(path, sep="\t", index=False, quoting=csv.QUOTE_NONE, quotechar=None)
    return folder
