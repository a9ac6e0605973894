"""Outputs for a person to read: marked edits, and tables with scores."""

import csv
import io
import json
import sys

import pytest

from corpora.helpers import parquet, workbook
from decoding.trained import HELD_OUT, command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding import Paraphrase, Result
from fairseq_curriculum.decoding.augmenting import Added, BinaryAugmenter
from fairseq_curriculum.decoding.console import as_diff
from fairseq_curriculum.tables.files import open_table
from fairseq_curriculum.tables.table import Layout


def test_a_diff_marks_words_in_brackets_or_on_a_terminal_in_colour(monkeypatch):
    texts = ["You are late!", "u r so late\x1b[2J"]
    result = Result("u r so late", tuple(Paraphrase(text, None) for text in texts))
    assert as_diff(result) == "[-u r so-]{+You are+} late{+!+}\tu r so late{+\\x1b[2J+}"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert as_diff(result).startswith("\x1b[9;31mu r so\x1b[0m\x1b[4;32mYou are\x1b[0m late")


def test_two_columns_are_done_in_turn_with_their_scores(rewriter, capsys):
    csv.writer(table := io.StringIO()).writerows([["a", "b"], HELD_OUT[:2], [HELD_OUT[2], ""]])
    _, once = command("paraphrase", rewriter, "--column", "a", "--scores", stdin=table.getvalue())
    assert command("paraphrase", rewriter, "--column", "b", stdin=once)[0] == 1
    assert "--output-column" in capsys.readouterr().err
    flags = "--column", "b", "--output-column", "new, b", "--scores"
    first, second = csv.DictReader(
        io.StringIO(command("paraphrase", rewriter, *flags, stdin=once)[1])
    )
    a, b = (result.paraphrases[0] for result in Paraphraser.load(rewriter).stream(HELD_OUT[:2]))
    assert (first["paraphrase"], first["new, b"]) == (a.text, b.text)
    scores = [float(first[name]) for name in ("score", "new, b_score")]
    assert scores == pytest.approx([a.score, b.score], abs=1e-3)
    assert second["new, b_score"] == second["new, b_flags"] == ""
    record = json.dumps({"b": HELD_OUT[1]})
    written = json.loads(command("paraphrase", rewriter, *flags, stdin=record)[1])
    assert written["new, b_score"] == pytest.approx(b.score, abs=1e-3)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_binary_table_gets_its_score_as_a_number(tmp_path, suffix):
    given = workbook(one=[["a"], ["hi"]]) if suffix == "xlsx" else parquet([{"a": "hi"}])
    table = BinaryAugmenter(given, "a", Added("b", has_score=True), None)
    results = [
        Result(s, (Paraphrase("Hello", -0.25),)) for chunk in table.sentences() for s in chunk
    ]
    (path := tmp_path / f"out.{suffix}").write_bytes(table.content(results))
    written = open_table(path, "utf-8", Layout(header=True))
    row = next(written.rows).values
    assert float(row[written.key(written.index("b_score"))]) == -0.25
