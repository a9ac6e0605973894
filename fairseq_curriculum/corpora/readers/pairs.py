"""A user's own pairs: a table, or parallel text files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.examples import (
    Corpus,
    Difficulties,
    Drops,
    Example,
    as_pairs,
    capped,
    merge_references,
)
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.parallel import parallel_examples
from fairseq_curriculum.corpora.readers.tables import table_examples
from fairseq_curriculum.corpora.rehearsal import Rehearsal, digest
from fairseq_curriculum.corpora.splits import SplitPlan, Splits, pair_keys, split_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.symbols import split_style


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
    if options.difficulty_column and (options.target or options.with_pairs_of):
        raise UserError(
            "--difficulty-column needs one table that holds all the training pairs, so it does not "
            "go with --target or --from; write your scores with `annotate --from-file` instead"
        )
    difficulties: Difficulties = {}
    pairs = as_pairs(read_examples([path, *options.target], options, drops, difficulties))
    held_out = {name: read_examples(files, options, drops, None) for name, files in own.items()}
    earlier = options.with_pairs_of
    rehearsal = Rehearsal(pairs, PreparedFolder.open(earlier), drops) if earlier else None
    kept = new = rehearsal.new if rehearsal else pairs
    # The other methods are the protocols of published figures, which accept an overlap.
    if options.split == "hash":
        if rehearsal:
            held_out = {n: rehearsal.without_corrected(some, drops) for n, some in held_out.items()}
        kept = _without(held_out, new, drops, path)
    undrawn: dict[str, Any] = dict.fromkeys(own, 0)
    split = partial(split_pairs, plan=replace(options.plan, **undrawn), drops=drops, origin=path)
    found = rehearsal.splits(kept, split) if rehearsal else split(kept)
    checked = earlier and held_out and options.split == "hash"
    if checked and (learnt := pair_keys(chain(*held_out.values())) & pair_keys(found["train"])):
        raise UserError(
            f"{len(learnt):,} pairs of --valid or --test are training pairs of {earlier}, so its "
            "model has learnt them; give other pairs, or accept that with --split random"
        )
    found |= held_out
    splits = {"train": found["train"]}
    for name in (name for name in ("valid", "test") if found.get(name)):
        # The user's parallel files keep their lines, so that scores match published ones.
        parallel = len(own.get(name, ())) > 1
        examples = found[name] if parallel else merge_references(found[name], drops)
        splits[name] = [capped(example, drops) for example in examples]
    settings = {"split": asdict(options.plan), "own_files": list(own), "pairs_read": len(pairs)}
    if options.plan == SplitPlan() and not (own or earlier):
        settings["stable_split"] = True
    left_out = set(map(digest, set(new).difference(kept))) if len(kept) < len(new) else set()
    if rehearsal:
        settings["corrections"], left_out = rehearsal.corrections, left_out | rehearsal.left_out
    if left_out:
        settings["left_out"] = sorted(left_out)
    return Corpus("pairs", splits, drops, settings, pairs[0], difficulties)


def _without(held_out: Splits, train: list[Example], drops: Drops, path: Path) -> list[Example]:
    """A model that has learnt a held-out pair would be judged on its memory."""
    keys = pair_keys(chain.from_iterable(held_out.values()))
    kept = [pair for pair in train if keys.isdisjoint(pair_keys([pair]))] if keys else train
    drops.add("also in valid or test", count=len(train) - len(kept))
    if train and not kept:
        raise UserError(
            f"every pair of {path} is also in --valid or --test; give other pairs there, or accept "
            "the overlap with --split random"
        )
    return kept


def read_examples(
    files: Sequence[Path], options: InputOptions, drops: Drops, difficulties: Difficulties | None
) -> list[Example]:
    if len(files) == 1:
        pairs = table_examples(files[0], options, drops, difficulties)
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
