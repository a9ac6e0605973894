"""A user's own pairs: a table, or parallel text files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from fairseq_curriculum.corpora.examples import Corpus, Drops, Example, merge_references
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.files import corpus_lines
from fairseq_curriculum.corpora.readers.parallel import parallel_examples
from fairseq_curriculum.corpora.readers.tables import read_table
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
) -> Corpus:
    """Each split is one table, or a file of sources followed by files of targets."""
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
    pairs = _read(train, layout, drops)
    held_out = {name: _read(files, layout, drops) for name, files in own.items()}
    rest = replace(plan, valid=0 if valid else plan.valid, test=0 if test else plan.test)
    found = split_pairs(pairs, rest, drops, origin=train[0]) | held_out
    splits = {"train": found["train"]} | {
        name: merge_references(found[name], drops) for name in ("valid", "test") if name in found
    }
    return Corpus("pairs", splits, drops, {"split": asdict(plan), "own_files": list(own)})


def _read(files: Sequence[Path], layout: Layout, drops: Drops) -> list[Example]:
    if len(files) == 1:
        pairs = read_table(files[0], layout, drops)
    else:
        sides = [(path, corpus_lines(path, layout.encoding)) for path in files]
        pairs = [
            Example(source, (reference,))
            for source, references, _ in parallel_examples(sides, drops, layout.blank_lines)
            for reference in references
        ]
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
