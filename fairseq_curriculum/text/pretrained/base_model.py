"""What `prepare` records of a pretrained model, so that only its weights are needed again."""

import hashlib
import json
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NotRequired

from typing_extensions import TypedDict

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.digests import file_digest
from fairseq_curriculum.storage.hub import NO_CODE, import_transformers, loading
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.text.symbols import style_tag

logger = logging.getLogger(__name__)

FLAG = "--pretrained-model"
_WEIGHTS = (".safetensors", ".bin")
_SETTINGS_AND_TOKENISER = (".json", ".model", ".spm", ".txt")
# Those that train and decode through `models/pretrained`. The others have a vocabulary for each
# side, route among experts, or take arguments of their own.
KINDS = (
    *("t5", "mt5", "umt5", "longt5", "bart", "mbart", "plbart", "mvp", "led", "marian", "m2m_100"),
    *("pegasus", "pegasus_x", "bigbird_pegasus", "blenderbot", "blenderbot-small"),
    *("seamless_m4t", "seamless_m4t_v2"),
)


class BaseModel(TypedDict):
    """A row is the model's own id of a token: a row of its table of embeddings."""

    name: str
    """On the hub, or a folder's absolute path. A model folder keeps only the last part of it."""
    revision: str
    """The hub's commit, or a digest of the folder's weights."""
    contents: NotRequired[str]
    """Of a folder: a digest of its weights, settings and tokeniser."""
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
    folder = expanded(name)
    return str(folder.resolve()) if folder.is_dir() else name


def _digest(folder: Path, suffixes: Sequence[str]) -> str:
    files = sorted(path for path in folder.iterdir() if path.suffix in suffixes and path.is_file())
    return f"sha256:{hashlib.sha256(b''.join(map(file_digest, files))).hexdigest()}"


def folder_revision(folder: Path) -> str:
    return _digest(folder, _WEIGHTS)


def folder_contents(folder: Path) -> str:
    return _digest(folder, _WEIGHTS + _SETTINGS_AND_TOKENISER)


def is_on_hub(base: BaseModel) -> bool:
    return not base["revision"].startswith("sha256:")


def is_in(base: BaseModel, folder: str) -> bool:
    """Whether a folder, which may have moved, holds the recorded weights."""
    return Path(folder).is_dir() and folder_revision(Path(folder)) == base["revision"]


def has_changed(base: BaseModel, folder: Path) -> bool:
    """A folder that is gone has not, since a checkpoint can do without it."""
    return folder.is_dir() and not is_on_hub(base) and not is_in(base, str(folder))


def load_network(name: str, revision: str | None = None) -> Any:
    """The pretrained weights, in transformers' own model."""
    transformers = import_transformers(FLAG)
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, revision=revision, **NO_CODE)
        if config.model_type not in KINDS or not config.is_encoder_decoder:
            raise UserError(
                f"{name} is a {config.model_type} model, and not an encoder-decoder of a kind that "
                f"can be used here ({', '.join(KINDS)}); name one such as "
                "google-t5/t5-small or facebook/bart-base"
            )
        network, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name,
            revision=revision,
            attn_implementation="eager",
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # or its error only points to a report that is not shown
            **NO_CODE,
        )
        network.config.validate()  # as saving it does, which would otherwise fail after training
    if missing := sorted({*report["missing_keys"], *(key[0] for key in report["mismatched_keys"])}):
        raise UserError(
            f"{name} lacks {len(missing)} of the weights of the encoder-decoder that its "
            f"config.json describes, such as {missing[0]}; name a whole model"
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
    start = config.decoder_start_token_id = _start(network, ending, pad)
    if start not in range(len(table)):
        raise UserError(
            f"{name} starts its outputs with {start}, which is none of its tokens; mend "
            "decoder_start_token_id in its generation_config.json or config.json"
        )
    # To transformers 4, a tied T5 is one that scales its outputs, so any other is untied here.
    can_tie = "t5" not in config.model_type or getattr(config, "scale_decoder_outputs", False)
    base = BaseModel(
        name=name,
        revision=folder_revision(Path(name)) if Path(name).is_dir() else config_file.parent.name,
        config=json.loads(config.to_json_string()),
        tied=can_tie and network.get_output_embeddings().weight is table,
        rows=rows,
        new_rows=sorted({*tokenizer.convert_tokens_to_ids(tags), *range(len(table), rows)}),
        reserved=[bos, pad, eos, unk],
        before=before,
        after=after,
        opening=[start, *opening],
    )
    if Path(name).is_dir():
        base["contents"] = folder_contents(Path(name))
    with TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        files = {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}
    return base, files


def _start(network: Any, ending: Sequence[int], pad: int) -> int:
    """The row that the decoder begins with. `ending` follows each target."""
    search = network.generation_config
    stated = search.decoder_start_token_id, getattr(network.config, "decoder_start_token_id", None)
    language = ending[1:]  # mBART starts from the language's code, which follows </s>
    return next(row for row in (*stated, *language, search.bos_token_id, pad) if row is not None)


def _around(tokenizer: Any, side: str) -> tuple[list[int], list[int]]:
    """The special tokens before a sentence and after it."""
    whole, bare = (
        tokenizer(**{side: "a"}, add_special_tokens=on).input_ids for on in (True, False)
    )
    start = whole.index(bare[0])
    return whole[:start], whole[start + len(bare) :]
