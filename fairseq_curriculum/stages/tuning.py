"""Choosing how a model folder decodes, by its scores on dev sentences."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fairseq_curriculum.decoding.engines.engine import Engine, Hypothesis, Query, Search
from fairseq_curriculum.decoding.folder import UNTUNED, Decoding, ModelFolder
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.decoding.options import CallOptions, DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.evaluation import Score
from fairseq_curriculum.stages.decode import Sentences

logger = logging.getLogger(__name__)

_FEWEST_TO_TUNE, _FEWEST_TO_COMPARE = 100, 30
_PENALTIES = (1.0, 0.5, 1.5, 2.0)
_IN_DOUBT = 5
_NARROW, _WIDE = 1, 10
_CHANCE = 0.1  # the largest p-value of a gain for which the defaults are given up


class _Remembering:
    """The length penalty only orders what a search has found, so one search serves them all."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.seeds_each_query = engine, engine.seeds_each_query
        self._found: dict[tuple[object, ...], list[Hypothesis]] = {}

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        how = search.beam, search.max_length, tuple(search.suppress)
        keys = [(how, *query.tokens) for query in queries]
        if new := {key: q for key, q in zip(keys, queries, strict=True) if key not in self._found}:
            self._found |= zip(new, self._engine.search(list(new.values()), search), strict=True)
        return [self._found[key] for key in keys]


class _Trials(Paraphraser):
    _remembering: _Remembering | None = None

    def _engine(self, options: CallOptions) -> Engine:
        self._remembering = self._remembering or _Remembering(super()._engine(options))
        return self._remembering


@contextmanager
def _quietly() -> Iterator[None]:
    """Each trial would repeat what decoding and scoring have to say of the same sentences."""
    loggers = [logging.getLogger(f"fairseq_curriculum.{n}") for n in ("decoding", "evaluation")]
    levels = [one.level for one in loggers]
    for one in loggers:
        one.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for one, level in zip(loggers, levels, strict=True):
            one.setLevel(level)


class Tuner:
    """`dev` is in random order, and the trials use its first `count` sentences."""

    def __init__(self, folder: ModelFolder, dev: Sentences, count: int) -> None:
        self._trials, self._dev, self._sample = _Trials(folder, DecodeOptions()), dev, dev[:count]
        # In paraphrase mode BLEU would choose whatever copies most.
        self._metric = "bleu" if folder.settings["mode"] == "rewrite" else "ibleu"

    def _score(self, sentences: Sentences, outputs: list[str]) -> Score:
        with _quietly():
            report = sentences.score({"trial": outputs}, [self._metric])
        return report.systems["trial"][self._metric]

    def _trial(self, sentences: Sentences, beam: int, penalty: float) -> Score:
        with _quietly():
            options = DecodeOptions(beam=beam, length_penalty=penalty)
            return self._score(sentences, sentences.decode(self._trials, options))

    def search_settings(self) -> Decoding:
        """The defaults, unless the best of the others is measurably better."""
        if len(self._sample) < _FEWEST_TO_TUNE:
            return UNTUNED.copy()
        logger.info(f"choosing how to decode, on {len(self._sample):,} dev sentences")
        usual = UNTUNED["beam"], UNTUNED["length_penalty"]
        first = [*((usual[0], penalty) for penalty in _PENALTIES), (_NARROW, usual[1])]
        scores = {setting: self._trial(self._sample, *setting) for setting in first}
        beam, penalty = max(scores, key=lambda setting: scores[setting].score)
        if _is_better(scores[beam, penalty], scores[_NARROW, usual[1]]):  # so more may help more
            scores[_WIDE, penalty] = self._trial(self._sample, _WIDE, penalty)
            beam = _WIDE if _is_better(scores[_WIDE, penalty], scores[beam, penalty]) else beam
        best, before = scores[beam, penalty], scores[usual]
        if not _is_better(best, before):
            logger.info("no other beam or length penalty is measurably better than the defaults")
            return UNTUNED.copy()
        logger.info(
            f"a beam of {beam} and a length penalty of {penalty} raise the dev score from "
            f"{before.score:.2f} to {best.score:.2f}"
        )
        return Decoding(beam=beam, length_penalty=penalty, lookup=False)

    def loses_to(self, lookup: Lookup, decoding: Decoding) -> bool:
        """More of dev is decoded only where the sample leaves it in doubt."""
        more = self._dev[: _IN_DOUBT * len(self._sample)]
        for sentences in [self._sample, more] if len(more) > len(self._sample) else [more]:
            model = self._trial(sentences, decoding["beam"], decoding["length_penalty"])
            rival = self._score(sentences, sentences.looked_up(lookup))
            if model.versus(rival).p_value < 0.01 and len(sentences) >= _FEWEST_TO_COMPARE:
                break
        if loses := rival.score > model.score:
            logger.info(
                f"dev BLEU is {rival.score:.2f} for the word lookup and {model.score:.2f} for the "
                "model, so the folder answers by the lookup"
            )
        return loses


def _is_better(one: Score, other: Score) -> bool:
    gain = one.versus(other)
    return gain.difference > 0 and gain.p_value < _CHANCE
