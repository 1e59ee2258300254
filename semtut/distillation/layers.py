"""Cut a transformer down to the layers that keep its vectors closest to what they were."""

import copy
from collections.abc import Callable
from typing import cast

from sentence_transformers import SentenceTransformer
from torch import nn
from transformers import PreTrainedModel

from semtut.distributed import DistributedContext
from semtut.losses.jasper import cosine_loss
from semtut.models.transformer import encode_normalized

_TEXTS_TO_CHOOSE_LAYERS = 128


def layer_stack(model: SentenceTransformer) -> nn.ModuleList:
    """The list of a model's transformer layers."""
    network = getattr(model[0], "model", None)
    if isinstance(network, PreTrainedModel):
        depth = getattr(network.config, "num_hidden_layers", None)
        for module in network.modules():
            if isinstance(module, nn.ModuleList) and len(module) == depth:
                return module
    raise ValueError("This needs a transformer with a stack of layers, and the model has none.")


def keep_layers(model: SentenceTransformer, kept: list[int]) -> SentenceTransformer:
    """A copy of ``model`` that has only these layers. It shares its weights with ``model``.

    >>> import semtut
    >>> from semtut.distillation.layers import keep_layers
    >>> model = semtut.load("sentence-transformers/all-MiniLM-L6-v2")
    >>> keep_layers(model, [0, 5])[0].model.config.num_hidden_layers
    2
    """
    shared_weights = {id(weight): weight for weight in model.parameters()}
    cut = copy.deepcopy(model, memo=shared_weights)
    stack = layer_stack(cut)
    depth = len(stack)
    for index in sorted(set(range(depth)) - set(kept), reverse=True):
        del stack[index]
    for index, layer in enumerate(stack):
        for module in layer.modules():
            for name in ("layer_idx", "layer_id"):
                if getattr(module, name, None) is not None:
                    setattr(module, name, index)

    # A saved model is rebuilt from its configuration, which may describe each layer in a list.
    config = cast(PreTrainedModel, cut[0].model).config
    for name, value in list(vars(config).items()):
        if isinstance(value, list | tuple) and len(value) == depth and name != "architectures":
            setattr(config, name, [value[index] for index in kept])
    if hasattr(config, "attention_types"):  # GPT-Neo makes its list from this pattern
        config.attention_types = [[config.attention_layers, 1]]
    config.num_hidden_layers = len(kept)
    return cut


def choose_layers(
    model: SentenceTransformer, count: int, score: Callable[[SentenceTransformer], float]
) -> list[int]:
    """Start from the first layer, and each time add the one that raises ``score`` most.

    The first layer always stays, since several architectures build it differently from the rest.
    """
    kept = [0]
    depth = len(layer_stack(model))
    while len(kept) < count:
        trials = [sorted([*kept, index]) for index in range(depth) if index not in kept]
        kept = max(trials, key=lambda trial: score(keep_layers(model, trial)))
    return kept


def cut_to_best_layers(
    teacher: SentenceTransformer, count: int, texts: list[str], distributed: DistributedContext
) -> tuple[SentenceTransformer, list[int]]:
    """A trainable copy of ``teacher`` with the layers that change its vectors least, and which."""
    sample = texts[:_TEXTS_TO_CHOOSE_LAYERS]

    def choose() -> list[int]:
        whole = encode_normalized(teacher, sample)
        return choose_layers(
            teacher, count, lambda cut: -cosine_loss(encode_normalized(cut, sample), whole).item()
        )

    kept = distributed.run_on_main(choose)
    student = copy.deepcopy(keep_layers(teacher, kept))
    return student.float().requires_grad_(), kept
