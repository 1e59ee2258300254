"""Train with sentence-transformers' own trainer, for a given time."""

import math
import os
import tempfile
from time import perf_counter
from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import (
    SentenceTransformer,
    SentenceTransformerTrainer,
    SentenceTransformerTrainingArguments,
)
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from transformers import AutoTokenizer, PrinterCallback, TrainerCallback

from benchmarks.configuration import MINI_LM
from semtut.devices import has_bfloat16
from semtut.training.budget import learning_rate_factor


class _Clock(TrainerCallback):
    """Gives the peer what ``minutes=`` gives semtut: a schedule that ends when the time does."""

    def __init__(self, minutes: float) -> None:
        self.seconds = 60 * minutes
        self.start = perf_counter()
        self.taken = 0.0

    def spent(self) -> float:
        return min((perf_counter() - self.start) / self.seconds, 1)

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.start = perf_counter()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.taken = perf_counter() - self.start
        control.should_training_stop = self.spent() >= 1


def train_peer(
    model: SentenceTransformer,
    loss: torch.nn.Module,
    columns: dict[str, Any],
    batch_size: int,
    learning_rate: float,
    *,
    minutes: float = math.inf,
    epochs: int = 10_000,
) -> float:
    """Train ``model`` in place, on its device, and return the examples that it saw each second.

    It gets what semtut would use: bfloat16 for a transformer, and on a GPU, workers otherwise.
    """
    clock = _Clock(minutes)
    data = Dataset.from_dict(columns)
    is_static = isinstance(model[0], StaticEmbedding)
    on_cpu = model.device.type == "cpu"
    workers = min(12, len(os.sched_getaffinity(0)) - 1) if is_static and not on_cpu else 0
    optimizer = torch.optim.AdamW(loss.parameters(), learning_rate, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda _: learning_rate_factor(clock.spent(), 1e-3)
    )
    with tempfile.TemporaryDirectory() as folder:
        settings = SentenceTransformerTrainingArguments(
            folder,
            num_train_epochs=epochs,
            per_device_train_batch_size=batch_size,
            bf16=not is_static and has_bfloat16(model.device),
            use_cpu=on_cpu,
            dataloader_num_workers=workers,
            dataloader_persistent_workers=workers > 0,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        model.model_card_data.widget = [{}]  # or it spends time choosing examples for a model card
        trainer = SentenceTransformerTrainer(
            model, settings, data, loss=loss, callbacks=[clock], optimizers=(optimizer, schedule)
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    # The trainer's precision is set for the whole process, and would reach the next contender.
    trainer.accelerator.state._reset_state(reset_partial_state=True)
    return (trainer.state.epoch or 0) * len(data) / clock.taken


def static_model(width: int, tokenizer: Any = None, device: str = "cpu") -> SentenceTransformer:
    """One random vector for each word piece, by default BERT's, averaged over a text."""
    tokenizer = tokenizer or AutoTokenizer.from_pretrained(MINI_LM)
    return SentenceTransformer(modules=[StaticEmbedding(tokenizer, None, width)], device=device)
