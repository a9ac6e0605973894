"""Runs the real commands in this process, which has imported torch already."""

import io
from contextlib import redirect_stderr
from types import SimpleNamespace

from decoding.trained import command
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.stages import processes
from support import skip_if_quick
from training.in_process import in_process


def steps_in_process(monkeypatch):
    """Each step runs to its end as it is started. Returns the list of their commands."""
    skip_if_quick()
    started = []

    def start(step, environment, lock):
        started.append(given := step.command)
        if isinstance(given, FairseqCommand):
            try:
                with redirect_stderr(io.StringIO()) as errors:
                    status, printed = 0, in_process(given.tool, *given.words).stdout
            except SystemExit as stop:
                status, printed = 2 if stop.code == 2 else 1, f"{errors.getvalue()}{stop}"
        else:
            status, printed = command(given.tool, *given.words)
        with step.stdout.open("w") if step.stdout else step.log.open("a") as stream:
            stream.write(printed)
        return SimpleNamespace(returncode=status, poll=lambda: status)

    monkeypatch.setattr(processes, "start", start)
    return started
