"""Runs `experiment` with stand-ins for fairseq. As a program, it is that command itself."""

import json
import sys
from pathlib import Path

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.migrations.studies import COMPARE

STAND_IN = Path(__file__).with_name("stand_in.py")
stand_in_argv = property(lambda c: [sys.executable, "-S", "-I", str(STAND_IN), c.tool, *c.words])

PLAIN = str(COMPARE)
"""A recipe that names all its flags, tries four rates, and decodes by fairseq-generate."""
SMALL = ["--seeds", "1,2", "--arms", "edit-distance", "--set", "tune.lr=[0.002]"]
NO_METEOR = ["--set", 'score.metrics=["bleu", "ibleu"]']


class Lab:
    """A study of a prepared folder, from a working directory of its own."""

    def __init__(self, folder, capsys):
        self.folder, self._capsys = folder, capsys
        self.out, self.journal = folder / "out", folder / "calls.jsonl"

    def __call__(self, *options, status=0, recipe=PLAIN, input="prepared", out="out"):
        self.journal.write_text("")
        ended = main(["experiment", recipe, input, out, *NO_METEOR, *map(str, options)])
        printed = self._capsys.readouterr()
        assert ended == status, printed.err
        return printed.err if status else printed.out

    @property
    def events(self):
        return [json.loads(line) for line in self.journal.read_text().splitlines()]

    def calls(self, tool=None):
        """The latest run's commands, each as a table from a word to the next."""
        started = [e for e in self.events if e["event"] == "start" and tool in (None, e["tool"])]
        return [dict(zip(e["words"], e["words"][1:], strict=False)) for e in started]

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())


if __name__ == "__main__":
    FairseqCommand.argv = stand_in_argv
    sys.exit(main())
