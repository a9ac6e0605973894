"""Writes report.html, which stands alone, with the same in other formats beside it."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fairseq_curriculum.experiments.report import (
    introduction,
    rescoring,
    score_sections,
    training_sections,
)
from fairseq_curriculum.experiments.report.convergence import came_near, changes_in_updates, reached
from fairseq_curriculum.experiments.report.document import (
    Block,
    Code,
    Heading,
    Picture,
    Text,
    to_html,
    to_latex,
    to_markdown,
)
from fairseq_curriculum.experiments.report.results import HEADINGS, Results
from fairseq_curriculum.experiments.report.verdict import answers, verdict
from fairseq_curriculum.experiments.run.study import Part, Study, steps_of
from fairseq_curriculum.stages.machine import processor, versions
from fairseq_curriculum.storage.staging import staged, write_text
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)

_VERSION = 1


def write_report(study: Study, parts: list[Part], command: str) -> str:
    """Returns the verdict, and where the report is."""
    logger.info("scoring")
    out, steps = study.out, steps_of(parts)
    every = [Results(study, part) for part in parts if not part.data.waits_for]
    verdicts = []
    for results in every:
        for answer in answers(results):
            first, *rest = answer.sentences
            first = f"{_size(results)}. {first}" if len(parts) > 1 else first
            verdicts.append(replace(answer, sentences=[first, *rest]))
    rescored = {results: rescoring.rescore(results) for results in every}
    scoring = {"hardware": processor(), "versions": versions(), "command": command}

    blocks = introduction.description(study.recipe["description"])
    blocks += [Text(introduction.subject(results)) for results in every[:1]]
    blocks += [*verdicts, *(introduction.terms(every[0]) if every else ())]
    for results in (results for results in every if results.systems):
        blocks += _sections(results, rescored[results])
    blocks += [*training_sections.failures(steps), *training_sections.provenance(steps, scoring)]
    for report in [report for results in every for report in results.reports.values()][:1]:
        signatures = [f"{HEADINGS[n]}: {s.signature}" for n, s in report.systems["copy"].items()]
        blocks.append(Code("The metrics' signatures", "\n".join(signatures)))
    data = {
        "format": "fairseq-curriculum experiment report",
        "version": _VERSION,
        "recipe": study.recipe.settings,
        "sizes": [_describe(results, rescored[results], out) for results in every],
        "steps": [
            step.record
            | {"name": step.name, "folder": str(step.folder.relative_to(out)), "state": step.state}
            for step in steps
        ],
        "scoring": scoring,
    }

    for picture in (block for block in blocks if isinstance(block, Picture)):
        for suffix, content in {".png": picture.png, ".pdf": picture.pdf}.items():
            with staged((out / picture.path).with_suffix(suffix)) as scratch:
                scratch.write_bytes(content)
    write_text(out / "report-tables.tex", to_latex(blocks))
    write_text(out / "report.json", json.dumps(data, indent=1, default=str) + "\n")
    write_text(out / "report.md", to_markdown(study.recipe["title"], blocks))
    write_text(out / "report.html", to_html(study.recipe["title"], blocks))
    lines = [printable(" ".join(answer.sentences)) for answer in verdicts]
    return "\n".join([*lines, f"report: {out / 'report.html'}"])


def _size(results: Results) -> str:
    return f"{results.prepared.counts('train')['sources']:,} training pairs"


def _sections(results: Results, rescored: list[rescoring.Rescored]) -> Iterator[Block]:
    suffix = f"-{results.part.size}" if results.part.size else ""
    yield Heading(f"Results with {_size(results)}", 2)
    for test in results.reports:
        yield from score_sections.scores(results, test)
    yield from rescoring.section(results, rescored)
    yield from training_sections.training(results, f"figures/curves{suffix}.png")
    yield from score_sections.thirds(results, f"figures/thirds{suffix}.png")
    yield from score_sections.samples(results)
    yield from training_sections.data(results)


def _describe(results: Results, rescored: list[rescoring.Rescored], out: Path) -> dict[str, Any]:
    part = results.part
    used = {run.train.flags["competence-steps"] for run in part.runs if run.arm.has_curriculum}
    shared = next(iter(used)) if len(used) == 1 else results.recipe["curriculum"]["steps"]
    return {
        "size": part.size,
        "splits": results.prepared.manifest["splits"],
        "verdict": verdict(results),
        "lr": part.lr,
        "lr_trials": {
            str(lr): trial.curve.best.value if trial.done and trial.curve.points else None
            for lr, trial in part.trials.items()
        },
        "competence_steps": (str(shared).isdecimal() and int(shared)) or part.rule_steps,
        "competence_steps_by_rule": part.rule_steps,
        "seeds": {key: [run.seed for run in s.runs] for key, s in results.systems.items()},
        "tests": {test: _describe_test(results, test) for test in results.reports},
        "rescored": {found.condition: found.to_dict() for found in rescored},
        "curves": [
            {"arm": run.arm.name, "seed": run.seed, "log": str(run.train.log.relative_to(out))}
            | asdict(curve)
            for run, curve in results.curves
        ],
        "reached_baseline": {
            arm: [point and asdict(point) for point in points]
            for arm, points in reached(results).items()
        },
        "came_near": came_near(results),
        "sooner": {
            arm: asdict(change) | {"measurable": change.measurable}
            for arm, change in changes_in_updates(results).items()
        },
    }


def _describe_test(results: Results, test: str) -> dict[str, Any]:
    described = results.reports[test].to_dict()
    described["paper"] = results.paper_table(test)
    described["differences"] = {
        key: asdict(change) | {"metric": results.metric, "measurable": change.measurable}
        for decoding in results.recipe.decodings
        for key, change in results.differences(test, decoding).items()
    }
    return described
