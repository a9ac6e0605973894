import html
import re

import pytest
import sacrebleu
from matplotlib.figure import Figure

from experiments.conftest import MARKUP
from experiments.harness import SMALL
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.experiments.report.seeds import (
    compare_runs,
    detectable,
    holm,
    student_t,
    welch,
)
from fairseq_curriculum.formats.events import Curve, History, Point
from fairseq_curriculum.migrations.studies import events_in_log

SAVEFIG = Figure.savefig
FLAWED_BASELINE = ["--set", "+arms.baseline.train.flawed=true"]


def test_equal_arms_get_no_measurable_difference_in_a_page_that_stands_alone(lab, monkeypatch):
    monkeypatch.setattr(Figure, "savefig", SAVEFIG)
    label = "<i>$ED$</i>"
    printed = lab(*SMALL, "--max-update", 500, "--set", f"arms.edit-distance.label={label}")
    assert printed.startswith("There is no measurable difference in BLEU-4")
    page, markdown = ((lab.out / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert page.index("no measurable difference") < page.index("<table")
    assert [source[:14] for source in re.findall(r'(?:src|href)="(.*?)"', page)] == [
        "data:image/png"
    ] * 2
    for text in (MARKUP, label):
        assert html.escape(text) in page
        assert text not in page + markdown
    assert "The corpus is in the folder “prepared”." in markdown
    assert "begins with the pairs that need the fewest edits" in markdown
    assert (lab.out / "figures/curves.pdf").read_bytes().startswith(b"%PDF")
    latex = (lab.out / "report-tables.tex").read_text()
    assert r"\textless{}i\textgreater{}\$ED\$" in latex
    assert r"\caption{Results with 130 training pairs: Scores on test}" in latex
    assert all((lab.out / path).is_file() for path in re.findall(r"\]\((.*?\.png)\)", markdown))
    (size,) = lab.report["sizes"]
    assert size["reached_baseline"]["edit-distance"][0] == {
        "update": 400,
        "tokens": 40_000,
        "value": 40,
    }


def test_a_gain_is_named_with_sacrebleus_score_and_set_against_the_control(lab):
    printed = lab(*SMALL, "--arms", "edit-distance,random", *FLAWED_BASELINE)
    output = next(lab.out.glob("runs/baseline-seed1-*/*/output.txt")).read_text().splitlines()
    references = (lab.folder / "prepared/text/test.ref0").read_text().splitlines()
    gain = 100 - sacrebleu.corpus_bleu(output, [references]).score
    assert printed.startswith(f"Better than baseline in BLEU-4: edit-distance (+{gain:.2f}), ")
    assert "2 comparisons" in printed
    assert "edit-distance does not measurably beat the control" in printed


def test_the_primary_comparison_leads_and_cannot_be_named_afterwards(lab):
    options = [*SMALL, "--arms", "edit-distance,random", *FLAWED_BASELINE]
    printed = lab(*options, "--set", "primary=edit-distance")
    assert printed.startswith("In BLEU-4, edit-distance is better than baseline (+")
    assert "edit-distance (primary)" in (lab.out / "report.md").read_text()
    lab(*options, "--until", "train")  # to leave it out once does not take it back
    lab(*options, "--set", "primary=edit-distance", "--until", "train")
    assert "must be done beforehand" in lab(*options, "--set", "primary=random", status=1)


def test_only_the_primary_comparison_is_spared_the_correction():
    found = compare_runs({"a": [55, 56, 57], "b": [55, 56, 57]}, [50, 51, 52], primary="a")
    assert found["a"].adjusted_p == found["a"].p == pytest.approx(found["b"].adjusted_p / 2)
    assert found["a"].detectable < found["b"].detectable


def test_five_seeds_can_find_two_standard_deviations():
    # The exact figure, from scipy's noncentral t distribution, is 2.024.
    runs = [-1, -1, 0, 1, 1]
    assert detectable(runs, runs, 0, alpha=0.05) == pytest.approx(2.024, abs=0.01)


def test_an_arm_that_gets_there_in_fewer_updates_is_called_sooner(lab):
    options = ["--set", "train.max-update=500", "--set", "+arms.edit-distance.train.max-update=100"]
    # 39, at three fifths of each budget, is the first score of at least 0.95 * 40.
    # Validations are up to 100 updates apart, so tied runs have a variance of 100² / 12. With two
    # in each arm, the error is 28.87 on 2 degrees of freedom, and 4.303 of those make 124.
    assert lab(*SMALL, *options).splitlines()[1] == (
        "Sooner than baseline: edit-distance (-240 updates, 95% interval -364 to -116). The mean "
        "updates to reach 95% of the mean best dev BLEU of baseline are: baseline 300; "
        "edit-distance 60."
    )
    assert lab.report["sizes"][0]["sooner"]["edit-distance"]["measurable"]


def test_two_seeds_that_tie_one_validation_earlier_are_not_called_sooner(lab):
    options = ["--set", "train.max-update=500", "--set", "+arms.edit-distance.train.max-update=400"]
    assert (
        "\nedit-distance is not measurably sooner or later than baseline (-60 updates, "
        "95% interval -184 to +64)."
    ) in lab(*SMALL, *options, "--set", "primary=edit-distance")


def test_a_description_keeps_its_paragraphs(lab):
    lab(*SMALL, "--set", r'description="Our own\npairs\n\nFrom 2020"')
    assert "\n\nOur own pairs\n\nFrom 2020\n\nThe corpus is" in (lab.out / "report.md").read_text()


def test_the_verdict_says_nothing_of_an_arm_that_failed(lab):
    lab(
        *SMALL, "--arms", "edit-distance,length", "--set", "+arms.length.train.crash=true", status=1
    )
    assert lab.report["sizes"][0]["verdict"][0].endswith("the arms that could be tested.")


def test_the_report_gives_the_t_that_was_used_and_says_if_training_ended_by_then(lab):
    printed = lab(*SMALL, "--max-update", 500, "--train-flags=--competence-steps 900")
    assert "In 2 of 2 runs with a curriculum, training ended by T" in printed
    (size,), markdown = lab.report["sizes"], (lab.out / "report.md").read_text()
    assert (size["competence_steps"], size["competence_steps_by_rule"]) == (900, 300)
    assert "edit-distance 900" in markdown
    assert "which is T" not in markdown


def test_runs_from_before_and_after_a_change_in_training_are_not_compared(lab, monkeypatch):
    lab(*SMALL, "--arms", "baseline", "--until", "decode")
    earlier = sorted((lab.out / "runs").iterdir())
    monkeypatch.setenv("STAND_IN_TRAINING", "3")
    printed = lab(*SMALL)
    assert printed.startswith("No verdict: an upgrade changed")
    assert all(run.name in printed and (run / "checkpoint_best.pt").is_file() for run in earlier)
    for run in earlier:
        run.rename(lab.folder / run.name)
    assert lab(*SMALL).startswith("There is no measurable difference")


def test_one_seed_gets_no_verdict_however_large_the_gap(lab):
    assert lab(*SMALL, "--seeds", "1", *FLAWED_BASELINE).startswith("No verdict: one seed")


@pytest.mark.parametrize(
    ("freedom", "critical"), [(1, 12.706), (2, 4.303), (4, 2.776), (1e9, 1.96)]
)
def test_students_t_agrees_with_the_printed_tables(freedom, critical):
    assert student_t(critical, freedom) == pytest.approx((0.05, critical), rel=1e-3)


def test_seeds_and_sentences_both_widen_the_interval():
    # Each variance is 1, so the standard error is sqrt(2/3), on 4 degrees of freedom.
    interval, p = welch([51, 52, 53], [50, 51, 52], sentence_variance=0)
    assert interval == pytest.approx((1 - 2.267, 1 + 2.267), abs=1e-3)
    assert p == pytest.approx(0.2879, abs=1e-4)
    interval, _ = welch([52, 52], [51, 51], sentence_variance=4)
    assert interval == pytest.approx((1 - 3.92, 1 + 3.92), abs=1e-2)


def test_holm_multiplies_by_the_comparisons_left_and_keeps_the_order():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert adjusted == pytest.approx({"d": 0.02, "a": 0.03, "c": 0.06, "b": 0.06})


def test_on_loss_t_is_where_a_tokens_likelihood_is_within_the_share_of_its_best():
    # -log2(0.95) is 0.074 bits.
    points = [Point(100 * i, 0, loss) for i, loss in enumerate([6, 3.08, 3.07, 3, 3.2], 1)]
    assert Curve("loss", points).competence_steps(0.95) == 300


def test_an_earlier_releases_resumed_log_counts_each_update_once(tmp_path):
    def lines(update, tokens, loss):
        return (
            f'0 | INFO | train_inner | {{"epoch": 1, "wpb": "{tokens}", '
            f'"num_updates": "{update}"}}\n'
            f'0 | INFO | valid | {{"epoch": 1, "valid_loss": "{loss}", '
            f'"valid_num_updates": "{update + 2}"}}\n'
        )

    log = tmp_path / "train.log"
    log.write_text(
        lines(10, 50, 5) + lines(20, 1, 1) + '0 | INFO | valid | {"ep' + lines(20, 70, 4)
    )
    assert History.of(events_in_log(log)).curve == Curve(
        "loss", [Point(12, 640, 5), Point(22, 1340, 4)]
    )


def test_seen_and_unseen_sources_and_cut_references_get_sacrebleus_scores(lab):
    pairs = [(f"the {n} red cats sat on a mat", f"on a mat sat {n} red cats now") for n in range(9)]
    # The first source is a training target, in other case; the second is a training source.
    test = [("On a mat sat 0 red cats now.", "on a mat there sat 0 red cats"), pairs[1]]
    test += [(f"the {n} big dogs ran to a park", f"to a park the {n} big dogs ran") for n in "abc"]
    for name, rows in {"train": pairs, "test": test}.items():
        (lab.folder / f"{name}.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in rows))
    flags = "--tokenizer space --max-target-words 6 --overlong cut --split random"
    held_out = ["--valid", "test.tsv", "--test", "test.tsv"]
    assert main(["prepare", "pairs", "train.tsv", "cut", *flags.split(), *held_out]) == 0
    lab(*SMALL, input="cut")
    found = lab.report["sizes"][0]["rescored"]
    cut = [(source, " ".join(target.split()[:6])) for source, target in test]
    for condition, rows in {"seen": test[:2], "unseen": test[2:], "cut to 6 words": cut}.items():
        sources, references = zip(*rows, strict=True)
        expected = sacrebleu.BLEU(max_ngram_order=2).corpus_score(sources, [references]).score
        assert found[condition]["sentences"] == len(rows)
        assert found[condition]["systems"]["copy"]["bleu2"] == pytest.approx([expected])
    assert "BLEU-2, unseen" in (lab.out / "report.md").read_text()
