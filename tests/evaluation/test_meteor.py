"""METEOR loads its paraphrase table for many seconds, so one run serves all that needs it."""

import csv
import json
import os
import shutil
import subprocess
from collections import defaultdict
from importlib.util import find_spec
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

import pytest
from pytest import approx

from evaluation.helpers import scores
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.metrics import meteor
from support import built_once, real_data

needs_java = pytest.mark.skipif(
    not (shutil.which("java") or os.environ.get("CI")), reason="METEOR needs Java"
)

# Outputs with their references. The expected values below are pycocoevalcap 1.2's.
CASES = {
    "whole": [("The cat sat.", ["the cat sat ."])],
    "stages": [("The cats began a big meal as well.", ["A cat also started the large meal."])],
    "accents": [("Él está aquí, È vero", ["él estó aquí, è vero", "no"])],
    "bars": [("the ||| cat sat.", ["the cat|||sat\r."])],
    "empty": [("", ["a dog ran"]), (".", ["a dog ran"]), ("|||", ["a dog ran"])],
}


def e2e():
    """TGen's outputs, each with its references."""
    folder, references = real_data("oracles/e2e"), defaultdict(list)
    with (folder / "testset_w_refs.csv").open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            references[row["mr"]].append(row["ref"])
    with (folder / "tgen.tsv").open(encoding="utf-8", newline="") as stream:
        return [(r["output"], references[r["MR"]]) for r in csv.DictReader(stream, delimiter="\t")]


def as_coco_tokenises(rows):
    from pycocoevalcap.tokenizer import ptbtokenizer as ptb

    jar = Path(ptb.__file__).with_name(ptb.STANFORD_CORENLP_3_4_1_JAR)
    java = ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer"]
    text = "\n".join(line.replace("\n", " ") for out, refs in rows for line in [out, *refs])
    printed = subprocess.check_output(
        [*java, "-preserveLines", "-lowerCase"], input=text, encoding="utf-8"
    )
    lines = (
        " ".join(word for word in line.rstrip().split(" ") if word not in ptb.PUNCTUATIONS)
        for line in printed.split("\n")
    )
    return [(next(lines), [next(lines) for _ in refs]) for _, refs in rows]


def columns(rows):
    """The outputs, then each reference file."""
    return [[out for out, _ in rows], *zip_longest(*(refs for _, refs in rows), fillvalue="")]


def nlg_eval():
    folder = real_data("oracles/nlg-eval")
    for case in json.loads((folder / "expected.json").read_text())["cases"]:
        outputs, *references = [
            (folder / text).read_text().splitlines() if text.endswith(".txt") else [text]
            for text in [case["hyp"], *case["refs"]]
        ]
        yield [(out, refs) for out, *refs in zip(outputs, *references, strict=True)], case["METEOR"]


def all_cases():
    if not os.environ.get("FAIRSEQ_CURRICULUM_DATA"):
        return CASES
    examples = {f"nlg-eval {n}": rows for n, (rows, _) in enumerate(nlg_eval())}
    return CASES | examples | {"e2e": as_coco_tokenises(e2e())}


def measure(_):
    """Each case's METEOR, from one call in a locale with decimal commas and without UTF-8."""
    cases = all_cases()
    outputs, *references = columns([row for rows in cases.values() for row in rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
        patch.setenv("LC_ALL", "C")
        test = {"source": outputs, "references": references, "resamples": 40}
        report = score({"s": outputs}, **test, metrics="meteor")
    rows = report.systems["s"]["meteor"].statistics[0]
    bounds = pairwise(accumulate(map(len, cases.values()), initial=0))
    found = {name: rows[start:stop] for name, (start, stop) in zip(cases, bounds, strict=True)}
    found["mixed"] = rows[:3]
    return cases, {name: float(meteor.meteor(part.sum(axis=0))) for name, part in found.items()}


@pytest.fixture
def cases():
    return built_once("meteor", measure)[0]


@pytest.fixture
def measured():
    return built_once("meteor", measure)[1]


@needs_java
@pytest.mark.slow
def test_meteor_equals_pycocoevalcaps(measured):
    expected = {"whole": 100.0, "stages": 24.263209, "accents": 40.663031, "mixed": 36.53707}
    assert {name: measured[name] for name in expected} == approx(expected)


@needs_java
@pytest.mark.slow
def test_bars_and_empty_outputs_keep_the_protocol_in_step(measured):
    assert (measured["bars"], measured["empty"]) == (approx(100), 0)


@needs_java
@pytest.mark.slow
def test_nlg_evals_meteor_matches(measured):
    for n, (_, expected) in enumerate(nlg_eval()):
        assert measured[f"nlg-eval {n}"] / 100 == approx(expected, abs=5e-7)


@needs_java
@pytest.mark.slow
def test_the_published_e2e_figures_match_to_their_digits(cases, measured):
    bleu = scores(*columns(e2e()), metrics=["bleu"], lowercase=True)["bleu"]
    rouge = scores(*columns(cases["e2e"]), metrics=["rouge-l-coco"], tokenize="none")
    found = [bleu, measured["e2e"], rouge["rouge-l-coco"]]
    assert [f"{value:.2f}" for value in found] == ["65.93", "44.83", "68.50"]


def with_java(script, tmp_path, monkeypatch):
    (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    # The requests are more than a pipe holds.
    systems = {"a": ["a b " * 50] * 300, "b": [f"b {n} " * 50 for n in range(300)]}
    test = {"source": ["c"] * 300, "references": [["a"] * 300], "resamples": 40}
    return score(systems, **test, metrics=["meteor", "copy-rate"])


def test_one_java_process_serves_all_systems(tmp_path, monkeypatch):
    script = f"echo start >> '{tmp_path}/starts'; while read -r _; do echo{' 1.0' * 23}; done"
    assert with_java(script, tmp_path, monkeypatch).metrics == ["meteor", "copy-rate"]
    assert (tmp_path / "starts").read_text() == "start\n"


@pytest.mark.parametrize(
    ("script", "said"),
    [("echo Could not reserve space >&2; exit 1", "Could not reserve"), ("echo 1,0", "1,0")],
)
def test_a_failing_java_is_named_and_the_other_metrics_remain(tmp_path, monkeypatch, script, said):
    report = with_java(script, tmp_path, monkeypatch)
    assert report.metrics == ["copy-rate"]
    assert said in report.unavailable["meteor"]


def test_a_missing_package_is_named_with_its_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(meteor, "find_spec", lambda name: find_spec(f"no_{name}"))
    assert "pip install pycocoevalcap" in with_java("", tmp_path, monkeypatch).unavailable["meteor"]
