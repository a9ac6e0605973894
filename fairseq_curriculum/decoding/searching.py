"""Searching for a batch of sentences, and searching again where too little was found."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from fairseq_curriculum.decoding.engines.engine import Engine, Hypothesis, Sampling, Search
from fairseq_curriculum.decoding.faithfulness import Agreement, Checker
from fairseq_curriculum.decoding.folder import MAX_BEAM
from fairseq_curriculum.decoding.selection import (
    ASTRAY,
    FAULTS,
    LOSES_VERBATIM,
    WRONG,
    Candidate,
    Paraphrase,
    rank,
)
from fairseq_curriculum.decoding.sources import Skip, Source, SourceReader
from fairseq_curriculum.text.words import words_of

_ROUNDS = ((1, False), (4, False), (2, True))
"""The width of each search as a multiple of `--beam`, and whether it forces a change."""
_BATCH_SENTENCES = 2500
NO_CANDIDATE = Skip("no-candidate", "no paraphrase met the conditions")


class Searcher:
    """For one call. `agreement` is the judge of `--faithful`."""

    def __init__(self, reader: SourceReader, engine: Engine, agreement: Agreement | None) -> None:
        self._reader, self._engine, self._agreement = reader, engine, agreement
        self._vocabulary = reader.vocabulary
        self._options = options = reader.options
        self._sampling = Sampling(options.temperature, options.seed) if options.sample else None
        self._sentences_done = 0

    def paraphrase(self, sources: Sequence[Source]) -> Iterator[tuple[Paraphrase, ...] | Skip]:
        """For each source in turn, its paraphrases or why it has none."""
        # A seed must give the same text however the input happens to arrive in chunks.
        alone = self._options.seed is not None and not self._engine.seeds_each_query
        size = 1 if alone else _BATCH_SENTENCES
        for start in range(0, len(sources), size):
            batch = dict(enumerate(sources[start : start + size], self._sentences_done))
            self._sentences_done += len(batch)
            for i, best in self._best(dict(batch)).items():
                recase = batch[i].recase
                given = [Paraphrase(recase(c.text), c.score, c.flags) for c in best if not c.fault]
                fault = best[0].fault if best else None
                yield tuple(given) or (Skip(fault, FAULTS[fault]) if fault else NO_CANDIDATE)

    def _best(self, sources: dict[int, Source]) -> dict[int, list[Candidate]]:
        n = self._options.n
        checker = Checker(self._agreement, n) if self._agreement else None
        found: defaultdict[int, list[Hypothesis]] = defaultdict(list)
        chosen: dict[int, list[Candidate]] = {i: [] for i in sources}
        for round_, (_, forcing) in enumerate(_ROUNDS):
            pending = {i: s for i, s in sources.items() if self._lacks(chosen[i], forcing)}
            if not pending:
                continue
            for i, hypotheses in self._search(pending, round_):
                found[i] += hypotheses
            ranked = rank(self._reader, pending, found)
            if round_ == 0:
                ranked = self._hide_garbled_words(sources, ranked, found)
            if checker:
                chosen |= checker.choose({i: s.text for i, s in pending.items()}, ranked)
            else:
                chosen |= {i: list(islice(candidates, n)) for i, candidates in ranked.items()}
        return chosen

    def _hide_garbled_words(
        self,
        sources: dict[int, Source],
        ranked: dict[int, Iterator[Candidate]],
        found: dict[int, list[Hypothesis]],
    ) -> dict[int, Iterator[Candidate]]:
        """Where no candidate keeps the unseen words and the terms, starts again with stand-ins."""
        again = {}
        for i in (i for i in ranked if sources[i].unseen or sources[i].terms):
            best = list(islice(ranked[i], 1))
            ranked[i] = chain(best, ranked[i])
            is_garbled = any(c.fault and LOSES_VERBATIM in c.flags for c in best)
            if is_garbled and isinstance(source := sources[i].hiding(), Source):
                sources[i] = again[i] = source
        found.update(self._search(again, 0))
        return ranked | rank(self._reader, again, found)

    def _lacks(self, chosen: list[Candidate], forcing: bool) -> bool:
        """Forcing wins back no lost span. A model that went astray by itself would do so again."""
        options = self._options
        if chosen and chosen[0].penalty >= ASTRAY:
            return bool(options.min_change or options.avoid or options.keep)
        return len(chosen) < options.n or any(
            c.doubtful or (c.penalty >= WRONG and not forcing) for c in chosen
        )

    def _search(
        self, sources: dict[int, Source], round_: int
    ) -> Iterator[tuple[int, list[Hypothesis]]]:
        widening, forcing = _ROUNDS[round_]
        never = self._vocabulary.never_generated
        # Each step takes twice the beam in candidates, the first step from one hypothesis.
        widest = max(1, min(MAX_BEAM, (self._vocabulary.target_size - len(never)) // 2 - 1))
        # Sentences that can share a search.
        groups: defaultdict[tuple[int, tuple[str, ...], bool], list[int]] = defaultdict(list)
        for i, source in sources.items():
            withheld = self._withheld(source) if forcing else ()
            limit = 0 if self._engine.limits_each_query else source.max_length
            groups[limit, withheld, bool(source.kept)].append(i)
        for (_, withheld, keeping), members in groups.items():
            queries = [sources[i].query._replace(max_length=sources[i].max_length) for i in members]
            search = Search(
                beam=min((self._options.beam or 1) * widening, widest),
                max_length=max(query.max_length for query in queries),
                suppress=(*never, *withheld),
                avoid=self._reader.constraints.avoided,
                sampling=self._sampling,
            )
            # Constraints take up most of the beam, and so lose good sentences that would have
            # held the kept words anyway. A free search is therefore always made.
            free = [
                query._replace(keep=(), draw=i * len(_ROUNDS) + round_)
                for i, query in zip(members, queries, strict=True)
            ]
            beams = self._engine.search(free, search)
            if self._sampling:
                for query, beam in zip(free, beams, strict=True):  # the engines sort by score
                    seed = self._sampling.seed
                    random.Random(None if seed is None else f"{seed} {query.draw}").shuffle(beam)
            if keeping:
                held = self._engine.search(queries, replace(search, sampling=None))
                beams = [one + other for one, other in zip(beams, held, strict=True)]
            yield from zip(members, beams, strict=True)

    def _withheld(self, source: Source) -> tuple[str, ...]:
        """The first tokens of the source's commonest words, but none that must be kept.

        A beam stays near the source however wide it is. Without k of its words, every
        hypothesis is k edits away; the commonest words carry the least of its meaning.
        """
        pipeline, ids = self._reader.pipeline, self._vocabulary.source_ids
        needed = {token for phrase in source.query.keep for token in phrase}
        spans = source.masked.spans if source.masked else []
        fixed = {word for span in spans for word in words_of(span.shown)}
        words = [
            (word, pieces)
            for word, pieces in source.words
            if set(words_of(word)) - fixed and pieces and pieces[0] not in needed
        ]
        words.sort(key=lambda item: (len(item[1]), ids.get(item[1][0], len(ids))))
        count = max(1, math.ceil(self._options.min_change * len(source.wording.words)))
        tokens = set[str]()
        for word, pieces in words[:count]:
            # BART spells a word in one way at the beginning of a sentence, and in another within.
            tokens.update(map(pipeline.segment, _cases(word)), _cases(pieces[0]))
            tokens.update(map(pipeline.segment_first, _cases(word)))
        return tuple(sorted((tokens & self._vocabulary.writable) - needed))


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.capitalize(), text.title(), text.upper()
