import json
import os
import re

import pytest

from evaluation.helpers import PLAIN, command, noisy, sentences, write
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.inputs.naming import name_systems
from fairseq_curriculum.evaluation.markup import escape
from fairseq_curriculum.evaluation.options import ScoreOptions
from support import run

REFERENCES = sentences(40)
TEST = ["--source", "src", "--reference", "ref", "--metrics", ",".join(PLAIN)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rate in {"src": 0.3, "ref": 0, "good.txt": 0.1, "poor.txt": 0.7}.items():
        write(tmp_path / name, noisy(REFERENCES, rate, name))


def test_json_has_the_documented_shape_and_the_functions_numbers(capsys, caplog):
    status, out, _ = command(capsys, "poor.txt", "mine=good.txt", *TEST, "--format", "json")
    data = json.loads(out)
    systems = {"poor": "poor.txt", "mine": "good.txt"}
    assert status == 0
    assert data == score(systems, source="src", references=["ref"], metrics=PLAIN).to_dict()
    assert (data["version"], list(data["systems"])) == (1, ["poor", "mine", "copy"])
    for name in PLAIN:
        entry = data["systems"]["mine"][name]
        assert entry["interval"][0] <= entry["score"] <= entry["interval"][1]
        assert entry["signature"] and 0 < entry["p_value"] <= 1
    assert [data["systems"][name]["bleu"]["beats_copy"] for name in systems] == [False, True]
    assert data["systems"]["copy"]["copy-rate"]["score"] == 100
    assert "poor does not beat copying" in caplog.text


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_each_table_shows_every_score_the_copy_row_and_who_does_not_beat_it(capsys, format):
    arguments = ["poor.txt", "good.txt", "same=src", *TEST, "--thirds", "--format"]
    data = json.loads(command(capsys, *arguments, "json")[1])
    out = command(capsys, *arguments, format)[1]
    for system, by_metric in data["systems"].items():
        rows = "".join(re.findall(rf"^[| ]*{system}\b.*", out, re.MULTILINE))
        for entry in by_metric.values():
            assert f"{entry['score']:.2f}" in rows
            assert entry["signature"] in out.replace("\\|", "|")
    for third in data["thirds"]["edit-distance"]:
        assert f"{third['bleu']['good']['difference']:+.2f}" in out
    assert re.findall(r"(\w+) does not beat copying the source on BLEU-4", out) == ["poor", "same"]


def test_missing_parts_are_named_with_their_fix_and_the_rest_prints(capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    status, out, _ = command(capsys, "good.txt", *TEST[:4])
    assert status == 0
    assert "No METEOR: needs Java" in out
    assert "No EACS or GMS: needs word vectors (--vectors" in out
    assert "ROUGE-L-coco" in out
    assert max(len(line) for line in out.splitlines()) <= 100


@pytest.mark.parametrize(
    ("format", "name", "expected"),
    [
        ("markdown", "a|*b*_<i>[c](d)`$", r"a\|\*b\*\_\<i\>\[c\](d)\`\$"),
        ("latex", r"[a]_50%&\input{x}~", r"{[}a{]}\_50\%\&\textbackslash{}input\{x\}\textascii"),
        ("table", "a\x1b[31m\nb", r"a\x1b[31m\nb"),
        ("table", "1e-3", "1e-3"),
    ],
)
def test_a_name_stays_text(format, name, expected):
    report = score({name: "poor.txt"}, source="src", references=["ref"], metrics=["bleu"])
    out = report.render(format)
    assert out.count(expected) == 3  # its row, the note on copying, and as the baseline
    assert name == expected or name not in out


def test_a_name_does_not_start_a_markdown_list_or_link():
    assert escape("1. run", "markdown") == r"1\. run"
    assert escape("- www.a.org", "markdown") == r"\- www\.a.org"


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        (["x/a.txt", "b.log"], ["a", "b"]),
        (["r/1/out.txt", "r/2/out.txt", "c"], ["1/out", "2/out", "c"]),
        (["test.base", "test.new"], ["test.base", "test.new"]),
        (["copy.txt", "a=x", "a.txt"], ["copy.txt", "a", "a.txt"]),
        (["lr=0.1/out.txt", "n=lr=0.1/out.txt"], ["out", "n"]),
    ],
)
def test_a_name_defaults_to_enough_of_the_path(tmp_path, arguments, names):
    write(tmp_path / "lr=0.1/out.txt", [])
    assert list(name_systems(arguments, splits=["test"], average=False)) == names


def test_runs_of_one_name_are_averaged_on_request(capsys):
    out = command(capsys, "a=good.txt", "a=poor.txt", "--average-runs", *TEST)[1]
    assert "a (mean of 2)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a=good.txt", "a=poor.txt", *TEST], "--average-runs"),
        (["good.txt", "./good.txt", *TEST], "given twice"),
        (["copy=good.txt", *TEST], "none named copy"),
        (["a=", *TEST], "names no file"),
        (["absent.txt", *TEST], "absent.txt: No such file"),
        (["good.txt", "--source", "src"], "--reference"),
        (["good.txt", *TEST, "--prepared", "."], "give one test set"),
        (["good.txt", *TEST, "--metrics", "blue"], "'blue'; choose from bleu"),
        (["good.txt", *TEST[:4], "--metrics", "gms"], "gms needs word vectors"),
        (["good.txt", *TEST, "--tokenize", "moses"], "choose from none"),
        (["good.txt", *TEST, "--plot", "figure"], ".png"),
    ],
)
def test_a_mistake_gets_one_message(capsys, arguments, message):
    status, out, err = command(capsys, *arguments)
    assert (status, out) == (1, "")
    assert message in err


@pytest.mark.slow
def test_plot_writes_the_figure_and_nothing_else(capsys, tmp_path):
    command(capsys, "poor.txt", "good.txt", *TEST, "--plot", "plots/thirds.png")
    assert os.listdir(tmp_path / "plots") == ["thirds.png"]  # noqa: PTH208
    assert (tmp_path / "plots/thirds.png").read_bytes().startswith(b"\x89PNG")


def test_scoring_imports_nothing_heavy(tmp_path):
    heavy = {"torch", "fairseq", "matplotlib", "sacremoses", "transformers", "huggingface_hub"}
    script = (
        "import sys; from fairseq_curriculum.cli.main import main; assert main() == 0; "
        f"assert not {heavy} & set(sys.modules)"
    )
    more = ["--metrics", "chrf,sari,gleu", "--thirds", "--per-sentence", "new/each.tsv"]
    assert "copy" in run("python", "-c", script, "score", "good.txt", *TEST, *more).stdout
    head = ["line", "system", "run", *PLAIN, "chrf", "sari", "gleu", "source"]
    assert (tmp_path / "new/each.tsv").read_text().startswith("\t".join(head))


def test_a_recipes_keys_and_pythons_keywords_are_the_commands_options():
    options = ScoreOptions.of(
        {"metrics": ["sari", "bleu"], "similarity-model": "m", "classifier": "c:l"}
    )
    assert options.metric_names == ["sari", "bleu", "similarity", "pinc", "classifier"]
    with pytest.raises(UserError, match="no tokeniser '13b'; did you mean 13a"):
        ScoreOptions.of({"tokenize": "13b"}).check()
    with pytest.raises(UserError, match="no option 'lower_case'; did you mean lowercase"):
        score({"a": "good.txt"}, lower_case=True)


def test_references_given_as_systems_are_warned_of_and_can_be_given_at_once(tmp_path, capsys):
    texts = {"test.src": 1, "gold.1": 2, "gold.2": 3, "my.refs": 4, "model.txt": 5, "same.txt": 2}
    source, first, second, named, model, same = (
        write(tmp_path / name, sentences(9, seed=seed)) for name, seed in texts.items()
    )

    def scored(*arguments):
        given = (*arguments, "--source", source, "--metrics", "bleu", "--format", "json")
        return json.loads(command(capsys, *given)[1])

    warnings = scored("--reference", first, second, named, model, same)["warnings"]
    assert [w.partition(" is scored as a system")[0] for w in warnings] == list(
        map(str, [second, named, same])
    )
    assert scored(model, "--references", first, second) == scored(
        model, "--reference", first, "--reference", second
    )
