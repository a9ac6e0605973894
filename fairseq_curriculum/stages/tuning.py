"""Choosing how a model folder decodes, by its scores on dev sentences."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple, Self

from fairseq_curriculum.decoding.engines.engine import Engine, Hypothesis, Query, Search
from fairseq_curriculum.decoding.folder import Decoding, ModelFolder
from fairseq_curriculum.decoding.lookup import LOOKUP, Lookup
from fairseq_curriculum.decoding.options import CallOptions, DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.evaluation import Report, Score
from fairseq_curriculum.stages.decode import Sentences

logger = logging.getLogger(__name__)

_FEWEST_TO_TUNE, _FEWEST_TO_COMPARE = 100, 30
_PENALTIES = (1.0, 0.5, 1.5, 2.0)
USUAL_LM_WEIGHT = 0.15
_LM_WEIGHTS = (0.0, USUAL_LM_WEIGHT, 0.3)
_IN_DOUBT = 5
_NARROW, _WIDE = 1, 10
_CHANCE = 0.1  # the largest p-value of a gain for which the defaults are given up


class _Setting(NamedTuple):
    beam: int
    length_penalty: float
    lm_weight: float

    @classmethod
    def of(cls, decoding: Decoding) -> Self:
        return cls(decoding["beam"], decoding["length_penalty"], decoding.get("lm_weight", 0))


class _Remembering:
    """The two weights only order what a search has found, so one search serves them all."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.seeds_each_query = engine, engine.seeds_each_query
        self.limits_each_query = engine.limits_each_query
        self._found: dict[tuple[object, ...], list[Hypothesis]] = {}

    def search(self, queries: Sequence[Query], search: Search) -> list[list[Hypothesis]]:
        how = search.beam, tuple(search.suppress)
        keys = [(how, query.max_length, *query.tokens) for query in queries]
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

    def _outputs(self, sentences: Sentences, setting: _Setting) -> list[str]:
        with _quietly():
            return sentences.decode(self._trials, DecodeOptions(**setting._asdict()))

    def _trial(self, sentences: Sentences, setting: _Setting) -> Score:
        return self._score(sentences, self._outputs(sentences, setting))

    def search_settings(self) -> Decoding:
        """Those of the folder, unless the best of the others is measurably better."""
        start = self._trials.folder.settings["decoding"]
        if len(self._sample) < _FEWEST_TO_TUNE:
            return start.copy()
        logger.info(f"choosing how to decode, on {len(self._sample):,} dev sentences")
        trial = cache(partial(self._trial, self._sample))

        def best_of(settings: Iterable[_Setting]) -> _Setting:
            return max(settings, key=lambda setting: trial(setting).score)

        best = usual = _Setting.of(start)
        if "lm_weight" in start:
            best = best_of([best, *(best._replace(lm_weight=weight) for weight in _LM_WEIGHTS)])
            best = best if _is_better(trial(best), trial(usual)) else usual
        narrow = usual._replace(beam=_NARROW)
        best = best_of([*(best._replace(length_penalty=power) for power in _PENALTIES), narrow])
        wide = best._replace(beam=_WIDE)
        # Only where a beam helps may a wider one help more.
        if _is_better(trial(best), trial(narrow)) and _is_better(trial(wide), trial(best)):
            best = wide
        if not _is_better(trial(best), trial(usual)):
            logger.info("no other way to decode is measurably better than the defaults")
            return start.copy()
        chosen = start | {"beam": best.beam, "length_penalty": best.length_penalty}
        weight = f", with a language model's weight of {best.lm_weight}," if best.lm_weight else ""
        logger.info(
            f"a beam of {best.beam} and a length penalty of {best.length_penalty}{weight} raise "
            f"the dev score from {trial(usual).score:.2f} to {trial(best).score:.2f}"
        )
        return chosen | {"lm_weight": best.lm_weight} if "lm_weight" in start else chosen

    def report(self, decoding: Decoding, lookup: Lookup | None, metrics: Sequence[str]) -> Report:
        """Of the folder as it will answer, beside the baselines."""
        systems = {LOOKUP: self._sample.looked_up(lookup)} if lookup else {}
        setting = _Setting.of(decoding)
        outputs = systems[LOOKUP] if decoding["lookup"] else self._outputs(self._sample, setting)
        with _quietly():
            return self._sample.score({"model": outputs} | systems, metrics)

    def loses_to(self, lookup: Lookup, decoding: Decoding) -> bool:
        """More of dev is decoded only where the sample leaves it in doubt."""
        more = self._dev[: _IN_DOUBT * len(self._sample)]
        for sentences in [self._sample, more] if len(more) > len(self._sample) else [more]:
            model = self._trial(sentences, _Setting.of(decoding))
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
