"""Recompute notebooks in place, each in a fresh kernel. One that fails is left as it was."""

import base64
import sys
from pathlib import Path
from time import perf_counter

import nbformat
from nbclient import NotebookClient


def execute(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": path.parent}},
    ).execute()
    nbformat.write(notebook, path)
    if path.stem == "index":  # the README shows its first figure
        picture = notebook.cells[1].outputs[0].data["image/png"]
        path.with_name("front.png").write_bytes(base64.b64decode(picture))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        start = perf_counter()
        execute(Path(name))
        print(f"{name}: {perf_counter() - start:.0f} s", flush=True)
