"""BLEU again, under two conditions that can explain a gap between papers' figures.

A source that occurs in training may be answered from memory. And a model that was taught cut
targets writes short outputs, which score far better against references that are cut alike.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.splits import sentence_key
from fairseq_curriculum.evaluation.metrics.bleu import BLEU2, BLEU4
from fairseq_curriculum.evaluation.metrics.texts import Texts, Tokenizer
from fairseq_curriculum.evaluation.per_sentence import SentenceScores
from fairseq_curriculum.evaluation.significance import RESAMPLES, SEED, Bootstrap, Score
from fairseq_curriculum.experiments.report.document import Block, Heading, Table, Text
from fairseq_curriculum.experiments.report.results import Results
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.text.scripts import unspaced_tokeniser

_METRICS = (BLEU4, BLEU2)


@dataclass(frozen=True)
class Rescored:
    condition: str
    sentences: int
    systems: dict[str, dict[str, Score]]

    def to_dict(self) -> dict[str, object]:
        systems = {k: {n: s.runs for n, s in row.items()} for k, row in self.systems.items()}
        return {"sentences": self.sentences, "systems": systems}


def rescore(results: Results) -> list[Rescored]:
    """On all the test splits together. Empty where neither condition applies."""
    report = results.reports.get(results.pooled)
    if not report or not (given := report.sentence_scores):
        return []
    seen = _seen_in_training(given.sources, results.prepared)
    pipeline, text = results.prepared.pipeline, results.prepared.manifest["settings"]["text"]
    tokenize = results.recipe.scoring.tokenize or unspaced_tokeniser(pipeline.language)
    tokenizer = Tokenizer(tokenize, lowercase=pipeline.lowercase)
    found = []
    if any(seen) and not all(seen):
        for condition, wanted in (("seen", True), ("unseen", False)):
            chosen = [i for i, is_seen in enumerate(seen) if is_seen == wanted]
            found.append(_score(condition, given, tokenizer, chosen))
    if text.get("overlong") == "cut" and (limit := text.get("max_target_words")):

        def cut(reference: str) -> str:
            words = pipeline.tokenize(reference)
            return pipeline.detokenize(words[:limit]) if len(words) > limit else reference

        found.append(_score(f"cut to {limit} words", given, tokenizer, range(len(seen)), cut))
    return found


def _seen_in_training(sources: Sequence[str], prepared: PreparedFolder) -> list[bool]:
    keys = list(map(sentence_key, sources))
    sides = [prepared.source("train"), *prepared.references("train")]
    seen = set(keys).intersection(
        sentence_key(line) for side in sides for line in LineReader().lines(side)
    )
    return [key in seen for key in keys]


def _score(
    condition: str,
    given: SentenceScores,
    tokenizer: Tokenizer,
    chosen: Sequence[int],
    edit: Callable[[str], str] = str,
) -> Rescored:
    texts = Texts(
        [given.sources[i] for i in chosen],
        [list(map(edit, given.references[i])) for i in chosen],
        [[run[i] for i in chosen] for run in given.outputs],
        tokenizer,
    )
    measured = {metric.name: metric.measure(texts) for metric in _METRICS}
    return Rescored(
        condition, len(chosen), Bootstrap(RESAMPLES, SEED).scores(measured, given.systems)
    )


def section(results: Results, rescored: list[Rescored]) -> Iterator[Block]:
    if not rescored:
        return
    yield Heading("BLEU under other conditions")
    meanings = {
        "seen": "Seen: the test sources that occur in a training pair, on either side ({:,}).",
        "unseen": "Unseen: the other {:,}.",
    }
    cut = "Cut: all {:,} sentences, against references that are cut as the training targets were."
    yield Text(" ".join(meanings.get(r.condition, cut).format(r.sentences) for r in rescored))
    head = [f"{metric.heading}, {r.condition}" for r in rescored for metric in _METRICS]
    rows = [
        [results.label(key), *(f"{s.score:.2f}" for r in rescored for s in r.systems[key].values())]
        for key in rescored[0].systems
    ]
    yield Table(["system", *head], rows)
