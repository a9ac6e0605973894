"""The import hook, in fresh interpreters, and --user-dir."""

import sys
from argparse import Namespace

import pytest
from fairseq import tasks, utils

import fairseq_curriculum
import fairseq_curriculum_compat
from fairseq_curriculum.cli.main import main
from support import cli, run

PACKAGE = fairseq_curriculum.__path__[0]


def python(code, **options):
    return run("python", "-c", code, **options)


def test_the_two_packages_have_one_version():
    assert fairseq_curriculum.__version__ == fairseq_curriculum_compat.__version__


def test_the_hook_is_idle_until_fairseq_is_imported(tmp_path):
    code = (
        "import sys, json; print(*[m for m in sys.modules if m.startswith(('fairseq', 'torch'))])"
    )
    assert python(code, cwd=tmp_path).stdout.split() == ["fairseq_curriculum_compat"]


def test_help_does_not_import_torch():
    result = run("python", "-X", "importtime", "-m", "fairseq_curriculum", "--help")
    assert "annotate" in result.stdout
    assert "torch" not in result.stderr


def test_the_off_switch_leaves_fairseq_as_it_is():
    result = cli("doctor", env={"FAIRSEQ_CURRICULUM_COMPAT": "0"}, check=False)
    assert "mutable default" in result.stderr
    assert "unset FAIRSEQ_CURRICULUM_COMPAT" in result.stderr


def test_doctor_names_versions_devices_and_only_the_fixes_that_apply(capsys):
    assert main(["doctor"]) == 0
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("0.12.2", "cores", "weights_only", "meteor"))
    assert "broadcast           Resuming on several ranks broadcasts" in shown
    assert "train_iterator" not in shown  # a hook, and no fix
    assert ("typing_io" in shown) == (sys.version_info >= (3, 13))
    assert ("plugin_scanner" in shown) == (sys.version_info >= (3, 12))


def test_importing_the_plugin_first_works_and_leaves_the_standard_library_alone(tmp_path):
    python(
        """
import dataclasses, importlib.machinery, pkgutil, sys
def snapshot():
    spaces = (dataclasses, pkgutil, importlib.machinery.FileFinder)
    return [dict(vars(space)) for space in spaces], "typing.io" in sys.modules
before = snapshot()
import fairseq_curriculum.training.epochs
from fairseq.dataclass.configs import CommonConfig
from fairseq.tasks import TASK_REGISTRY
assert "curriculum_translation" in TASK_REGISTRY
assert snapshot() == before
assert CommonConfig.__hash__ is None
""",
        cwd=tmp_path,
    )


def test_a_torch_with_an_odd_version_and_no_jit_script_runs_a_model():
    python("""
import argparse, torch, torch._dynamo
torch.__version__ = "2.9.0a0+git1"
vars(torch.jit).pop("script", None)
import fairseq.models.model_utils
from fairseq.data import Dictionary
from fairseq.models.transformer import TransformerModel, tiny_architecture
args, words = argparse.Namespace(), Dictionary()
tiny_architecture(args)
task = argparse.Namespace(source_dictionary=words, target_dictionary=words)
TransformerModel.build_model(args, task).encoder(torch.tensor([[3, 2]]))
assert not hasattr(torch.jit, "script")
""")


@pytest.mark.parametrize("name", ["fairseq_curriculum", "./fairseq_curriculum/", PACKAGE, "link"])
def test_every_spelling_of_user_dir_means_the_one_registered_plugin(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to(PACKAGE)
    before = tasks.get_task("curriculum_translation")
    utils.import_user_module(Namespace(user_dir=name))
    assert tasks.get_task("curriculum_translation") is before
    assert "link" not in sys.modules


def test_another_version_of_the_plugin_is_refused(tmp_path):
    other = tmp_path / "fairseq_curriculum"
    other.mkdir()
    (other / "__init__.py").write_text('__version__ = "0.0.1"')
    with pytest.raises(SystemExit, match=r"is fairseq-curriculum 0\.0\.1"):
        utils.import_user_module(Namespace(user_dir=str(other)))


def test_a_mistyped_user_dir_still_fails():
    with pytest.raises(FileNotFoundError):
        utils.import_user_module(Namespace(user_dir="fairseq_curiculum"))
