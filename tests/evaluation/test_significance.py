import json

import numpy as np
import pytest
from pytest import approx
from sacrebleu.metrics import BLEU

from evaluation.helpers import PLAIN, noisy, sentences, write
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import Runs, score, significance
from fairseq_curriculum.evaluation.metrics.metric import sentence_mean
from support import run

REFERENCES = sentences(101)
TEST = {"source": noisy(REFERENCES, 0.5, 0), "references": [REFERENCES], "metrics": PLAIN}


def test_intervals_are_those_of_sacrebleus_command(tmp_path, monkeypatch):
    # In several blocks, as for a large test set.
    monkeypatch.setattr(significance, "_BLOCK_DRAWS", 101 * 33)
    files = {
        str(seed): write(tmp_path / f"{seed}.txt", noisy(REFERENCES, rate, seed))
        for seed, rate in enumerate([0.2, 0.2, 0.22, 0.4], start=1)
    }
    reference = write(tmp_path / "reference", REFERENCES)
    printed = run("sacrebleu", reference, "-i", *files.values(), "--paired-bs", "-f", "json")
    report = score(files, **TEST)
    for name, theirs in zip(files, json.loads(printed.stdout), strict=True):
        ours, theirs = report.systems[name]["bleu"], theirs["BLEU"]
        assert ours.score == approx(theirs["score"])
        assert (ours.interval[1] - ours.interval[0]) / 2 == approx(theirs["ci"], abs=1e-4)


def test_identical_systems_do_not_differ_on_any_metric():
    output = noisy(REFERENCES, 0.2, 1)
    for found in score({"a": output, "b": output}, **TEST).systems["b"].values():
        assert (found.versus_baseline.p_value, found.versus_baseline.significant) == (1, False)


@pytest.mark.parametrize(("won", "by_luck"), [(1, 1), (5, 0.0625), (6, 0.03125)])
def test_a_win_on_under_six_sentences_may_be_luck_as_in_a_sign_test(won, by_luck):
    references = REFERENCES[:won]
    source = ["nothing alike"] * won
    report = score({"a": references}, source=source, references=[references], metrics=["chrf"])
    gain = report.versus_copy("a", "chrf")
    assert gain.difference > 0 and gain.p_value == approx(by_luck)
    assert gain.significant == report.beats_copy("a", "chrf") == (won == 6)


def test_a_seed_fixes_the_resamples():
    first, again, other = (score({"a": REFERENCES}, **TEST, seed=s).to_dict() for s in (1, 1, 2))
    assert first == again
    assert first["systems"]["copy"] != other["systems"]["copy"]


def test_the_interval_of_a_mean_is_the_normal_one():
    values = np.random.default_rng(0).random((1, 2000))
    found = significance.Bootstrap(2000, 0).scores(
        {"m": sentence_mean(values, "")}, {"s": slice(1)}
    )
    low, high = found["s"]["m"].interval
    assert (high - low) / 2 == approx(196 * values.std() / 2000**0.5, rel=0.06)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "critical"), [(10, 2.262), (200, 1.972)])
def test_between_equals_a_low_p_value_comes_one_time_in_twenty_as_by_a_t_test(size, critical):
    rng, trials = np.random.default_rng(0), 1000
    equals = {str(n): sentence_mean(rng.random((2, size)), "") for n in range(trials)}
    found = significance.Bootstrap(1000, 0).scores(equals, {"a": slice(0, 1), "b": slice(1, 2)})
    changes = [entry.versus_baseline for entry in found["b"].values()]
    gaps = np.array([np.diff(pair.statistics[..., 0], axis=0)[0] for pair in equals.values()])
    by_t_test = np.mean(abs(gaps.mean(axis=1)) / gaps.std(axis=1, ddof=1) * size**0.5 > critical)
    assert np.mean([change.significant for change in changes]) == approx(by_t_test, abs=0.02)
    assert np.mean([change.p_value < 0.05 for change in changes]) == approx(0.05, abs=0.02)
    assert all(change.significant for change in changes if change.p_value < 0.05)


def test_runs_are_compared_by_the_mean_of_their_scores_on_shared_resamples():
    outputs = [noisy(REFERENCES, 0.1 * seed, seed) for seed in range(1, 6)]
    groups = {"base": outputs[:2], "arm": outputs[2:]}
    report = score({name: Runs(runs) for name, runs in groups.items()}, **TEST, resamples=40)
    base, arm = (report.systems[name]["bleu"] for name in groups)

    def mean_bleu(name, ids):
        references = [[REFERENCES[i] for i in ids]]
        bleu = BLEU(references=references)
        return np.mean([bleu.corpus_score([o[i] for i in ids], None).score for o in groups[name]])

    first = np.random.default_rng(12345).choice(101, 101)
    assert arm.score == approx(mean_bleu("arm", range(101))) == approx(np.mean(arm.runs))
    assert arm.resampled[0] == approx(mean_bleu("arm", first))
    assert base.resampled[0] == approx(mean_bleu("base", first))
    assert arm.versus_baseline == arm.versus(base)
    assert arm.versus_baseline.difference == approx(arm.score - base.score)
    assert arm.statistics.shape == (3, 101, 10)


def test_only_a_gain_whose_interval_is_above_zero_beats_copying():
    source = TEST["source"]
    # One sentence in 101 is mended, and over a third of the resamples lack it.
    systems = {
        "clear": REFERENCES,
        "lucky": [REFERENCES[0], *source[1:]],
        "same": Runs([source] * 3),
    }
    report = score(systems, **TEST | {"metrics": "bleu"})
    assert report.versus_copy("lucky", "bleu").difference > 0
    described = report.to_dict()["systems"]
    for system, beats in zip(systems, [True, False, False], strict=True):
        assert report.beats_copy(system) is described[system]["bleu"]["beats_copy"] is beats
    assert report.notes == [
        "lucky does not measurably beat copying the source on BLEU-4.",
        "same does not beat copying the source on BLEU-4.",
    ]


@pytest.mark.parametrize("options", [{"resamples": 0}, {"resamples": 10**9}, {"seed": -1}])
def test_unusable_bootstrap_settings_are_refused(options):
    with pytest.raises(UserError, match=f"--{next(iter(options))} is"):
        score({"a": REFERENCES}, **TEST, **options)
