import json

import numpy as np
import pytest
import torch
from tokenizers import normalizers

import semtut
from semtut.distillation.teacher_store import TeacherStore


def store(texts, teacher, **options):
    return semtut.teacher_store(texts, teacher, progress=False, **options)


def test_rows_follow_the_texts(teacher, texts, monkeypatch):
    monkeypatch.setattr("semtut.distillation.store_writer._TEXTS_AT_ONCE", 64)
    made = store(texts, teacher, prompt="a ")
    assert isinstance(made.vectors, np.memmap) and not made.vectors.flags.writeable
    expected = teacher.encode(texts, prompt="a ", normalize_embeddings=True)
    np.testing.assert_allclose(made.vectors, expected, atol=1e-6)


def test_the_teacher_runs_once_however_it_is_named(teacher, folders, texts, monkeypatch):
    first = store(texts, teacher)
    monkeypatch.setattr(type(teacher), "encode", lambda *a, **k: pytest.fail("ran again"))
    assert store(texts, teacher).folder == store(texts, folders["teacher"]).folder == first.folder


CHANGES = {
    "one weight": lambda m: next(m.parameters()).data[5, 5].add_(1e-3),
    "length limit": lambda m: setattr(m, "max_seq_length", 4),
    "width": lambda m: setattr(m, "truncate_dim", 8),
    "pooling": lambda m: setattr(m[1], "pooling_mode", "cls"),
    "default prompt": lambda m: vars(m).update(prompts={"p": "a "}, default_prompt_name="p"),
    "tokenizer": lambda m: setattr(m.tokenizer.backend_tokenizer, "normalizer", normalizers.NFD()),
    "precision": lambda m: m.bfloat16(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_model_gets_a_new_store(change, teacher, texts):
    first = store(texts[:8], teacher)
    CHANGES[change](teacher)
    assert store(texts[:8], teacher).folder != first.folder


def test_other_texts_or_prompts_get_a_new_store(static_student):
    lists = [["a b", "c"], ["c", "a b"], ["a ", "bc"], ["a b"]]
    stores = [store(texts, static_student) for texts in lists]
    stores.append(store(lists[0], static_student, prompt="query: "))
    assert len({made.folder for made in stores}) == 5
    with pytest.raises(ValueError, match="not made from these texts"):
        TeacherStore.open(stores[0].folder, lists[1])


def test_non_finite_vectors_are_refused_and_leave_no_store(static_student, texts, tmp_path):
    with torch.no_grad():
        static_student[0].embedding.weight[1] = torch.nan  # the unknown word
    with pytest.raises(ValueError, match=r"rows \[2\].*'zzz'"):
        store([*texts[:2], "zzz"], static_student)
    assert not list(tmp_path.rglob("semtut.json"))


def test_a_damaged_or_newer_store_is_refused(teacher, texts):
    folder = store(texts, teacher).folder
    vectors, manifest = folder / "vectors.npy", folder / "semtut.json"
    vectors.write_bytes(vectors.read_bytes()[:1000])
    with pytest.raises(ValueError, match="damaged"):
        store(texts, teacher)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    with pytest.raises(ValueError, match="Upgrade semtut"):
        store(texts, teacher)
