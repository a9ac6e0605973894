"""A user's own pairs: a table, or parallel text files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from fairseq_curriculum.corpora.examples import (
    Corpus,
    Drops,
    Example,
    as_pairs,
    capped,
    merge_references,
)
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.files import corpus_lines
from fairseq_curriculum.corpora.readers.parallel import parallel_examples
from fairseq_curriculum.corpora.readers.tables import read_table_rows
from fairseq_curriculum.corpora.splits import SplitPlan, split_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.symbols import split_style


def read_pairs(
    train: Sequence[Path],
    *,
    valid: Sequence[Path] = (),
    test: Sequence[Path] = (),
    layout: Layout,
    plan: SplitPlan,
    merge_sources: bool | None = None,
) -> Corpus:
    """Each split is one table, or a file of sources followed by files of targets.

    By default, repeated sources in valid and test become one line with several references, except
    in the user's own parallel files: those keep their lines, so that scores match published ones.
    """
    drops = Drops()
    own = {name: files for name, files in (("valid", valid), ("test", test)) if files}
    for name in own:
        if getattr(plan, name) is not None:
            raise UserError(f"--{name} is used whole; leave out --{name}-size")
    all_parallel = all(len(files) > 1 for files in (train, *own.values()))
    if all_parallel and (layout.header or layout.columns or layout.delimiter):
        raise UserError(
            "with --target each whole line is a sentence; leave out --header, --delimiter, --where "
            "and the column options, and remove any header from the files"
        )
    pairs = as_pairs(_read(train, layout, drops))
    held_out = {name: _read(files, layout, drops) for name, files in own.items()}
    rest = replace(plan, valid=0 if valid else plan.valid, test=0 if test else plan.test)
    found = split_pairs(pairs, rest, drops, origin=train[0]) | held_out
    splits = {"train": found["train"]}
    for name in (name for name in ("valid", "test") if name in found):
        merged = len(own.get(name, ())) < 2 if merge_sources is None else merge_sources
        splits[name] = (
            merge_references(found[name], drops)
            if merged
            else [capped(e, drops) for e in found[name]]
        )
    return Corpus("pairs", splits, drops, {"split": asdict(plan), "own_files": list(own)}, pairs[0])


def _read(files: Sequence[Path], layout: Layout, drops: Drops) -> list[Example]:
    if len(files) == 1:
        pairs = read_table_rows(files[0], layout, drops)
    else:
        sides = [(path, corpus_lines(path, layout.encoding)) for path in files]
        pairs = list(parallel_examples(sides, drops, layout.blank_lines))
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
