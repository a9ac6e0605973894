"""What `prepare` is asked to do with a corpus's text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from fairseq_curriculum.corpora.filters import FILTERS
from fairseq_curriculum.corpora.splits import positive_size
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.options import Options, flag, option
from fairseq_curriculum.text.languages import UNDETERMINED, language_tag
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED
from fairseq_curriculum.text.stored import PIPELINE_FILE, PIPELINES, TOKENIZERS, load_pipeline

_OF_A_VOCABULARY = (
    "tokenizer", "bpe_size", "words", "vocab_size", "min_count", "separate_dictionaries",
)  # fmt: skip
_option = partial(option, group="text")
_count = partial(_option, None, read=positive_size, metavar="N")


def _filters(text: object) -> list[str]:
    if not (kinds := str(text).replace(",", " ").split()) or not set(kinds) <= set(FILTERS):
        raise ValueError(f"give any of {','.join(FILTERS)}")
    return kinds


@dataclass(frozen=True, kw_only=True)
class TextOptions(Options):
    like: str | None = _option(
        None, "use this prepared or model folder's pipeline and dictionaries", metavar="FOLDER"
    )
    pretrained_model: str | None = _option(
        None, "a Hugging Face encoder-decoder, such as google-t5/t5-small", metavar="NAME"
    )
    language: str = _option(
        UNDETERMINED,
        "a tag such as de or en-GB; und finds English, and the languages without spaces",
        read=language_tag,
    )
    lowercase: bool = _option(False, "lower-case everything, references too")
    tokenizer: str = _option(
        None,
        "sentencepiece, the default for your own pairs, gives any text back exactly; moses, the "
        "papers', keeps R&B whole and moses-strict does not; space is for tokenised text",
        choices=TOKENIZERS,
    )
    bpe_size: int | None = _count("types in the joint BPE (default: by the corpus's size)")
    words: bool = _option(False, "whole words instead of BPE")
    vocab_size: int | None = _count("with --words: keep the N commonest")
    min_count: int | None = _count("with --words: keep those seen N times in training")
    separate_dictionaries: bool = _option(False, "with --words: one for each side")
    max_source_words: int | None = _count("the longest source; see --overlong")
    max_target_words: int | None = _count("the longest target; see --overlong")
    overlong: str | None = _option(None, "what becomes of longer ones", choices=("cut", "drop"))
    drop: Sequence[list[str]] = _option(
        (), f"training pairs to leave out: {','.join(FILTERS)}", read=_filters, metavar="KINDS"
    )

    @property
    def filters(self) -> list[str]:
        return [kind for kinds in self.drop for kind in kinds]

    def resolved(self) -> Self:
        """Checked, and with what follows from `like` or `pretrained_model` filled in."""
        given = {name: getattr(self, name) for name in self.given if getattr(self, name)}
        implied: dict[str, Any] = {"tokenizer": self.tokenizer or "moses"}
        if self.like:
            implied = _following(Path(self.like), given)
        elif self.pretrained_model:
            for name in (name for name in _OF_A_VOCABULARY if name in given):
                raise UserError(
                    f"--pretrained-model brings its own tokeniser; leave out {flag(name)}"
                )
            implied = {"tokenizer": PRETRAINED}
        options = replace(self, **implied)
        options._check()
        return options

    def _check(self) -> None:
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
    for name in (name for name in given if given[name] != fixed.get(name, given[name])):
        raise UserError(
            f"--like takes the text pipeline and the dictionaries of {folder} as they are; leave "
            f"out {flag(name)}"
        )
    return fixed
