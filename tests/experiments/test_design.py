"""What makes a study's answer worth having: its arms, its stopping rule and its warnings."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu

from experiments.harness import PLAIN, SMALL
from fairseq_curriculum.experiments.recipe.loading import load_recipe
from fairseq_curriculum.experiments.run import dry_run, pilot
from fairseq_curriculum.experiments.run.annotating import Annotate
from fairseq_curriculum.experiments.run.dry_run import check_flags
from fairseq_curriculum.formats.events import Curve, Point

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


def test_compare_gives_its_arms_trains_flags_and_decodes_as_train_does(lab):
    script = lab("--dry-run", "--competence-steps", 7, recipe="compare")
    # 130 short pairs get the fewest updates.
    assert script.count("--arch rewriter ") == script.count("--max-update 400 ") == 18
    assert script.count("fairseq-curriculum export ") == script.count(" paraphrase ") == 18
    script = lab("--dry-run", "--patience", 3, recipe="compare")
    assert "--lr-scheduler inverse_sqrt " in script
    assert "--max-update" not in script and "--total-num-update" not in script


@pytest.mark.parametrize(
    "change",
    ["--generate-flags=--lenpen 2", "--set=train.arch=lstm", "--set=+decodings.tuned.lenpen=2"],
)
def test_compare_decodes_by_fairseq_generate_where_a_model_folder_cannot_serve(lab, change):
    script = lab("--dry-run", change, recipe="compare")
    assert (script.count("fairseq-generate "), script.count(" export ")) == (18, 0)


def test_a_recipe_of_version_1_prepares_pairs_as_its_release_did(lab):
    Path("pairs.tsv").write_text("".join(f"say it {i}\ttell me {i}\n" for i in range(200)))
    old, new = (lab("--dry-run", input="pairs.tsv", recipe=r) for r in (PLAIN, "compare"))
    assert " --tokenizer moses --split connected " in old
    assert " --tokenizer sentencepiece >> " in new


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
    def copy(step):
        sidecar = step.prepared / f"bin/train.src-tgt.difficulty.{step.difficulty}.json"
        return SimpleNamespace(argv=["cp", step.flags["checkpoint"], sidecar])

    monkeypatch.setattr(Annotate, "command", property(copy))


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
    assert pilot._copying(prepared) == sacrebleu.corpus_bleu(source, [reference]).score


def test_a_t_that_takes_up_the_budget_is_warned_of_unless_no_arm_uses_it(lab, monkeypatch, caplog):
    monkeypatch.setattr(pilot, "_NEARLY_ALL", 0.6)  # the stand-in's T is 60% of the budget
    monkeypatch.setattr(pilot, "_FAR_BELOW", 0)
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
    assert ["T is 950 of the 1,000" in said for said in pilot.warnings(part)] == [True] * warned


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("competence-power=-1", "--competence-power must be above 0"),
        ("competence-init=7", "--competence-init must lie between 0 and 1"),
        ("difficulty=lenght", "the prepared folder has no difficulty named 'lenght'"),
    ],
)
def test_a_dry_run_refuses_a_curriculum_that_could_not_start(lab, monkeypatch, setting, cause):
    monkeypatch.setattr(dry_run, "check_flags", check_flags)
    said = lab(*SMALL, "--set", f"+arms.edit-distance.train.{setting}", "--dry-run", status=1)
    assert f"train edit-distance-seed1: {cause}" in said


def test_a_dry_run_asks_fairseq_about_the_flags_of_every_arm(lab, monkeypatch):
    monkeypatch.setattr(dry_run, "check_flags", check_flags)
    said = lab(*SMALL, "--set", "+arms.edit-distance.train.dropuot=0.1", "--dry-run", status=1)
    # The baseline's training and decoding come first, and have passed.
    assert "train edit-distance-seed1: unrecognized arguments: --dropuot" in said
    assert not lab.out.exists()


@pytest.mark.parametrize("study", ["disfl-qa", "disfl-qa-t5", "shakespeare"])
def test_the_recipes_in_the_studies_folder_load(study):
    recipe = load_recipe(str(Path(__file__).parents[2] / "studies" / f"{study}.toml"))
    assert recipe.baseline.train["difficulty"] == "none"
    assert (recipe["primary"], len(recipe["seeds"])) == ("edit-distance", 5)
