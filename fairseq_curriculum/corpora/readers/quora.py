"""Quora Question Pairs: the original TSV, Kaggle's CSV, or GLUE's train.tsv and dev.tsv."""

from dataclasses import asdict, replace
from pathlib import Path

from fairseq_curriculum.corpora.examples import Corpus, Drops, as_pairs
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.labels import condition
from fairseq_curriculum.corpora.readers.tables import table_examples
from fairseq_curriculum.corpora.splits import split_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.tables.table import ColumnError

HELD_OUT_SIZE = 4000

_FOLDERS = (["quora_duplicate_questions.tsv"], ["train.tsv", "dev.tsv"], ["train.csv"])


def read_quora(path: Path, options: PrepareOptions) -> Corpus:
    """Duplicates only. A held-out pair keeps its own line and one reference, as in the papers."""
    options = replace(
        options,
        format="table",
        source_column="question1",
        target_column=["question2"],
        where=[condition("is_duplicate=1")],
        cell_lists=False,
        skip_bad_rows=True,  # users do not write these files, and so cannot be asked to mend them
        split="random" if options.split == "random" else "connected",
        valid_size=HELD_OUT_SIZE if options.valid_size is None else options.valid_size,
        test_size=HELD_OUT_SIZE if options.test_size is None else options.test_size,
    )
    drops, plan = Drops(), options.plan
    try:
        pairs = as_pairs(
            e for file in _files(path) for e in table_examples(file, options, drops, {})
        )
    except ColumnError as error:
        raise UserError(
            f"{path} lacks one of the columns question1, question2 and is_duplicate. Kaggle's and "
            "GLUE's test files have no labels, so name their train file; for other layouts use "
            "`prepare pairs`"
        ) from error
    splits = split_pairs(pairs, plan, drops, origin=path)
    return Corpus("quora", splits, drops, {"split": asdict(plan)}, pairs[0])


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for names in _FOLDERS:
        if (path / names[0]).is_file():
            return [path / name for name in names if (path / name).is_file()]
    expected = ", ".join(names[0] for names in _FOLDERS)
    raise UserError(f"{path} holds none of {expected}; name Quora's file itself")
