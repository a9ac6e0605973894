"""What `train` says of the learning curve, and its report.html."""

import re
from pathlib import Path

import pytest

from fairseq_curriculum.autotrain import TrainedModel
from fairseq_curriculum.autotrain.page import write_page
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.formats.events import Curve, Point

ROWS = [
    ("u are late for it", "you are late for it", "oh you are late for it"),
    ("u go to the <b>shop</b> now", "you go to the <b>shop</b> now", "u go to the <b>shop</b> now"),
    ("it is gr8 to be here", "<script>it</script> is gr8", "it is great to be here"),
]


def trained(folder, losses=(3.0, 2.0, 1.9)):
    sources, outputs, references = zip(*ROWS, strict=True)
    report = score(
        {"model": outputs}, source=sources, references=[references], metrics=["bleu", "ibleu"]
    )
    return TrainedModel(
        path=Path("m"), work_dir=folder, arch="rewriter", updates=1, mode="rewrite", style=None,
        mode_reason="", splits=["test"], report=report,
        curve=Curve("loss", [Point(n, n, loss) for n, loss in enumerate(losses, 1)]),
    )  # fmt: skip


@pytest.mark.parametrize(
    ("losses", "verdict"),
    [
        ((3.0, 2.0, 1.9), "still improving: it went from 2.00 to 1.90"),
        ((3.0, 2.0, 2.5), "levelled off"),
        ((3.0, 2.0, 1.999), "levelled off"),
        ((3.0,), "too few validations"),
    ],
)
def test_the_last_third_of_training_tells_whether_more_would_help(tmp_path, losses, verdict):
    assert verdict in trained(tmp_path, losses).about_learning()


def test_the_page_counts_edits_marks_them_and_keeps_sentences_as_text(tmp_path):
    write_page(trained(tmp_path))
    page = (tmp_path / "report.html").read_text()
    made, missed, best, worst = page.split("<h3>")[1:]
    assert re.findall(">([^<>]+)</td>", made)[:4] == ["u", "you", "2", "1"]
    assert re.findall(">([^<>]+)</td>", missed) == [
        "u",
        "oh you",
        "1",
        "1",
        "gr8",
        "great",
        "1",
        "1",
    ]
    assert "<del>u</del><ins>you</ins> are late" in best.split("<figure>")[1]
    assert "&lt;script&gt;" in best + worst and "<script" not in page and "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
