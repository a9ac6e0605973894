"""Quora Question Pairs: the original TSV, Kaggle's CSV, or GLUE's train.tsv and dev.tsv."""

from dataclasses import asdict, replace
from pathlib import Path

from fairseq_curriculum.corpora.examples import Corpus, Drops
from fairseq_curriculum.corpora.readers.columns import Layout
from fairseq_curriculum.corpora.readers.tables import ColumnError, read_table
from fairseq_curriculum.corpora.splits import SplitPlan, split_pairs
from fairseq_curriculum.errors import UserError

HELD_OUT_SIZE = 4000

_FOLDERS = (["quora_duplicate_questions.tsv"], ["train.tsv", "dev.tsv"], ["train.csv"])


def read_quora(path: Path, *, layout: Layout, plan: SplitPlan) -> Corpus:
    """Duplicates only. A held-out pair keeps its own line and one reference, as in the papers."""
    layout = replace(
        layout,
        format="table",
        source_column="question1",
        target_column=["question2"],
        where=("is_duplicate", "1"),
    )
    drops = Drops()
    try:
        pairs = [pair for file in _files(path) for pair in read_table(file, layout, drops)]
    except ColumnError as error:
        raise UserError(
            f"{error.columns}, not question1, question2 and is_duplicate. Kaggle's and GLUE's test "
            "files have no labels, so name their train file; for other layouts use `prepare pairs`"
        ) from error
    plan = replace(
        plan,
        valid=HELD_OUT_SIZE if plan.valid is None else plan.valid,
        test=HELD_OUT_SIZE if plan.test is None else plan.test,
    )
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
