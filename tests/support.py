"""Runs commands as users do, without paying for torch's import in every test."""

import gc
import logging
import multiprocessing
import os
import pickle
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from fairseq_curriculum.stages import export as exporting

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parents[1]

_forkserver = multiprocessing.get_context("forkserver")
_MODELS = [f"transformers.models.{kind}.modeling_{kind}" for kind in ("auto", "t5", "bart")]
_forkserver.set_forkserver_preload(["fairseq", "torch._dynamo", *_MODELS])


quick, shared = False, Path()  # conftest.py sets these


def skip_if_quick():
    if quick:
        pytest.skip("left out by --quick")


def built_once(name, build):
    """What `build(folder)` returned, for all workers together. Copy the folder to change it."""
    skip_if_quick()
    folder, result = shared / name, shared / f"{name}.pickle"
    with FileLock(shared / f"{name}.lock"):
        if not result.is_file():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            result.write_bytes(pickle.dumps(build(folder)))
    return pickle.loads(result.read_bytes())


def export(checkpoint, prepared, out, **options):
    return exporting.export(checkpoint, prepared, out, exporting.ExportOptions.of(options))


def _run_module(module, arguments, cwd, environment, streams):
    gc.freeze()  # or each collection walks, and so copies, all that was imported
    os.chdir(cwd)
    os.environ.update(environment)
    for descriptor, mode in enumerate([os.O_RDONLY, os.O_WRONLY, os.O_WRONLY]):
        os.dup2(os.open(Path(streams, str(descriptor)), mode), descriptor)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    multiprocessing.set_start_method("fork", force=True)
    logging.root.handlers.clear()  # so that the command sets logging up, as it does when run afresh
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__")


def _with_user_dir(arguments):
    words = [str(argument) for argument in arguments]
    return words if "--user-dir" in words else [*words, "--user-dir", "fairseq_curriculum"]


def _checked(result, check):
    if check:
        assert result.returncode == 0, f"{result.stdout[-3000:]}\n{result.stderr[-5000:]}"
    return result


def fairseq(tool, *arguments, cwd=".", env=None, stdin="", check=True):
    """Runs `fairseq-TOOL` in a new process, forked from one that has imported fairseq."""
    skip_if_quick()
    arguments = _with_user_dir(arguments)
    with tempfile.TemporaryDirectory() as streams:
        files = [Path(streams, name) for name in "012"]
        for file, text in zip(files, [stdin, "", ""], strict=True):
            file.write_text(text)
        process = _forkserver.Process(
            target=_run_module,
            args=(f"fairseq_cli.{tool}", arguments, Path(cwd).resolve(), env or {}, streams),
        )
        process.start()
        process.join(timeout=600)
        process.kill()
        output = [file.read_text() for file in files[1:]]
    return _checked(subprocess.CompletedProcess(arguments, process.exitcode, *output), check)


def run(program, *arguments, cwd=None, env=None, stdin="", check=True):
    """Runs a program of this environment, such as `python`, in a fresh process."""
    skip_if_quick()
    result = subprocess.run(
        [BIN / program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=900,
    )
    return _checked(result, check)


def cli(*arguments, **options):
    """Runs `fairseq-curriculum`."""
    return run("python", "-m", "fairseq_curriculum", *arguments, **options)


def command_without(*modules):
    """For `run`: `fairseq-curriculum`, as if these modules were not installed."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
        "from fairseq_curriculum.cli.main import main; sys.exit(main())"
    )
    return "python", "-c", script


def torchrun(*arguments, **options):
    """Runs `fairseq-train` on two CPU ranks."""
    return run(
        "python", "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1",
        "--nproc-per-node", 2, "-m", "fairseq_cli.train", *_with_user_dir(arguments),
        "--cpu", "--distributed-backend", "gloo", **options,
    )  # fmt: skip


def real_data(name):
    """A file under $FAIRSEQ_CURRICULUM_DATA; skips the test without it."""
    folder = os.environ.get("FAIRSEQ_CURRICULUM_DATA")
    if not folder:
        pytest.skip("FAIRSEQ_CURRICULUM_DATA does not name a folder of real corpora")
    return Path(folder, name).resolve()
