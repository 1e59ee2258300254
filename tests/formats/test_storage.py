import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import semtut
from semtut.data import wordnet
from semtut.formats.manifest import list_files, write_manifest
from semtut.formats.storage import check_output, model_folder, saving_model

PAIRS = wordnet.pairs("dev")[:60]
RELEASED = Path(__file__).parents[1] / "released"


def save(text, overwrite=False, fail=False):
    with saving_model("models/out", overwrite) as folder:
        write_manifest(folder, "transformer")
        for name in ("vocabulary", "weights"):
            (folder / name).write_text(text)
        if fail:
            raise OSError("disk full")


def train(out, pairs=PAIRS, **options):
    return semtut.train_cdssm(pairs, out, **{"width": 8, "steps": 2, "progress": False} | options)


def must_not_train(epoch, model):
    pytest.fail("it trained before it refused")


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in list_files(Path(folder))}


def test_a_model_is_replaced_only_when_asked_and_only_by_a_whole_one():
    save("first")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save("second")
    with pytest.raises(OSError, match="disk full"):
        save("third", overwrite=True, fail=True)
    assert Path("models/out/weights").read_text() == "first"
    save("fourth", overwrite=True)
    assert Path("models/out/weights").read_text() == "fourth"
    assert list_files(Path("models")) == ["out/semtut.json", "out/vocabulary", "out/weights"]


@pytest.mark.parametrize("copies", [0, 1, 2])
def test_a_replacement_that_is_cut_short_leaves_one_whole_model(copies, monkeypatch):
    allowed, copy = iter(range(copies)), shutil.copyfile

    def dying(*paths):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        copy(*paths)

    save("first")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfile", dying)
        save("second", overwrite=True)
    whole = model_folder("models/out")
    assert [(whole / name).read_text() for name in ("vocabulary", "weights")] == ["second"] * 2
    save("third", overwrite=True)
    assert sorted(os.listdir("models/out")) == ["semtut.json", "vocabulary", "weights"]


@pytest.mark.parametrize("out", ["thesis.txt", "thesis.txt/model"])
def test_a_file_is_never_replaced_by_a_folder(out):
    Path("thesis.txt").write_text("years of work")
    with pytest.raises(FileExistsError):
        check_output(out, overwrite=True)


def test_overwriting_leaves_every_file_that_semtut_did_not_write():
    train("m")
    train("m/v2")
    Path("m/.git").mkdir()
    Path("m/.git/HEAD").write_text("main")
    Path("m/notes.txt").write_text("mine")
    Path("m/clicks.tsv").write_text("".join(f"{q}\t{d}\n" for q, d in PAIRS))
    before = contents("m")
    model = train("m", "m/clicks.tsv", overwrite=True, seed=1).model
    after = contents("m")
    assert (
        after.keys() == before.keys() and after["model.safetensors"] != before["model.safetensors"]
    )
    theirs = [name for name in before if "/" in name or name in ("notes.txt", "clicks.tsv")]
    assert len(theirs) == 9 and all(after[name] == before[name] for name in theirs)
    assert (semtut.load("m").encode("a dog") == model.encode("a dog")).all()


def test_the_working_directory_can_be_the_output():
    Path("here").mkdir()
    os.chdir("here")
    Path(".gitkeep").touch()
    train(".")
    train(".", overwrite=True)
    assert (
        Path.cwd().exists() and Path(".gitkeep").exists() and semtut.load(".").encode("dog").any()
    )


def test_a_cache_and_each_epochs_model_can_be_inside_a_new_output(texts, teacher):
    train("ranker", on_epoch=lambda epoch, model: model.save(f"ranker/epoch-{epoch}"))
    train("same", on_epoch=lambda epoch, model: model.save("same", overwrite=True))
    assert all(semtut.load(name) for name in ("ranker", "ranker/epoch-1", "ranker/epoch-2"))
    for overwrite in (False, True):
        semtut.distill(texts, teacher, out="out", cache="out/cache", steps=30, overwrite=overwrite)
    assert len(list(Path("out/cache").rglob("vectors.npy"))) == 2


@pytest.mark.parametrize("name", ["README.md", "semtut.json", "model.safetensors", "report.json"])
def test_a_users_file_of_the_same_name_is_refused_before_training(name):
    Path("out").mkdir()
    Path("out", name).write_text('{"mine": true}')
    with pytest.raises(FileExistsError, match=f"would replace {name}"):
        train("out", overwrite=True, on_epoch=must_not_train)
    assert contents("out") == {name: b'{"mine": true}'}


def test_an_edited_card_is_its_editors():
    model = train("out").model
    Path("out/README.md").write_text("my own words")
    with pytest.raises(FileExistsError, match=r"README\.md.*edited"):
        train("out", overwrite=True, on_epoch=must_not_train)
    Path("out/training.png").write_text("my own plot")
    model.save("out", overwrite=True)
    assert Path("out/README.md").read_text() == "my own words" and Path("out/training.png").exists()
    assert not Path("out/report.json").exists()


def test_a_jobs_own_teacher_student_or_store_is_never_its_output(texts, teacher):
    semtut.distill(texts, teacher, "layers:1", "out", steps=1, learning_rate=1e-9)
    before = contents("out")
    for given in (["out"], [semtut.load("out")], [teacher, "./out"]):
        with pytest.raises(FileExistsError, match="This job reads"):
            semtut.distill(texts, *given, out="out", overwrite=True)
    train("tower")
    with pytest.raises(FileExistsError, match="This job reads"):
        semtut.distill(texts, semtut.load("tower"), out="tower", overwrite=True)
    store = semtut.teacher_store(texts, teacher).folder
    with pytest.raises(FileExistsError, match=r"would replace semtut\.json"):
        train(store, overwrite=True)
    assert contents("out") == before


@pytest.mark.parametrize("name", ["0.1.0/transformer", "0.2.0/transformer", "0.2.0/converted"])
def test_a_released_model_is_replaced_whole(name):
    shutil.copytree(RELEASED / name, "out")
    Path("out/notes.txt").write_text("mine")
    semtut.CDSSM(["#a#"]).save("out", overwrite=True)
    wanted = ["model.safetensors", "notes.txt", "semtut.json", "vocabulary.json"]
    assert sorted(os.listdir("out")) == wanted


def test_a_manifest_cannot_have_files_outside_its_folder_removed():
    Path("thesis.txt").write_text("years of work")
    semtut.CDSSM(["#a#"]).save("out")
    manifest = json.loads(Path("out/semtut.json").read_text())
    manifest["written"] += ["../thesis.txt", str(Path("thesis.txt").resolve())]
    Path("out/semtut.json").write_text(json.dumps(manifest))
    semtut.CDSSM(["#a#"]).save("out", overwrite=True)
    assert Path("thesis.txt").exists()


@pytest.mark.parametrize("umask", [0o022, 0o007])
def test_saved_files_follow_the_umask(umask, texts, teacher):
    before = os.umask(umask)
    try:
        train("saved/ranker")
        train("saved/ranker", overwrite=True)
        semtut.distill(texts, teacher, "layers:1", "saved/cut", width=8, steps=8, cache="saved")
    finally:
        os.umask(before)
    for path in Path("saved").rglob("*"):
        if path.suffix != ".lock":
            assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask


def test_weights_that_were_saved_in_bfloat16_open():
    model = semtut.CDSSM(["#a#"])
    model.save("out")
    save_file(model.to(torch.bfloat16).state_dict(), "out/model.safetensors")
    np.testing.assert_array_equal(semtut.load("out", "cpu").encode("a"), model.float().encode("a"))
