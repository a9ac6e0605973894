from importlib import import_module
from pathlib import Path

import pytest

from fairseq_curriculum import moved
from released.interface import interface
from support import run

# These defaults now follow the language or --like, and are otherwise the same.
BY_LANGUAGE = (
    "--language defaults to 'en'",
    "--tokenizer defaults to 'moses'",
    "score: --tokenize defaults to '13a'",
    "score: -tok defaults to '13a'",
    "score takes tokenize by keyword, by default '13a'",
)


def test_every_released_flag_and_exported_name_is_as_it_was():
    """interface.txt is what `python interface.py` printed at commit 4b7b991."""
    released = Path(__file__).with_name("interface.txt").read_text().splitlines()
    missing = sorted(set(released) - set(interface()))
    assert [line for line in missing if not any(end in line for end in BY_LANGUAGE)] == []


@pytest.mark.parametrize(
    "statement",
    [
        "from fairseq_curriculum.corpora.pipeline import TextPipeline as P, clean, MARKER;"
        "assert P(merges=()).encode(clean(' ab ')) == f'a{MARKER} b' and P.load",
        "from fairseq_curriculum.corpora import pairs; assert pairs.read_pairs",
        "from fairseq_curriculum.decoding.exporting import export",
        "from fairseq_curriculum.evaluation.metrics import COPY, choose, sentence_mean",
        "from fairseq_curriculum.experiments.recipe import SHIPPED, load_recipe",
    ],
)
def test_an_import_from_where_a_module_lay_still_works(statement):
    run("python", "-c", statement)


def test_every_former_module_leads_to_its_successors():
    for old, homes in moved.HOMES.items():
        for home in homes.split():
            import_module(f"fairseq_curriculum.{home}")
        assert not hasattr(import_module(f"fairseq_curriculum.{old}"), "nothing_of_the_kind")
    assert import_module("fairseq_curriculum.models.transeq").Transeq.has_transformer
