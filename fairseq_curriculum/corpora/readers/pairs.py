"""A user's own pairs: a table, or parallel text files."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import (
    Corpus,
    Drops,
    Example,
    as_pairs,
    capped,
    merge_references,
)
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.parallel import parallel_examples
from fairseq_curriculum.corpora.readers.tables import table_examples
from fairseq_curriculum.corpora.splits import SplitPlan, default_size, split_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.symbols import split_style

_ENOUGH_HELD_OUT = 100


def read_pairs(path: Path, options: PrepareOptions) -> Corpus:
    """Each split is one table, or a file of sources followed by files of targets."""
    drops, own = Drops(), dict[str, list[Path]]()
    for name in ("valid", "test"):
        file, targets = getattr(options, name), getattr(options, f"{name}_target")
        if targets and not file:
            raise UserError(f"--{name}-target needs --{name}, the file of its sources")
        if file and getattr(options.plan, name) is not None:
            raise UserError(f"--{name} is used whole; leave out --{name}-size")
        own |= {name: [file, *targets]} if file else {}
    all_parallel = options.target and all(len(files) > 1 for files in own.values())
    if all_parallel and (options.header or options.columns or options.delimiter):
        raise UserError(
            "with --target each whole line is a sentence; leave out --header, --delimiter, --where "
            "and the column options, and remove any header from the files"
        )
    pairs = as_pairs(_read([path, *options.target], options, drops))
    held_out = {name: _read(files, options, drops) for name, files in own.items()}

    def split(plan: SplitPlan) -> Corpus:
        dropped = deepcopy(drops)
        rest = _sized(plan, own, 0)
        found = split_pairs(pairs, rest, dropped, origin=path) | held_out
        splits = {"train": found["train"]}
        for name in (name for name in ("valid", "test") if name in found):
            # The user's parallel files keep their lines, so that scores match published ones.
            parallel = len(own.get(name, ())) > 1
            examples = found[name] if parallel else merge_references(found[name], dropped)
            splits[name] = [capped(example, dropped) for example in examples]
        settings = {"split": asdict(plan), "own_files": list(own)}
        return Corpus("pairs", splits, dropped, settings, pairs[0])

    corpus = split(plan := options.plan)
    # A twentieth of a small corpus is too little to choose a checkpoint by, or to judge it.
    size = min(_ENOUGH_HELD_OUT, drawn_pairs(corpus) // 10)
    if size > default_size(drawn_pairs(corpus)) and not plan.train:
        drawn = [n for n in ("valid", "test") if n not in own and getattr(plan, n) is None]
        with suppress(UserError):  # the pairs share too many sentences for more to be set apart
            return split(_sized(plan, drawn, size))
    return corpus


def _sized(plan: SplitPlan, splits: Iterable[str], size: int) -> SplitPlan:
    sizes: dict[str, Any] = dict.fromkeys(splits, size)
    return replace(plan, **sizes)


def drawn_pairs(corpus: Corpus) -> int:
    """How many of its pairs come from INPUT, and not from the user's own valid and test files."""
    drawn = (name for name in corpus.splits if name not in corpus.settings["own_files"])
    return sum(len(example.references) for name in drawn for example in corpus.splits[name])


def _read(files: Sequence[Path], options: PrepareOptions, drops: Drops) -> list[Example]:
    if len(files) == 1:
        pairs = table_examples(files[0], options, drops)
    else:
        pairs = list(parallel_examples(files, options, drops))
    kept = []
    for pair in pairs:
        style, source = split_style(pair.source)
        if source:
            kept.append(Example(source, pair.references, style) if style else pair)
        else:
            drops.add("empty sentence")
    if not kept:
        raise UserError(f"{files[0]} holds no usable pair")
    return kept
