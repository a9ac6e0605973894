import logging
from types import SimpleNamespace

import pytest

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.experiments.run import processes
from support import fairseq


@pytest.fixture
def trainings(tmp_path, monkeypatch, caplog):
    """Runs the real steps in forked processes. Lists the arguments of each `fairseq-train`."""
    started = []

    def start(argv, log, environment, lock):
        module, *arguments = argv[3:]
        if module == "fairseq_curriculum":
            status = main([*arguments, "--workers", "1"])
        else:
            started.append(arguments)
            result = fairseq("train", *arguments, env=environment, check=False)
            with log.open("a") as stream:
                stream.write(result.stdout + result.stderr)
            status = result.returncode
        return SimpleNamespace(returncode=status, poll=lambda: status)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(processes, "start", start)
    caplog.set_level(logging.INFO, "fairseq_curriculum")
    return started
