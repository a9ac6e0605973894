"""report.html: what `train` prints, with the learning curve and a close look at the outputs."""

from collections import Counter
from collections.abc import Iterator

from matplotlib.figure import Figure

from fairseq_curriculum.autotrain.result import MODEL, TrainedModel
from fairseq_curriculum.evaluation.metrics.metric import COPY
from fairseq_curriculum.evaluation.per_sentence import SentenceScores
from fairseq_curriculum.experiments.report.document import (
    Block,
    Heading,
    Marked,
    Table,
    Text,
    Verdict,
    to_html,
)
from fairseq_curriculum.experiments.report.figures import picture
from fairseq_curriculum.experiments.report.results import DEV_SCORES
from fairseq_curriculum.formats.events import Curve
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.text.edits import changes, edits, spaced_words

_EDITS, _EXAMPLES = 15, 8
_NOTHING = "∅"

Change = tuple[str, str]


def write_page(trained: TrainedModel) -> None:
    write_text(trained.page, to_html(f"The model {trained.path.name}", list(_blocks(trained))))


def _blocks(trained: TrainedModel) -> Iterator[Block | Marked]:
    yield Verdict(trained.verdict())
    if trained.report:
        yield from (Heading("Scores", 2), Text(trained.about_scores()), Table(*trained.scores()))
    if trained.curve.points:
        yield from (Heading("Learning", 2), Text(trained.about_learning()))
        yield picture("", _drawn(trained.curve), "The dev score at each validation")
    if trained.report:
        yield from _commonest_edits(trained.report.sentence_scores)
        yield from _best_and_worst(trained.report.sentence_scores)


def _drawn(curve: Curve) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panel = figure.subplots()
    panel.plot([p.update for p in curve.points], [p.value for p in curve.points], "k.-")
    panel.plot(curve.best.update, curve.best.value, "o", color="C0", label="the chosen checkpoint")
    panel.set(xlabel="updates", ylabel=DEV_SCORES[curve.metric], xlim=(0, None))
    panel.grid(alpha=0.25)
    panel.legend(frameon=False)
    return figure


def _words(text: str) -> Counter[str]:
    return Counter(map(str.strip, spaced_words(text)))


def _shared(own: Counter[Change], theirs: Counter[Change]) -> Counter[Change]:
    """Those that the other rewrite makes too, if only as part of a longer edit."""
    removed, added = (_words(" ".join(edit[side] for edit in theirs.elements())) for side in (0, 1))
    shared = Counter[Change]()
    for before, after in own.elements():
        if _words(before) <= removed and _words(after) <= added:
            removed, added = removed - _words(before), added - _words(after)
            shared[before, after] += 1
    return shared


def _commonest_edits(scores: SentenceScores) -> Iterator[Block | Marked]:
    made, wanted, right, missed = (Counter[Change]() for _ in range(4))
    outputs = scores.outputs[scores.systems[MODEL].start]
    for source, output, references in zip(scores.sources, outputs, scores.references, strict=True):
        own, theirs = Counter(changes(source, output)), Counter(changes(source, references[0]))
        made.update(own)
        wanted.update(theirs)
        right.update(_shared(own, theirs))
        missed.update(theirs - _shared(theirs, own))
    yield Heading("Edits", 2)
    yield Text(
        "An edit is right if the sentence's first reference takes out and adds those words too. "
        f"{_NOTHING} stands for no words."
    )
    tables = [
        ("The commonest that the model makes", made, ["made", "right"], right),
        ("The commonest that it misses", missed, ["missed", "in the references"], wanted),
    ]
    for title, counts, head, beside in tables:
        rows = [
            [*(side or _NOTHING for side in edit), f"{count:,}", f"{beside[edit]:,}"]
            for edit, count in counts.most_common(_EDITS)
        ]
        yield Heading(title)
        yield Table(["from", "to", *head], rows, labels=2) if rows else Text("None.")


def _best_and_worst(scores: SentenceScores) -> Iterator[Block | Marked]:
    model, copy = scores.systems[MODEL].start, scores.systems[COPY].start
    bleu = scores.scores["bleu"]
    order = (bleu[copy] - bleu[model]).argsort(kind="stable").tolist()
    count = min(_EXAMPLES, -(-len(order) // 2))
    yield Heading("Outputs", 2)
    yield Text(
        "Each is ranked by its gain in BLEU over its unchanged source. Words that were taken out "
        "of the source are struck through, and new words are underlined."
    )
    for title, rows in {
        "The best": order[:count],
        "The worst": order[count:][::-1][:count],
    }.items():
        yield Heading(title)
        for i in rows:
            texts = {"output": scores.outputs[model][i], "reference": scores.references[i][0]}
            yield Marked(
                f"BLEU {bleu[model, i]:.0f}, and {bleu[copy, i]:.0f} for the source",
                {name: edits(scores.sources[i], text) for name, text in texts.items()},
            )
