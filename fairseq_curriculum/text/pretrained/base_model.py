"""What `prepare` records of a pretrained model, so that only its weights are needed again."""

import hashlib
import json
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.hub import NO_CODE, import_transformers, loading
from fairseq_curriculum.text.symbols import style_tag

logger = logging.getLogger(__name__)

FLAG = "--pretrained-model"


class BaseModel(TypedDict):
    """A row is the model's own id of a token: a row of its table of embeddings."""

    name: str
    """On the hub, or a folder's absolute path."""
    revision: str
    """The hub's commit, or a digest of the folder's files."""
    config: dict[str, Any]
    tied: bool
    """Whether the output layer is the table of embeddings. `config` says so even for Flan-T5."""
    rows: int
    new_rows: list[int]
    """Those that pretraining never saw: style tags, and any that the table has grown by."""
    reserved: list[int]
    """The rows of fairseq's four symbols. One that the model lacks has a spare row."""
    before: list[int]
    after: list[int]
    """What the tokeniser puts around a source."""
    opening: list[int]
    """What the decoder reads before the first token of a target."""


def dictionary_rows(base: BaseModel) -> list[int]:
    """The row of each of fairseq's ids. Every row has one, so both see the same softmax."""
    return [*base["reserved"], *(r for r in range(base["rows"]) if r not in base["reserved"])]


def full_name(name: str) -> str:
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def folder_revision(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(p for p in folder.iterdir() if p.suffix in (".safetensors", ".bin")):
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def is_on_hub(base: BaseModel) -> bool:
    return not base["revision"].startswith("sha256:")


def is_in(base: BaseModel, folder: str) -> bool:
    """Whether a folder, which may have moved, holds the recorded weights."""
    return Path(folder).is_dir() and folder_revision(Path(folder)) == base["revision"]


def load_network(name: str, revision: str | None = None) -> Any:
    """The pretrained weights, in transformers' own model."""
    transformers = import_transformers(FLAG)
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, revision=revision, **NO_CODE)
        known = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        if not (known and config.is_encoder_decoder):
            raise UserError(
                f"{name} is a {config.model_type} model, and not an encoder-decoder for text; give "
                f"{FLAG} one such as google-t5/t5-small or facebook/bart-base"
            )
        if config.model_type == "encoder-decoder":
            raise UserError(
                f"{name} joins two separate models, each with a vocabulary of its own; give {FLAG} "
                "one with a single vocabulary, such as google-t5/t5-small or facebook/bart-base"
            )
        network, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name,
            revision=revision,
            attn_implementation="eager",
            output_loading_info=True,
            **NO_CODE,
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{name} lacks {len(missing)} of an encoder-decoder's weights, such as {missing[0]}; "
            f"give {FLAG} a whole model"
        )
    return network


def describe(name: str, styles: Sequence[str]) -> tuple[BaseModel, dict[str, bytes]]:
    """The record, and the files of the model's tokeniser, to which the style tags are added."""
    name, transformers = full_name(name), import_transformers(FLAG)
    network = load_network(name)
    with loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, clean_up_tokenization_spaces=False, **NO_CODE
        )
        config_file = Path(transformers.utils.cached_file(name, transformers.CONFIG_NAME))
    known = tokenizer.get_vocab()
    if len(set(known) - set(tokenizer.all_special_tokens)) < 2:  # transformers makes one up
        raise UserError(f"{name} holds no tokeniser; save the model's tokeniser there too")
    if language := getattr(tokenizer, "src_lang", None):
        tokenizer.tgt_lang = tokenizer.tgt_lang or language
        logger.warning(
            f"warning: the tokeniser of {name} marks sources as {language} and targets as "
            f"{tokenizer.tgt_lang}. For another language, save the model and its tokeniser to a "
            "folder with src_lang and tgt_lang set, and name that folder"
        )
    tags = [tag for tag in map(style_tag, styles) if tag not in known]
    # A tag takes the space after it, so that the sentence is spelt as it is without one.
    added = [transformers.AddedToken(tag, rstrip=True, special=True) for tag in tags]
    tokenizer.add_tokens(added, special_tokens=True)

    table, config = network.get_input_embeddings().weight, network.config
    spare = count(max(tokenizer.get_vocab().values()) + 1)
    reserved: list[int] = []
    for role in ("eos", "pad", "unk", "bos"):  # where two share a row, the earlier keeps it
        row = getattr(tokenizer, f"{role}_token_id")
        reserved.append(next(spare) if row is None or row in reserved else row)
    eos, pad, unk, bos = reserved
    rows = max(len(table), next(spare))
    before, after = _around(tokenizer, "text")
    opening, ending = _around(tokenizer, "text_target")
    start = getattr(config, "decoder_start_token_id", None)
    if start is None:  # mBART starts from the language's code, which ends its targets
        start = [pad, *ending][-1]
    base = BaseModel(
        name=name,
        revision=folder_revision(Path(name)) if Path(name).is_dir() else config_file.parent.name,
        config=json.loads(config.to_json_string()),
        tied=network.get_output_embeddings().weight is table,
        rows=rows,
        new_rows=sorted({*tokenizer.convert_tokens_to_ids(tags), *range(len(table), rows)}),
        reserved=[bos, pad, eos, unk],
        before=before,
        after=after,
        opening=[start, *opening],
    )
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    return base, files


def _around(tokenizer: Any, side: str) -> tuple[list[int], list[int]]:
    """The special tokens before a sentence and after it."""
    whole, bare = (
        tokenizer(**{side: "a"}, add_special_tokens=on).input_ids for on in (True, False)
    )
    start = whole.index(bare[0])
    return whole[:start], whole[start + len(bare) :]
