"""Hugging Face models, by their name on the hub or their folder, and why one cannot be had."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.extras import install_command

NO_CODE = {"trust_remote_code": False}
"""For every `from_pretrained`. Without it, transformers offers to run a repository's own code."""


def require_extra(module: str, needed_by: str) -> None:
    if not find_spec(module):
        install = install_command("pretrained")
        raise UserError(f"{needed_by} needs {module}; install it with {install}")


def import_transformers(needed_by: str) -> Any:
    """The module, which brings torch with it, and without its chatter."""
    require_extra("transformers", needed_by)
    import transformers

    library: Any = transformers
    library.logging.set_verbosity_error()
    # Its own bars show steps that take a moment. The hub's show downloads, and stay.
    library.logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True})
    )
    for client in ("httpx", "httpx2"):  # under fairseq's logging, it would print every request
        logging.getLogger(client).setLevel(logging.WARNING)
    return library


def _has_protobuf() -> bool:
    return bool(find_spec("google") and find_spec("google.protobuf"))


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turns a failure to load the model into one message."""
    from huggingface_hub import errors

    if Path(name).is_file():
        raise UserError(f"{name} is a file; name a model on the Hugging Face hub, or its folder")
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # a damaged file raises whatever its reader happens to meet
        cause = error.__cause__ or error
        if "trust_remote_code" in str(error):
            problem = "it needs code from its own repository, which is never run; name another"
        elif isinstance(cause, errors.HFValidationError) or f"{name} not found" in str(error):
            problem = "there is no such folder, and it is no name on the hub; check its spelling"
        elif isinstance(cause, errors.GatedRepoError):
            problem = "it is gated; ask for access on the hub, and log in with `hf auth login`"
        elif isinstance(cause, errors.RepositoryNotFoundError):
            problem = "no folder and no public model on the hub has that name; check its spelling"
        elif any(isinstance(one, errors.LocalEntryNotFoundError) for one in (error, cause)):
            problem = (
                "there is no such folder, and the hub did not deliver it; check its spelling "
                "and the network, or start again from a folder that holds it"
            )
        elif re.search("tiktoken|protobuf", str(error)) and not _has_protobuf():
            problem = f"its tokeniser needs protobuf; run {install_command('pretrained')}"
        else:
            reason = " ".join(str(error).strip().splitlines()[:2]).rstrip(".")
            problem = f"{reason}; name a whole Hugging Face model"
        raise UserError(f"cannot load the model {name}: {problem}") from error
