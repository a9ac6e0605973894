"""What makes a study's answer worth having: its arms, its stopping rule and its warnings."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu

from experiments.harness import SMALL
from fairseq_curriculum.experiments.recipe.loading import load_recipe
from fairseq_curriculum.experiments.run import doubts, dry_run, flag_check, progress
from fairseq_curriculum.experiments.run.annotating import Annotate
from fairseq_curriculum.experiments.run.curve import Curve, Point
from fairseq_curriculum.experiments.run.steps import Train

TRAIN = ["--until", "train"]
DIFFICULTY = "arms.edit-distance.train.difficulty"


def test_a_share_of_the_budget_gives_t_without_waiting_for_the_baseline(lab):
    for share in (["--competence-share", 0.4], ["--train-flags=--competence-share 0.4"]):
        script = lab(*SMALL, "--max-update", 500, *share, "--dry-run")
        assert script.count("--competence-steps 200 ") == 2
        assert "PENDING" not in script
        assert "competence-share" not in script
    assert "both give T" in lab("--competence-share", 0.4, "--competence-steps", 9, status=1)


def test_patience_lifts_the_recipes_budget_but_not_one_that_is_typed(lab):
    script = lab(*SMALL, "--patience", 3, "--dry-run")
    assert script.count("--patience 3 ") == 4
    assert "--max-update" not in script
    assert "--validate-interval-updates 150 " in script  # still 5% of the recipe's 3,000
    assert "--max-update 900 " in lab(*SMALL, "--patience", 3, "--max-update", 900, "--dry-run")
    assert "would never stop" in lab("--set", "open-ended=true", status=1)


def test_patience_alone_is_refused_where_the_rate_falls_to_zero(lab):
    options = [*SMALL, "--set", "+train.total-num-update=100%", "--patience", 3, "--dry-run"]
    assert "falls to 0 at a set update" in lab(*options, status=1)
    assert "--total-num-update 900 " in lab(*options, "--max-update", 900)


def test_an_arm_cannot_become_primary_after_its_report_by_way_of_other_arms_or_seeds(lab):
    lab(*SMALL)
    primary = [*SMALL, "--set", "primary=edit-distance", *TRAIN]
    lab(*primary, "--arms", "baseline")
    assert "already reported" in lab(*primary, "--seeds", 7, status=1)
    assert "already reported" in lab(*primary, status=1)


def test_a_difficulty_that_prepare_does_not_write_is_annotated_once(lab):
    options = [*SMALL, "--set", f"{DIFFICULTY}=edit-distance-char", *TRAIN]
    lab(*options)
    assert Path("prepared/bin/train.src-tgt.difficulty.edit-distance-char.npy").is_file()
    lab(*options)
    (record,) = lab.out.glob("data/annotate-*/step.json")
    assert (len(json.loads(record.read_text())["attempts"]), lab.calls()) == (1, [])


@pytest.fixture
def stand_in_loss(monkeypatch):
    argv = property(lambda step: ["cp", step.flags["checkpoint"], step.product])
    monkeypatch.setattr(Annotate, "argv", argv)


@pytest.mark.usefixtures("stand_in_loss")
def test_the_loss_is_that_of_the_first_baseline_and_the_report_counts_its_cost(lab):
    options = [*SMALL, "--set", f"{DIFFICULTY}=loss", "--max-update", 500]
    assert "one run of baseline, of 500 updates" in lab(*options)
    (name,) = {call["--difficulty"] for call in lab.calls("train")} - {"none"}
    sidecar = Path(f"prepared/bin/train.src-tgt.difficulty.{name}.json")
    model = json.loads(sidecar.read_text())
    assert [model[model.index(flag) + 1] for flag in ("--difficulty", "--seed")] == ["none", "1"]

    lab(*options, "--train-flags=--dropout 0.5", *TRAIN)
    assert name not in {call["--difficulty"] for call in lab.calls("train")}

    sidecar.unlink()
    assert "not wholly decoded" not in lab(*options)
    assert lab.calls() == []


def test_a_sidecar_named_loss_that_the_user_wrote_is_used_as_it_is(lab):
    for suffix in ("json", "npy"):
        stem = "prepared/bin/train.src-tgt.difficulty"
        shutil.copy(f"{stem}.length.{suffix}", f"{stem}.loss.{suffix}")
    script = lab(*SMALL, "--set", f"{DIFFICULTY}=loss", "--dry-run")
    assert "--difficulty loss " in script
    assert "annotate" not in script


def test_a_baseline_far_below_copying_stops_a_cautious_study_at_once(lab, caplog):
    # The stand-in's best dev BLEU at this rate is 40 less five doublings of 5.
    options = [*SMALL, "--set", "tune.lr=[0.064]", "--jobs", 1]
    shutil.copy("prepared/text/valid.ref0", "prepared/text/valid.src")
    assert "has stopped" in lab(*options, "--stop-on-warning", status=1)
    assert "best dev BLEU is 15.0, and copying the source scores 100.0" in caplog.text
    assert len(lab.calls()) == 1
    assert "far below copying (15.0 against 100.0 BLEU)" in lab(*options)


def test_the_copy_score_is_sacrebleus_against_the_first_reference(prepared):
    source, reference = (
        (prepared / f"text/valid.{side}").read_text().splitlines() for side in ("src", "ref0")
    )
    assert doubts._copying(prepared) == sacrebleu.corpus_bleu(source, [reference]).score


def test_a_t_that_takes_up_the_budget_is_warned_of_unless_no_arm_uses_it(lab, monkeypatch, caplog):
    monkeypatch.setattr(doubts, "_NEARLY_ALL", 0.6)  # the stand-in's T is 60% of the budget
    monkeypatch.setattr(doubts, "_FAR_BELOW", 0)
    options = [*SMALL, "--max-update", 500, "--stop-on-warning", *TRAIN]
    lab(*options, status=1)
    assert "T is 300 of the 500 updates" in caplog.text
    lab(*options, "--competence-share", 0.5)


@pytest.mark.parametrize(("patience", "warned"), [(0, True), (2, False), (3, True)])
def test_t_is_set_against_where_the_baseline_ended_unless_patience_ended_it(patience, warned):
    scores = {900: 4.0, 950: 3.0, 975: 3.5, 1000: 3.5}
    first = SimpleNamespace(
        done=True,
        flags={"max-update": 9000, "max-epoch": 2, "patience": patience, "competence-steps": 950},
        curve=Curve("loss", [Point(update, 0, loss) for update, loss in scores.items()]),
    )
    part = SimpleNamespace(runs=[SimpleNamespace(train=first)], rule_steps=950)
    assert ["T is 950 of the 1,000" in doubt for doubt in doubts.doubts(part)] == [True] * warned


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("competence-power=-1", "--competence-power must be above 0"),
        ("competence-init=7", "--competence-init must lie between 0 and 1"),
        ("difficulty=lenght", "the prepared folder has no difficulty named 'lenght'"),
    ],
)
def test_a_dry_run_refuses_a_curriculum_that_could_not_start(lab, monkeypatch, setting, cause):
    monkeypatch.setattr(dry_run, "check_flags", flag_check.check_flags)
    parsed = SimpleNamespace(run=lambda *_, **__: SimpleNamespace(returncode=0))
    monkeypatch.setattr(flag_check, "subprocess", parsed)
    said = lab(*SMALL, "--set", f"+arms.edit-distance.train.{setting}", "--dry-run", status=1)
    assert f"train edit-distance-seed1: {cause}" in said


def test_a_dry_run_asks_fairseq_about_the_flags_of_every_arm(lab, monkeypatch):
    monkeypatch.setattr(dry_run, "check_flags", flag_check.check_flags)
    said = lab(*SMALL, "--set", "+arms.edit-distance.train.dropuot=0.1", "--dry-run", status=1)
    # The baseline's training and decoding come first, and have passed.
    assert "train edit-distance-seed1: the key 'dropuot' is refused" in said
    assert not lab.out.exists()


def test_the_time_left_gives_each_arm_its_own_pace(tmp_path, monkeypatch):
    flags = {"max-update": 1000}
    steps = [
        Train(name=n, arm=n[0], folder=tmp_path / n, flags=flags, prepared=tmp_path, ranks=1)
        for n in ("a1", "b1", "b2", "b3")
    ]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=iter([0, 0, 100]).__next__))
    meter = progress.Progress()
    for counts in ((100, 100), (600, 200)):
        for step, count in zip(steps, counts, strict=False):
            step.folder.mkdir(exist_ok=True)
            step.log.write_text(f'{{"num_updates": "{count}", "lr": "0"}}')
        line = meter.line(steps, running=2)
    # 400 updates at 0.2 s and 2,800 at 1 s, two at a time.
    assert line.endswith("about 0:24:00 of training left")


@pytest.mark.parametrize("study", ["disfl-qa", "disfl-qa-t5", "shakespeare"])
def test_the_recipes_in_the_studies_folder_load(study):
    recipe = load_recipe(str(Path(__file__).parents[2] / "studies" / f"{study}.toml"))
    assert recipe.baseline.train["difficulty"] == "none"
    assert (recipe["primary"], len(recipe["seeds"])) == ("edit-distance", 5)
