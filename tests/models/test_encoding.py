from types import SimpleNamespace

import pytest
import torch

from semtut.models.encoding import encode


def accelerated(room, tried, error=torch.OutOfMemoryError):
    """Stands in for a transformer on a GPU that has room for so many texts."""

    def run(texts, batch_size, **options):
        tried.append(batch_size)
        if batch_size > room:
            raise error
        return torch.ones(len(texts), 2)

    return SimpleNamespace(encode=run, preprocess=None, device=torch.device("cuda"))


def test_an_accelerator_gets_the_largest_batch_that_fits():
    tried = []
    assert encode(accelerated(300, tried), ["short"]).shape == (1, 2)
    assert tried == [1024, 512, 256]
    with pytest.raises(torch.OutOfMemoryError):
        encode(accelerated(1, tried), ["long" * 1000])
    assert tried[3:] == [32]


def test_apples_kind_of_error_counts_as_out_of_memory_and_no_other_does():
    full = accelerated(300, [], RuntimeError("MPS backend out of memory"))
    assert encode(full, ["short"]).shape == (1, 2)
    tried = []
    with pytest.raises(RuntimeError, match="broken"):
        encode(accelerated(300, tried, RuntimeError("broken")), ["short"])
    assert tried == [1024]
