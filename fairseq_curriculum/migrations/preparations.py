"""Release 0.1.0's defaults for `prepare pairs`, by which its data was made and named."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.defaults import default_flags, uncapped_pieces
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.manifest import MANIFEST, MANIFEST_FILE
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.text.scripts import unspaced_tokeniser

VERSION_1_SPLIT = {"split": "connected"}
_ONCE_THE_DEFAULT = [("split", "connected"), ("skip-bad-rows", True), ("quoting", "csv")]


def version_1_flags(corpus: Corpus, options: PrepareOptions) -> Flags:
    """For a recipe of version 1: its own value for each flag that `default_flags` would give."""
    unspaced = unspaced_tokeniser(options.language)
    tokenizer = options.tokenizer or ("sentencepiece" if unspaced else "moses")
    flags: Flags = {"language": "en", "tokenizer": tokenizer}
    flags["bpe-size"] = tokenizer == "sentencepiece" and uncapped_pieces(corpus)
    return {name: flags[name] for name in default_flags(corpus, options)}


def earlier_flags_of_train(flags: Flags, pairs: int, *, sized: bool) -> Iterator[Flags]:
    """Those by which `train` may have named the data of the same command, with `pairs` in INPUT.

    It named the held-out sizes of a small file, whose repeated rows it did not count, and its seed.
    It capped the pieces at 4,000, those of Moses's BPE too, unless the user gave their number.
    """
    caps: list[Flags] = [{}] if sized else [{"bpe-size": False}, {"bpe-size": 4000}]
    drawn = [f"{name}-size" for name in ("valid", "test") if name not in flags]
    sizes = [False, *range(min(100, pairs * 88 // 1000), min(100, pairs // 10) + 1)]
    plain = {name: value for name, value in flags.items() if (name, value) not in _ONCE_THE_DEFAULT}
    for own, size, cap in product([flags, plain, plain | {"seed": False}], sizes, caps):
        yield dict.fromkeys(drawn, size) | own | cap


def is_earlier(prepared: Path) -> bool:
    """Whether release 0.1.0 prepared a folder there."""
    manifest = prepared / MANIFEST_FILE
    return manifest.is_file() and "pairs_read" not in MANIFEST.read(manifest)["settings"]
