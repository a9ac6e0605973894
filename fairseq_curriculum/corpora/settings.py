"""What `prepare` is asked to do with a corpus's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED
from fairseq_curriculum.text.scripts import unspaced_tokeniser
from fairseq_curriculum.text.stored import PIPELINE_FILE, PIPELINES, TOKENIZERS, load_pipeline

OVERLONG = ("cut", "drop")
_OF_A_VOCABULARY = (
    "tokenizer", "bpe_size", "words", "vocab_size", "min_count", "separate_dictionaries",
)  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """`prepare`'s options of the same names."""

    language: str = "en"
    lowercase: bool = False
    tokenizer: str = TOKENIZERS[0]
    bpe_size: int | None = None
    words: bool = False
    vocab_size: int | None = None
    min_count: int | None = None
    separate_dictionaries: bool = False
    max_source_words: int | None = None
    max_target_words: int | None = None
    overlong: str | None = None
    drop: Sequence[str] = ()
    like: str | None = None
    """A prepared folder or a model folder, whose pipeline and dictionaries are used as they are."""
    pretrained_model: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From the options that the user gave. Others follow `like`, or else the language."""
        if given.get("like"):
            return cls(**_following(Path(given["like"]), given))
        if given.get("pretrained_model"):
            if other := [name for name in _OF_A_VOCABULARY if given.get(name)]:
                flag = other[0].replace("_", "-")
                raise UserError(f"--pretrained-model brings its own tokeniser; leave out --{flag}")
            return cls(**{**given, "tokenizer": PRETRAINED})
        unspaced = unspaced_tokeniser(given.get("language", cls.language)) and not given.get(
            "words"
        )
        defaults: dict[str, Any] = {"tokenizer": "sentencepiece"} if unspaced else {}
        return cls(**defaults | dict(given))

    def __post_init__(self) -> None:
        pretrained = self.tokenizer == PRETRAINED and (self.pretrained_model or self.like)
        if self.tokenizer not in TOKENIZERS and not pretrained:
            raise UserError(f"--tokenizer is {self.tokenizer!r}; give {', '.join(TOKENIZERS)}")
        PIPELINES[self.tokenizer].check(language=self.language, whole_words=self.words)
        if self.words and self.bpe_size:
            raise UserError("--words keeps words whole; leave out --bpe-size")
        if not self.words and (self.vocab_size or self.min_count or self.separate_dictionaries):
            raise UserError("--vocab-size, --min-count and --separate-dictionaries need --words")
        if bool(self.overlong) != bool(self.max_source_words or self.max_target_words):
            raise UserError(
                "--overlong cut or drop goes together with --max-source-words or --max-target-words"
            )


def dictionaries_of(folder: Path) -> dict[str, Path]:
    """By side, in a prepared folder or a model folder."""
    for place in (folder / "bin", folder):
        found = {side: place / f"dict.{side}.txt" for side in ("src", "tgt")}
        if (folder / PIPELINE_FILE).is_file() and all(map(Path.is_file, found.values())):
            return found
    raise UserError(f"--like {folder}: name a folder that prepare or export wrote")


def _following(folder: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    source, target = map(read_symbols, dictionaries_of(folder).values())
    pipeline = load_pipeline(folder)
    fixed: dict[str, Any] = {
        "language": pipeline.language,
        "lowercase": pipeline.lowercase,
        "tokenizer": pipeline.tokenizer,
        "words": not pipeline.makes_pieces,
        "separate_dictionaries": source != target,
        **dict.fromkeys(["bpe_size", "vocab_size", "min_count", "pretrained_model"]),
    }
    if pipeline.max_source_words:
        fixed |= {"max_source_words": pipeline.max_source_words, "overlong": "cut"}
    if other := [name for name in given if given[name] != fixed.get(name, given[name])]:
        raise UserError(
            f"--like takes the text pipeline and the dictionaries of {folder} as they are; leave "
            f"out --{other[0].replace('_', '-')}"
        )
    return fixed | dict(given)
