"""Runs a whole study from a recipe: prepare, train each arm for each seed, decode, score and
report. Stopped at any moment, the same command goes on where it was."""

import shlex
import sys
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from fairseq_curriculum.experiments.options import ExperimentOptions
from fairseq_curriculum.experiments.recipe import SHIPPED


class _PrintRecipe(Action):
    def __call__(self, parser: ArgumentParser, _: Namespace, name: Any, *__: Any) -> None:
        print(SHIPPED[name].read_text(encoding="utf-8"), end="")
        parser.exit()


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help=f"{', '.join(SHIPPED)}, or a TOML file")
    add("input", type=Path, metavar="INPUT", help="a corpus, or a folder that prepare wrote")
    add("out", type=Path, metavar="OUT", help="the study's folder; it ends in OUT/report.html")
    add("--print-recipe", action=_PrintRecipe, choices=SHIPPED, help="to copy and change it")
    ExperimentOptions.add_flags(parser)


def run(args: Namespace) -> None:
    from fairseq_curriculum.experiments.experiment import run_experiment  # it loads pydantic

    typed = sys.argv[1:2] == ["experiment"]
    command = shlex.join(["fairseq-curriculum", *sys.argv[1:]]) if typed else ""
    run_experiment(args.recipe, args.input, args.out, ExperimentOptions.among(args), command)
