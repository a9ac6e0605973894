"""What `inspect` shows of one metric: as text, and as a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tabulate import tabulate

from fairseq_curriculum.curriculum.competence import Competence
from fairseq_curriculum.curriculum.difficulty import LOSS
from fairseq_curriculum.curriculum.ranking import Ranking
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs, Sentences
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.cleaning import printable
from fairseq_curriculum.text.symbols import EOS

_BAR_WIDTH = 40


@dataclass(frozen=True)
class Inspection:
    name: str
    values: NDArray[np.float64]
    ranking: Ranking
    competence: Competence

    def histogram(self, bins: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Counts and edges. The last bin takes the top 1% too; whole numbers get whole bins."""
        low, high = self.values.min(), np.quantile(self.values, 0.99, method="higher")
        if np.array_equal(self.values, np.round(self.values)):
            width = np.ceil((high - low + 1) / bins)
            edges = low + width * np.arange((high - low) // width + 2)
        else:
            edges = np.linspace(low, high if high > low else low + 1, bins + 1)
        return np.histogram(np.minimum(self.values, high), edges)[0], edges

    def pool_sizes(self, points: int) -> list[tuple[int, int]]:
        updates = np.unique(np.linspace(0, 1, points) ** 2 * self.competence.steps // 1)
        return [(int(t), self.ranking.pool_size(self.competence(int(t)))) for t in updates]

    def describe(self, pairs: BinarisedPairs, *, examples: int) -> str:
        values, total, order = self.values, len(self.values), self.ranking.order
        quantiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        labels = ("min", "25%", "median", "75%", "max")
        distinct, tied = np.unique(values, return_counts=True)
        counts, edges = self.histogram(bins=12)
        bars = [
            (f"{edge:.4g}", f"{count:,}", f"{count / total:.1%}", "#" * width)
            for edge, count, width in zip(
                edges, counts, counts * _BAR_WIDTH // counts.max(), strict=False
            )
        ]
        pool = [
            (t, f"{self.competence(t):.3f}", f"{size:,}", f"{values[order[size - 1]]:.4g}")
            for t, size in self.pool_sizes(points=6)
        ]
        by_value = np.argsort(values, kind="stable")
        hardest = "hardest, and likeliest to be mismatched:" if self.name == LOSS else "hardest:"
        return "\n\n".join(
            [
                f"== {self.name}: {total:,} pairs\n"
                + ", ".join(f"{label} {q:.4g}" for label, q in zip(labels, quantiles, strict=True))
                + f", mean {values.mean():.4g}\n"
                f"ties: {len(distinct):,} distinct values; {tied[tied > 1].sum() / total:.1%} of "
                f"pairs share theirs; the commonest, {distinct[tied.argmax()]:.4g}, holds "
                f"{tied.max() / total:.1%}",
                _table(bars, ["from", "pairs", "share", ""]),
                _table(pool, ["update", "competence", "pool", "last value admitted"]),
                "easiest:" + self._examples(pairs, by_value[:examples]),
                hardest + self._examples(pairs, by_value[::-1][:examples]),
            ]
        )

    def _examples(self, pairs: BinarisedPairs, ids: NDArray[np.int64]) -> str:
        return "".join(
            f"\n  {self.values[i]:.4g} (line {i + 1})"
            f"\n    {_sentence(pairs.source, pairs.source_symbols, i)}"
            f"\n    {_sentence(pairs.target, pairs.target_symbols, i)}"
            for i in ids
        )


def _table(rows: Sequence[Sequence[object]], head: list[str]) -> str:
    return str(tabulate(rows, head, disable_numparse=True, colalign=("right",) * 3 + ("left",)))


def _sentence(side: Sentences, symbols: list[str], index: int) -> str:
    text = " ".join(symbols[token] for token in side.tokens(index, index + 1) if token != EOS)
    return printable(text)


def plot(inspections: list[Inspection], path: Path) -> None:
    """A row for each metric: its distribution, and the pool's size over time."""
    from matplotlib.figure import Figure  # slow to import

    figure = Figure(figsize=(9, 2.6 * len(inspections)), layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise UserError(f"cannot draw {path}; name a .png, .svg or .pdf file")
    rows = figure.subplots(len(inspections), 2, squeeze=False)
    for inspection, (left, right) in zip(inspections, rows, strict=True):
        left.stairs(*inspection.histogram(bins=40), fill=True)
        left.set(xlabel=inspection.name, ylabel="pairs")
        right.step(*zip(*inspection.pool_sizes(points=400), strict=True), where="post")
        right.set(xlabel="update", ylabel="pairs in the pool", ylim=(0, None))
    with staged(path) as scratch:
        figure.savefig(scratch, dpi=120)
