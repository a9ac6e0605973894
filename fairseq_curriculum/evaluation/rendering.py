"""A report as tables and notes."""

from fairseq_curriculum.evaluation.findings import Findings
from fairseq_curriculum.evaluation.markup import Rows, escape, paragraph, table
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.significance import Comparison, Score
from fairseq_curriculum.evaluation.thirds import LEVELS

_TERMINAL_WIDTH = 100


def render(report: Findings, format: str) -> str:
    headings = [BY_NAME[name].heading for name in report.metrics]
    scores = [
        [_label(report, system), *map(_with_interval, by_metric.values())]
        for system, by_metric in report.systems.items()
    ]
    changes = [
        [system, *(_change(s.versus_baseline) for s in by_metric.values() if s.versus_baseline)]
        for system, by_metric in list(report.systems.items())[1:]
    ]
    parts = [
        paragraph(
            f"Scores out of 100 on {report.sentences:,} sentences, ± half the 95% interval.", format
        ),
        *_tables(["system", *headings], scores, format),
        *(paragraph(note, format) for note in report.notes),
        paragraph(
            f"Change from {report.baseline} (p-value), by a paired bootstrap with "
            f"{report.resamples:,} resamples and seed {report.seed}. "
            "A star: the change's 95% interval excludes zero.",
            format,
        ),
        *_tables(["system", *headings], changes, format),
    ]
    if report.thirds:
        parts += [
            paragraph(
                f"BLEU-4 in thirds of the test set: the score of {report.baseline}, and the other "
                "systems' change from it.",
                format,
            ),
            table(["difficulty", "system", *LEVELS], _thirds(report), format, labels=2),
        ]
    return "\n\n".join([*parts, _signatures(report, format)])


def _label(report: Findings, system: str) -> str:
    runs = len(report.systems[system][report.metrics[0]].runs)
    return f"{system} (mean of {runs})" if runs > 1 else system


def _with_interval(score: Score) -> str:
    return f"{score.score:z.2f} ± {(score.interval[1] - score.interval[0]) / 2:.2f}"


def _change(change: Comparison) -> str:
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


def _thirds(report: Findings) -> Rows:
    rows = []
    for name, thirds in report.thirds.items():
        spans = [f"{t.lowest:.4g} to {t.highest:.4g} (n={len(t.sentences):,})" for t in thirds]
        rows.append([name, "", *spans])
        for system in report.systems:
            scores = [third.bleu[system] for third in thirds]
            cells = [
                _change(score.versus_baseline) if score.versus_baseline else _with_interval(score)
                for score in scores
            ]
            rows.append(["", system, *cells])
    return rows


def _signatures(report: Findings, format: str) -> str:
    rows = [
        [BY_NAME[name].heading, s.signature] for name, s in report.systems[report.baseline].items()
    ]
    if format == "latex":
        # Too long for a column; as comments they stay with the table's source.
        return "\n".join(f"% {name}: {escape(signature, 'table')}" for name, signature in rows)
    return table(["metric", "signature"], rows, format, labels=2)
