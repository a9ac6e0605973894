"""A first look at a file of pairs, which decides how it is prepared."""

import logging
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

from fairseq_curriculum.autotrain.request import Request
from fairseq_curriculum.corpora.encoding import default_bpe_size
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.options import add_options, read_corpus, text_settings
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.corpora.splits import default_size
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.flags import Flags, words
from fairseq_curriculum.text.scripts import mostly_unspaced, unspaced_tokeniser

logger = logging.getLogger(__name__)

NOT_OFFERED = ("like", "pretrained-model", "separate-dictionaries")
"""Options of `prepare` that `train` gives itself, or that its models cannot work with."""

_NEGATABLE = ("header", "cell-lists", "merge-sources")
_MOST_PIECES = 4000  # the output layer is most of a small model's work
_ENOUGH_HELD_OUT = 100
_SCRIPTS = {
    "ja": "\u3041-\u30ff",
    "th": "\u0e01-\u0e7f",
    "lo": "\u0e80-\u0eff",
    "bo": "\u0f00-\u0fff",
    "my": "\u1000-\u109f",
    "km": "\u1780-\u17ff",
}


def prepare_flags(request: Request) -> Flags:
    """The user's options for `prepare pairs`, and defaults for those that were left out.

    It reads every file, so whatever `prepare` would refuse in them is refused here.
    """
    given = _as_flags(request.options)
    if request.from_model:
        given["like"] = str(request.from_model)
    if request.pretrained_model:
        given["pretrained-model"] = request.pretrained_model
    args = _parse(request.input, given)
    text_settings(args)
    with _quietly():
        corpus = read_corpus(args)
        chosen = _held_out(corpus, args)
        try:
            if chosen:
                read_corpus(_parse(request.input, chosen | given))
        except UserError:  # the pairs share too many sentences for more to be set apart
            chosen = {}
    if not (args.language or args.like) and (language := _unspaced_language(corpus)):
        logger.info(f"the text has no spaces, and is taken for --language {language}")
        chosen["language"] = language
    if not (args.like or args.pretrained_model or args.words):
        chosen["tokenizer"] = "sentencepiece"
        spaced = not unspaced_tokeniser(chosen.get("language") or args.language or "")
        if spaced and default_bpe_size(_running_words(corpus)) > _MOST_PIECES:
            chosen["bpe-size"] = _MOST_PIECES
    return chosen | given


def _as_flags(options: Mapping[str, Any]) -> Flags:
    flags: Flags = {}
    for name, value in options.items():
        if (flag := name.replace("_", "-")) in NOT_OFFERED:
            raise UserError(f"train has no option {name}")
        if value is False and flag in _NEGATABLE:
            flags[f"no-{flag}"] = True
        elif isinstance(value, list | tuple):
            flags[flag] = list(map(str, value))
        else:
            flags[flag] = value if isinstance(value, bool) else str(value)
    return flags


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message.removeprefix("argument "))


def _parse(input: Path, flags: Flags) -> Namespace:
    parser = _Parser(allow_abbrev=False, add_help=False)
    add_options(parser, CORPORA["pairs"])
    return parser.parse_args(words(flags), Namespace(corpus="pairs", input=input))


@contextmanager
def _quietly() -> Iterator[None]:
    """`prepare` will say the same of the files."""
    readers = logging.getLogger("fairseq_curriculum.corpora")
    level = readers.level
    readers.setLevel(logging.ERROR)
    try:
        yield
    finally:
        readers.setLevel(level)


def _held_out(corpus: Corpus, args: Namespace) -> Flags:
    """A twentieth of a small corpus is too little to choose a checkpoint by, or to judge it."""
    drawn = [name for name in corpus.splits if name not in corpus.settings["own_files"]]
    total = sum(len(example.references) for name in drawn for example in corpus.splits[name])
    size = min(_ENOUGH_HELD_OUT, total // 10)
    if size <= default_size(total) or args.train_size:
        return {}
    return {f"{name}-size": size for name in ("valid", "test") if not getattr(args, name)}


def _unspaced_language(corpus: Corpus) -> str | None:
    """Without it, BLEU would take a whole clause for one word."""
    sources = [example.source for example in islice(corpus.splits["train"], 1000)]
    if not mostly_unspaced(sources):
        return None
    text = "".join(sources)
    counts = {code: len(re.findall(f"[{letters}]", text)) for code, letters in _SCRIPTS.items()}
    commonest = max(counts, key=counts.__getitem__)
    return commonest if counts[commonest] > len(text) / 20 else "zh"


def _running_words(corpus: Corpus) -> int:
    pairs = corpus.splits["train"]
    return sum(source.count(" ") + targets[0].count(" ") + 2 for source, targets, _ in pairs)
