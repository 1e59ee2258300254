"""Two processes on the CPU, held to what one process does with the same batches."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

import semtut
from semtut.data import wordnet

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["semtut.jobs.distillation", "semtut.jobs.ranking"])
# 23 examples in batches of at most 8 make 8, 8 and 7, so the last is shared unevenly.
PAIRS = [
    (q, d, wordnet.pairs("dev")[i % 5][1]) for i, (q, d) in enumerate(wordnet.pairs("dev")[:23])
]
SETUP = """
import itertools, os, pickle, signal, numpy as np, torch, semtut
from torch.optim.optimizer import register_optimizer_step_pre_hook
from semtut.teachers import filling
from semtut.training import checkpoints, loop
os.chdir(folder)
os.environ.update(environment)
torch.set_num_threads(1)
quiet = {"progress": False, "device": "cpu", "mixed_precision": False}
found = {}
"""


def launch(code, size, machines=1, **names):
    """Run ``code`` as a launcher would, and return what each process left in ``found``."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        common = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": probe.getsockname()[1]}
    code = f"{SETUP}{code}\nwith open(f'{{rank}}.found', 'wb') as file: pickle.dump(found, file)"
    processes = []
    for rank in range(size):
        machine, local_rank = divmod(rank, size // machines)
        ranks = {"RANK": rank, "WORLD_SIZE": size, "LOCAL_RANK": local_rank} if size > 1 else {}
        settings = (
            common | ranks | {"SEMTUT_CACHE": f"cache-{size}-{machine}", "OMP_NUM_THREADS": 1}
        )
        scope = names | {"folder": os.getcwd(), "rank": rank}
        scope["environment"] = {name: str(value) for name, value in settings.items()}
        processes.append(PROCESSES.Process(target=exec, args=(code, scope), daemon=True))
        processes[-1].start()
    if any(ends := [process.join(120) or process.exitcode != 0 for process in processes]):
        assert all(ends)
        return [process.exitcode for process in processes]
    return [np.load(f"{rank}.found", allow_pickle=True) for rank in range(size)]


def test_two_processes_get_the_gradients_of_one(texts, folders, device):
    lessons = {
        "texts": list(dict.fromkeys(texts))[:27],
        "teacher": str(folders["teacher"]),
        "holdout": 4,
    }
    few = {"pairs": [(q, "a document") for q, *_ in PAIRS] + PAIRS[:1], "holdout": 0, "width": 8}
    every_loss = {"losses": {"cosine": 1, "similarity": 20, "triplet": 2}}
    jobs = {
        "one process has no document": ("train_cdssm", few | {"preset": "paper"}),
        "in-batch": (
            "train_cdssm",
            {"pairs": PAIRS, "holdout": 0, "width": 8, "learn_gamma": True},
        ),
        "paper": ("train_cdssm", {"pairs": PAIRS, "holdout": 0, "width": 8, "preset": "paper"}),
        "tower": ("distill", lessons | every_loss | {"teacher_words": False, "heads": [8]}),
        "layers": ("distill", lessons | every_loss | {"student": "layers:2", "mini_batch_size": 3}),
    }
    code = """
def note(optimizer, *_):
    weights = optimizer.param_groups[0]["params"]
    found[name].append([w.grad.to_dense().cpu().clone() for w in weights if w.grad is not None])
register_optimizer_step_pre_hook(note)
quiet["device"] = device
if device != "cpu" and "RANK" in os.environ:  # NCCL refuses two processes on one GPU
    torch.distributed.init_process_group("gloo")
for name, (job, options) in jobs.items():
    found[name] = []
    result = getattr(semtut, job)(**options, **quiet, batch_size=8, steps=4, learning_rate=1e-7)
    found[name].append(result.history.losses)
"""
    (alone,), (first, second) = (launch(code, n, jobs=jobs, device=device) for n in (1, 2))
    assert all(
        len(steps) == 5 and any(step[-1].any() for step in steps[:4]) for steps in alone.values()
    )
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    torch.testing.assert_close(first, alone, atol=2e-5, rtol=1e-3)


def test_the_trainers_loss_can_span_both_batches():
    student, teacher = torch.randn(2, 7, 5, generator=torch.manual_seed(0))
    code = """
from semtut.team import join_team
join_team("cpu")
mine = slice(0, 5) if rank == 0 else slice(5, 7)
rows = student[mine].clone().requires_grad_()
loss = semtut.JasperLoss(torch.nn.Identity(), gather_across_devices=True)
sum(loss([{"sentence_embedding": rows}], teacher[mine]).values()).backward()
found = rows.grad / 2  # the trainer averages over the processes
"""
    found = torch.cat(launch(code, 2, student=student, teacher=teacher))
    semtut.jasper_loss(student.requires_grad_(), teacher).backward()
    torch.testing.assert_close(found, student.grad)


def test_one_clock_ends_the_run_and_one_process_writes():
    code = """
loop.perf_counter = itertools.count(0, [10, 1][rank]).__next__  # the second's clock is slow
result = semtut.train_cdssm(pairs, "out", minutes=1, width=8, batch_size=8, **quiet)
found = result.history.steps, result.model.encode(pairs[0]), semtut.load("out").encode(pairs[0])
errors = []
for options in ({"out": "out"}, {"seed": rank}, {"batch_size": 2, "holdout": 0}):
    try:
        semtut.train_cdssm(pairs, **options, width=8, **quiet)
    except Exception as error:
        errors.append(str(error))
found += (errors,)
"""
    first, second = launch(code, 2, pairs=PAIRS)
    assert first[0] == second[0] == 6 and first[3] == second[3]
    assert all((vector == first[1]).all() for vector in (first[2], *second[1:3]))
    causes = ["already holds a model", "not all given the same data", "too few to share"]
    assert all(cause in error for cause, error in zip(causes, first[3], strict=True))


def test_two_machines_share_the_teacher_and_resume_from_one_disk(texts, folders, teacher):
    code = """
os.makedirs(f"machine-{rank}", exist_ok=True)
filling._CHUNK, checkpoints.SECONDS_APART = 16, 0
encode, step, calls, encoded = filling._vectors, loop.take_step, itertools.count(1), []
filling._vectors = lambda *given: encoded.extend(given[2]) or encode(*given)
loop.take_step = lambda *given: os.kill(os.getpid(), 9) if next(calls) == fatal else step(*given)
result = semtut.distill(texts, teacher, student, f"machine-{rank}/{out}", steps=7, **quiet)
found = result.history.resumed, result.model.state_dict(), encoded
"""
    texts = list(dict.fromkeys(texts))[:97]  # the last round has nothing for the second process
    names = {"texts": texts, "machines": 2} | {role: str(path) for role, path in folders.items()}
    whole = launch(code, 2, out="whole", fatal=None, **names)
    assert [len(encoded) for _, _, encoded in whole] == [49, 48]
    wanted = teacher.encode(texts, normalize_embeddings=True)
    for machine in (0, 1):
        (path,) = Path(f"cache-2-{machine}").rglob("vectors.npy")
        np.testing.assert_allclose(np.load(path), wanted, atol=1e-5)

    assert launch(code, 2, out="killed", fatal=4, **names) == [-signal.SIGKILL] * 2
    for resumed, weights, encoded in launch(code, 2, out="killed", fatal=None, **names):
        assert resumed == 3 and not encoded
        torch.testing.assert_close(weights, whole[0][1], atol=0, rtol=0)
    assert sorted(os.listdir("machine-0")) == ["killed", "whole"] and not os.listdir("machine-1")


def test_a_run_resumes_with_more_processes():
    code = """
checkpoints.SECONDS_APART = 0
def after(epoch, model):
    if "RANK" not in os.environ and epoch == 2:
        os._exit(3)
job = {"width": 8, "batch_size": 8, "holdout": 0, "epochs": 3, "on_epoch": after}
found = semtut.train_cdssm(pairs, "out", **job, **quiet).history.resumed
"""
    assert launch(code, 1, pairs=PAIRS) == [3]
    assert launch(code, 2, pairs=PAIRS) == [5, 5]


def test_the_command_runs_under_torchrun():
    launcher = "torch.distributed.run --standalone --nproc-per-node 2"
    Path("pairs.json").write_text(json.dumps(PAIRS))
    command = "-m semtut train pairs.json --out out --width 8 --holdout 0 --device cpu --json"
    printed = subprocess.check_output([sys.executable, "-m", *launcher.split(), *command.split()])
    assert json.loads(printed)["out"] == "out" and semtut.load("out").encode(PAIRS[0]).any()
