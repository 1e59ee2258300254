"""Installs made by pip, used away from the checkout."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "--quiet"], check=True)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_has_its_corpus_types_and_command(way):
    if way == "wheel":
        pip("wheel", ROOT, "--wheel-dir", "dist")
    elif not (ROOT / ".git").exists():
        pytest.skip("not a git clone")
    source = next(Path("dist").glob("*.whl")) if way == "wheel" else f"git+{ROOT.as_uri()}"
    pip("install", source, "--target", "site")

    for name in ("py.typed", "__init__.pyi", "data/WORDNET-LICENSE"):
        assert Path("site/semtut", name).exists()
    assert "The semtut authors" in next(Path("site").glob("*/licenses/LICENSE")).read_text()
    options = {"env": os.environ | {"PYTHONPATH": "site"}, "text": True}
    where = subprocess.check_output(
        [sys.executable, "-c", "import semtut; print(semtut)"], **options
    )
    assert str(Path("site").resolve()) in where
    assert "MRR" in subprocess.check_output(
        ["site/bin/semtut", "evaluate", "bm25", "wordnet:dev"], **options
    )


def test_the_core_install_leaves_out_the_books_tools():
    core = " ".join(r for r in importlib.metadata.requires("semtut") if "extra ==" not in r)
    assert "torch" in core and not any(
        tool in core for tool in ("jupyter", "sphinx", "keras", "onnx")
    )
