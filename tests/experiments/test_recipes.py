import re
import sys

import pytest

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.commands import parse_flags, words
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe import SHIPPED
from fairseq_curriculum.experiments.recipe.loading import load_recipe
from fairseq_curriculum.storage.lock import locked
from support import REPOSITORY, command_without, run


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "train.dropuot=0.3"], "did you mean dropout?"),
        (["--set", "+curriculum.step=3"], "did you mean steps?"),
        (["--set", "arms.lenght.label=x"], "did you mean length?"),
        (["--set", "seeds=one"], "seeds is 'one'; give a valid list"),
        (["--set", "seeds"], "KEY=VALUE"),
        (["--set", "train.max-update=0"], "max-update"),
        (["--set", "baseline=length"], "must have the difficulty none"),
        (["--set", "+arms.a/b.label=x"], "letters, digits"),
        (["--set", 'score.metrics=["blue"]'], "no metric is named"),
        (["--set", "corpus=Pairs"], "did you mean pairs?"),
        (["--set", "+prepare.bpe-sise=9"], "did you mean bpe-size?"),
        (["--set", "prepare.valid-size=many"], "give a count"),
        (["--set", "+score.tokenise=zh"], "did you mean tokenize?"),
        (["--arms", "easy"], "there is no arm 'easy'"),
        (["--seeds", "1,1"], "distinct"),
        (["--option", "noam"], "there is no option"),
        (["--train-flags=--seed 4"], "the experiment sets"),
        (["--train-flags=amp"], "follows no flag"),
        (["--sizes", "50k"], "already prepared"),
        (["--set", "word-vectors=true"], "--vectors FILE"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(lab, options, message):
    assert message in lab(*options, status=1)
    assert not lab.out.exists()


def test_a_printed_recipe_is_the_same_study_even_as_windows_saves_it(lab, capsys):
    with pytest.raises(SystemExit):
        main(["experiment", "--print-recipe", "compare"])
    text, copy = capsys.readouterr().out, lab.folder / "mine.toml"
    copy.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert lab("--dry-run", recipe="mine.toml") == lab("--dry-run", recipe="compare")
    for old, new, message in [
        ("seeds =", "seed =", "mine.toml: there is no key 'seed'; did you mean seeds?"),
        ("version = 2", "version = 3", "newer fairseq-curriculum"),
        ("version = 2", "", "states no version; put `version = 2` at its top"),
        ("version = 2", 'version = "2"', "version is '2'; give a valid integer"),
        ("version = 2", "version = ", "line 3"),
    ]:
        copy.write_text(text.replace(old, new))
        assert message in lab(recipe="mine.toml", status=1)


def test_the_command_line_overrides_an_arm_and_an_arm_the_recipe():
    flags = {"train": parse_flags("--amp --arch=lstm --lr-shrink -1")}
    recipe = load_recipe("quora", assignments=["arms.seq.train.dropout=0.1"], flags=flags)
    assert {arm.train["arch"] for arm in recipe.arms} == {"lstm"}
    assert [arm.train["dropout"] for arm in recipe.arms] == [0.7, 0.1, 0.7, 0.7]
    assert words(flags["train"]) == ["--amp", "--arch", "lstm", "--lr-shrink", "-1"]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_papers_rows_name_arms_and_decodings_of_their_recipe(name):
    for options in [[], *([option] for option in load_recipe(name)["options"])]:
        recipe = load_recipe(name, options=options)
        keys = {f"{arm.name}/{decoding}" for arm in recipe.arms for decoding in recipe.decodings}
        assert all(set(table["rows"]) <= {"copy", *keys} for table in recipe["paper"]["tables"])


@pytest.mark.parametrize("name", ["gyafc", "quora", "mscoco"])
def test_each_script_runs_its_recipe(name):
    script = REPOSITORY / "scripts" / f"reproduce_{name}.sh"
    printed = run(
        script, script, "out", "--vectors", script, "--dry-run", "--until", "prepare"
    ).stdout
    assert f"fairseq-curriculum prepare {name} " in printed


def test_the_runner_and_the_report_need_no_torch():
    modules = "fairseq_curriculum.cli.experiment, fairseq_curriculum.experiments.report.writing"
    assert (
        run("python", "-c", f"import sys, {modules}; print('torch' in sys.modules)").stdout
        == "False\n"
    )


@pytest.mark.parametrize(
    "line", ["x = " + "[" * 4000 + "]" * 4000, "train." * 900 + "x = 1", "#" * 20_000], ids=len
)
def test_a_recipe_past_the_limits_is_refused(lab, line):
    (lab.folder / "mine.toml").write_text(f"version = 1\n{line}\n")
    assert re.search("nested more than 20 deep|past the limit", lab(recipe="mine.toml", status=1))


def test_a_system_without_locks_gets_a_message(tmp_path, monkeypatch):
    result = run(*command_without("fcntl"), "experiment", "compare", "in", "out", check=False)
    assert (
        result.stderr == "error: fairseq-curriculum runs on Linux and macOS; on Windows, use WSL\n"
    )
    monkeypatch.setitem(sys.modules, "fcntl", None)
    with pytest.raises(UserError, match="use WSL"), locked(tmp_path, "prepare"):
        pass
