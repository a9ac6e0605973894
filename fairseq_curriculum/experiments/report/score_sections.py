"""The report's sections on the test sets."""

import random
from collections.abc import Iterator
from statistics import mean, stdev

from fairseq_curriculum.evaluation import Score
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.experiments.report.document import Block, Heading, Table, Text
from fairseq_curriculum.experiments.report.figures import draw_difficulty_thirds, picture
from fairseq_curriculum.experiments.report.results import HEADINGS, Results
from fairseq_curriculum.storage.lines import read_lines


def _with_spread(score: Score) -> str:
    return f"{score.score:z.2f}" + (f" ± {stdev(score.runs):.2f}" if len(score.runs) > 1 else "")


def _each_seed(score: Score) -> str:
    return " / ".join(f"{run:z.2f}" for run in score.runs)


def _p(value: float | None) -> str:
    return "n/a" if value is None else "< 0.001" if value < 0.001 else f"{value:.3f}"


def scores(results: Results, test: str) -> Iterator[Block]:
    report = results.reports[test]
    counts = [results.prepared.counts(split) for split in results.tests[test]]
    overlap = sum(count["sources_in_train"] or 0 for count in counts) / report.sentences
    yield Heading(f"Scores on {test}")
    yield Text(
        f"Out of 100, on {report.sentences:,} sentences, from each run's best checkpoint on dev "
        "data: the mean over seeds ± their standard deviation. "
        f"{overlap:.1%} of the test sources also occur in the training pairs. The length ratio "
        "is the outputs' words for 100 of the references'. Where it differs between arms, outputs "
        "that stop early may be the whole difference in BLEU."
    )
    rows = [
        [results.label(key), "" if key == COPY else str(len(row[results.metric].runs))]
        + [_with_spread(score) for score in row.values()]
        for key, row in report.systems.items()
    ]
    yield Table(["system", "seeds", *(HEADINGS[name] for name in report.metrics)], rows)
    yield from map(Text, report.model_notes)
    for name, fix in report.unavailable.items():
        yield Text(f"No {HEADINGS.get(name, name)}: {fix}.")
    if report.unknown_words:
        shares = [own for own, _ in report.unknown_words.values()]
        yield Text(
            f"EACS and GMS skip words without a vector: {min(shares):.1f}% to {max(shares):.1f}% "
            f"of the outputs' words, and {report.unknown_words[COPY][1]:.1f}% of the references'."
        )
    yield from _unknown_outputs(results, test)
    yield from _paper(results, test)
    yield from _significance(results, test)


def _unknown_outputs(results: Results, test: str) -> Iterator[Block]:
    """A vocabulary of whole words costs points, which a reader would lay to the model."""
    shares = []
    for system in results.systems.values():
        splits = results.tests[test]
        paths = [run.decodes[system.decoding, s].output for run in system.runs for s in splits]
        if share := mean("<unk>" in line for path in paths for line in read_lines(path)):
            shares.append(f"{system.label} {share:.1%}")
    if shares:
        thrice = ", which sacreBLEU's 13a tokeniser counts as three words"
        note = (
            thrice
            if "tok:13a" in results.reports[test].systems[COPY][results.metric].signature
            else ""
        )
        yield Text(f"Outputs that hold <unk>{note}: {'; '.join(shares)}.")


def _paper(results: Results, test: str) -> Iterator[Block]:
    paper, table, report = results.recipe["paper"], results.paper_table(test), results.reports[test]
    if not table:
        return
    yield Heading(f"Beside {paper['citation']}: {table['title'] or test}")
    head = ["system"]
    rows = {key: [results.label(key)] for key in report.systems}
    for index, (theirs, ours) in enumerate(paper["columns"].items()):
        ours = [name for name in ours if name in report.metrics]
        head += [*(HEADINGS[name] for name in ours), f"paper's {theirs}"]
        for key, row in rows.items():
            row += [f"{report.systems[key][name].score:.2f}" for name in ours]
            row.append(f"{table['rows'][key][index]:.2f}" if key in table["rows"] else "")
    yield Table(head, [row for key, row in rows.items() if key in (COPY, *table["rows"])])
    yield Text(paper["note"])


def _significance(results: Results, test: str) -> Iterator[Block]:
    report, rows = results.reports[test], []
    for decoding in results.recipe.decodings:
        for key, change in results.differences(test, decoding).items():
            interval = "{:+.2f} to {:+.2f}".format(*change.interval) if change.interval else "n/a"
            rows.append(
                [
                    results.label(key) + (" (primary)" if change.primary else ""),
                    _each_seed(report.systems[key][results.metric]),
                    f"{change.difference:+z.2f}",
                    interval,
                    *map(_p, (change.p, change.adjusted_p, change.sentence_p)),
                    "n/a" if change.detectable is None else f"{change.detectable:.2f}",
                ]
            )
        if baseline := report.systems.get(key := results.baseline_key(decoding)):
            rows.append([results.label(key), _each_seed(baseline[results.metric]), *[""] * 6])
    if any(row[2] for row in rows):
        baseline_label = results.recipe.baseline.label
        yield Heading(f"Change in {HEADINGS[results.metric]} from {baseline_label} on {test}")
        head = ["system", "each seed", "change", "95% interval", "p", "p, corrected"]
        yield Table([*head, "p, sentences only", "could find"], rows)
        yield Text(
            "The interval and p are Welch's, with the variance of a paired bootstrap over test "
            "sentences added to that of the seeds. The corrected p is Holm's, over the arms of one "
            "decoding; an arm that the recipe named as primary is not corrected. A difference is "
            "measurable where the corrected p is below 0.05. The p for sentences only is the "
            "bootstrap alone, which papers usually give: it ignores the luck of the seed. The last "
            "column is the least true difference that such a study finds four times in five. "
            "It is too hopeful with fewer than five seeds, whose spread is poorly known."
        )


def thirds(results: Results, path: str) -> Iterator[Block]:
    if results.reports[results.pooled].thirds and results.differences(
        results.pooled, results.decoding
    ):
        yield Heading("Easy, medium and difficult sentences")
        yield Text(
            f"The change in BLEU-4 within thirds of {results.pooled}, as in Figure 1 of Kadotani "
            "et al. (2021). The intervals cover the choice of sentences only, not of seeds."
        )
        figure = draw_difficulty_thirds(results)
        yield picture(path, figure, "Change in BLEU in each third of the test set")


def samples(results: Results) -> Iterator[Block]:
    split = results.prepared.test_splits[0]
    columns = {
        "source": read_lines(results.prepared.source(split)),
        "reference": read_lines(results.prepared.references(split)[0]),
    }
    systems = [system for system in results.systems.values() if system.decoding == results.decoding]
    texts = [
        *columns.values(),
        *(read_lines(s.runs[0].decodes[s.decoding, split].output) for s in systems),
    ]
    count = min(results.recipe["score"]["samples"], len(texts[0]))
    if count:
        yield Heading("Sample outputs")
        yield Text(f"Sentences drawn at random from {split}, and each arm's first finished seed.")
        head = [*columns, *(system.label for system in systems)]
        chosen = sorted(random.Random(1).sample(range(len(texts[0])), count))
        yield Table(head, [[text[index] for text in texts] for index in chosen], labels=len(head))
