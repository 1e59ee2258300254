"""Opening and saving sentence-transformers models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from torch import Tensor
from transformers.utils import logging

from semtut.formats.manifest import MANIFEST, list_files, read_manifest, write_manifest
from semtut.formats.storage import StrPath, model_folder
from semtut.losses.cosines import normalize
from semtut.models.cdssm import Prompts, check_finite_weights

_DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")


def open_transformer(
    model: StrPath | SentenceTransformer, device: str | torch.device | None = None
) -> SentenceTransformer:
    """Load a hub name or a folder in float32. A model that is already loaded is returned as is.

    Many checkpoints ask for float16, which is slow on a CPU and blurs the fourth decimal.
    """
    if isinstance(model, SentenceTransformer):
        return model
    if not isinstance(model, str | Path):
        raise TypeError(
            f"Expected a name, a folder or a SentenceTransformer, not {type(model).__name__}."
        )
    folder = model_folder(model)
    if (folder / MANIFEST).exists():
        _check_whole(folder)
    elif not folder.exists() and (isinstance(model, Path) or model.startswith((".", "/", "~"))):
        raise FileNotFoundError(f"There is no model folder at {model}.")
    try:
        opened = SentenceTransformer(
            str(folder if folder.exists() else model),
            device=None if device is None else str(device),
            model_kwargs={"dtype": torch.float32},
        ).float()
    except PermissionError:
        raise
    except Exception as error:  # each library underneath has its own kinds
        cause = str(error).strip().partition("\n")[0]
        if folder.exists():
            raise ValueError(
                f"The model in {model} is incomplete, damaged or unsupported: {cause}"
            ) from error
        raise OSError(
            f"Cannot load {model!r}: it is not a folder, and could not be fetched from the Hugging "
            f"Face hub. Check the name and the network. ({cause})"
        ) from error
    if folder.exists():
        opened.name_or_path = str(folder.resolve())  # type: ignore[assignment]
    return opened


def _check_whole(folder: Path) -> None:
    """sentence-transformers would put a default in the place of some missing files."""
    manifest = read_manifest(folder)
    if manifest["format"] != "transformer":
        raise ValueError(f"{folder} holds a {manifest['format']}, and a transformer is needed.")
    if missing := [name for name in manifest["files"] if not (folder / name).exists()]:
        raise ValueError(f"The model in {folder} is incomplete: it lacks {missing}.")
    for name in manifest["files"]:
        if (folder / name).is_file():
            (folder / name).open("rb").close()  # safetensors calls an unreadable file missing


def save_transformer(model: SentenceTransformer, folder: Path) -> None:
    """Write a folder that plain sentence-transformers opens."""
    check_finite_weights(model)
    with no_progress_bars():
        model.save(str(folder), create_model_card=False)
    write_manifest(folder, "transformer", files=list_files(folder))


@contextmanager
def no_progress_bars() -> Iterator[None]:
    """The transformers library draws a bar whenever it reads or writes weights."""
    were_shown = logging.is_progress_bar_enabled()
    if were_shown:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        if were_shown:
            logging.enable_progress_bar()


def hub_name(model: SentenceTransformer) -> str:
    return str(model.model_card_data.base_model or "a local model")


def default_prompt(model: SentenceTransformer) -> str:
    """The text that ``model.encode`` puts before each input when it is given no prompt."""
    return model.prompts.get(model.default_prompt_name or "") or ""


def role_prompts(model: SentenceTransformer) -> Prompts:
    """The prompts of ``encode_query`` and ``encode_document`` or, failing those, the default."""
    names = [name for name in _DOCUMENT_PROMPT_NAMES if name in model.prompts]
    document_prompt = model.prompts[names[0]] if names else ""
    return {
        "query": model.prompts.get("query") or default_prompt(model),
        "document": document_prompt or default_prompt(model),
    }


def set_prompts(model: SentenceTransformer, prompts: Prompts) -> None:
    """Give the model these prompts for the two roles. Plain ``encode`` gets the documents'."""
    others = {
        name: text for name, text in model.prompts.items() if name not in _DOCUMENT_PROMPT_NAMES
    }
    model.prompts = others | prompts
    model.default_prompt_name = "document" if prompts["document"] else None


def encode_normalized(
    model: SentenceTransformer, texts: list[str], method: str = "encode"
) -> Tensor:
    """What the model's own ``method`` gives, on the CPU and scaled to length one."""
    return normalize(torch.from_numpy(getattr(model, method)(texts, show_progress_bar=False)))


def output_width(model: SentenceTransformer) -> int:
    return model.get_embedding_dimension() or len(model.encode("a", show_progress_bar=False))
