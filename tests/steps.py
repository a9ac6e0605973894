"""Runs the real commands of steps, without importing torch anew for each."""

from types import SimpleNamespace

from decoding.trained import command
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.stages import processes
from support import fairseq


def fork_steps(monkeypatch):
    """Each step runs to its end as it is started. Returns the list of their commands."""
    started = []

    def start(step, environment, lock):
        started.append(given := step.command)
        if isinstance(given, FairseqCommand):
            result = fairseq(given.tool, *given.words, env=environment, check=False)
            status, printed = result.returncode, result.stdout + result.stderr
        else:
            status, printed = command(given.tool, *given.words)
        with step.stdout.open("w") if step.stdout else step.log.open("a") as stream:
            stream.write(printed)
        return SimpleNamespace(returncode=status, poll=lambda: status)

    monkeypatch.setattr(processes, "start", start)
    return started
