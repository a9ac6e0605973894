"""A report as tables and notes."""

from typing import TYPE_CHECKING

from fairseq_curriculum.evaluation.markup import Rows, escape, paragraph, table
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.significance import Score
from fairseq_curriculum.evaluation.thirds import LEVELS

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation.report import Report

_TERMINAL_WIDTH = 100


def render(report: "Report", format: str) -> str:
    head = ["system", *(BY_NAME[name].heading for name in report.metrics)]
    rows = report.systems.items()
    scores = [[_label(name, row), *map(_with_interval, row.values())] for name, row in rows]
    changes = [[name, *map(_change, row.values())] for name, row in rows if name != report.baseline]
    about_scores = f"Scores out of 100 on {report.sentences:,} sentences, ± half the 95% interval."
    about_changes = (
        f"Change from {report.baseline} (p-value), by a paired bootstrap with {report.resamples:,} "
        f"resamples and seed {report.seed}. A star: the change's 95% interval excludes zero."
    )
    parts = [paragraph(about_scores, format), *_tables(head, scores, format)]
    parts += [paragraph(text, format) for text in [*report.notes, about_changes]]
    parts += _tables(head, changes, format)
    if report.thirds:
        about_thirds = (
            f"BLEU-4 in thirds of the test set: the score of {report.baseline}, and the other "
            "systems' change from it."
        )
        parts.append(paragraph(about_thirds, format))
        parts.append(table(["difficulty", "system", *LEVELS], _thirds(report), format, labels=2))
    return "\n\n".join([*parts, _signatures(report, format)])


def _label(system: str, row: dict[str, Score]) -> str:
    runs = len(next(iter(row.values())).runs)
    return f"{system} (mean of {runs})" if runs > 1 else system


def _with_interval(score: Score) -> str:
    return f"{score.score:z.2f} ± {(score.interval[1] - score.interval[0]) / 2:.2f}"


def _change(score: Score) -> str:
    if not (change := score.versus_baseline):
        return _with_interval(score)
    star = "*" if change.significant else ""
    return f"{change.difference:+z.2f}{star} ({max(change.p_value, 0.001):.3f})"


def _tables(head: list[str], rows: Rows, format: str) -> list[str]:
    """One table; in a terminal, as many as keep the lines from wrapping."""
    if format != "table":
        return [table(head, rows, format)]

    def part(start: int, stop: int) -> str:
        first, *rest = [[row[0], *row[start:stop]] for row in [head, *rows]]
        return table(first, rest, format)

    parts, start = [], 1
    for stop in range(2, len(head)):
        if len(part(start, stop + 1).partition("\n")[0]) > _TERMINAL_WIDTH:
            parts.append(part(start, stop))
            start = stop
    return [*parts, part(start, len(head))]


def _thirds(report: "Report") -> Rows:
    rows = []
    for name, thirds in report.thirds.items():
        spans = [f"{t.lowest:.4g} to {t.highest:.4g} (n={len(t.sentences):,})" for t in thirds]
        rows.append([name, "", *spans])
        rows += [["", s, *(_change(third.bleu[s]) for third in thirds)] for s in report.systems]
    return rows


def _signatures(report: "Report", format: str) -> str:
    rows = [
        [BY_NAME[name].heading, s.signature] for name, s in report.systems[report.baseline].items()
    ]
    if format == "latex":
        # Too long for a column; as comments they stay with the table's source.
        return "\n".join(f"% {name}: {escape(signature, 'table')}" for name, signature in rows)
    return table(["metric", "signature"], rows, format, labels=2)
