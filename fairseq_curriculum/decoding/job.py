"""One call's work: searching chunk by chunk, and searching again where too little was found."""

import math
from collections import defaultdict
from collections.abc import Sequence

from fairseq_curriculum.decoding.engines.engine import Engine, Hypothesis, Query, Search
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.notices import Notices
from fairseq_curriculum.decoding.options import MAX_BEAM, Options
from fairseq_curriculum.decoding.selection import Paraphrase, Result, Selector
from fairseq_curriculum.decoding.sources import BLANK, NO_WORDS, TOO_LONG, Source, SourceReader

NO_CANDIDATE = "no-candidate"
_WIDENING = 4


class Job:
    """`options` are resolved."""

    def __init__(
        self, folder: ModelFolder, reader: SourceReader, engine: Engine, options: Options
    ) -> None:
        self._reader, self._engine, self._options = reader, engine, options
        self._selector = Selector(reader, options)
        self.notices = Notices(reader, options)
        symbols = folder.target_symbols
        self._never = folder.pipeline.never_generated(symbols)
        # Each step takes twice the beam in candidates, the first step from one hypothesis.
        self._widest = max(1, min(MAX_BEAM, (len(symbols) - len(self._never)) // 2 - 1))
        self._lines_done = 0

    def run(self, lines: Sequence[str]) -> list[Result]:
        read = [self._reader.read(line, self._options) for line in lines]
        sources = {i: source for i, source in enumerate(read) if isinstance(source, Source)}
        self.notices.chunk(list(sources.values()))
        chosen = self._paraphrase(sources)
        results = []
        for i, (line, source) in enumerate(zip(lines, read, strict=True)):
            self._lines_done += 1
            reason = source if isinstance(source, str) else NO_CANDIDATE
            results.append(Result(line, self._or_source(chosen.get(i, ()), line, reason)))
        return results

    def _or_source(
        self, chosen: tuple[Paraphrase, ...], line: str, reason: str
    ) -> tuple[Paraphrase, ...]:
        if 0 < len(chosen) < self._options.n:
            self.notices.line(self._lines_done, f"fewer than {self._options.n} paraphrases found")
        if chosen or reason == BLANK:
            return chosen
        cause = {
            TOO_LONG: f"over the model's limit of {self._reader.limit}",
            NO_WORDS: "no letter or digit",
            NO_CANDIDATE: "no paraphrase met the conditions",
        }[reason]
        self.notices.line(self._lines_done, f"{cause}; passed through unchanged")
        return (Paraphrase(line, None, (reason,)),)

    def _paraphrase(self, sources: dict[int, Source]) -> dict[int, tuple[Paraphrase, ...]]:
        found: defaultdict[int, list[Hypothesis]] = defaultdict(list)
        chosen: dict[int, tuple[Paraphrase, ...]] = {}
        beam = self._options.beam or 1
        for width, forcing in ((beam, False), (beam * _WIDENING, False), (beam * 2, True)):
            # Sentences that can share a search.
            groups: defaultdict[tuple[int, tuple[str, ...], bool], list[int]] = defaultdict(list)
            for i, source in sources.items():
                if len(chosen.get(i, ())) < self._options.n:
                    withheld = self._to_force_change(source) if forcing else ()
                    groups[source.max_length, withheld, bool(source.kept)].append(i)
            for (max_length, withheld, keeping), members in groups.items():
                search = self._search(width, max_length, withheld)
                beams = self._engine.search([sources[i].query for i in members], search)
                if keeping:
                    # Constraints take up most of the beam, and so lose good sentences that
                    # would have held the kept words anyway.
                    free = self._engine.search(
                        [Query(sources[i].query.tokens) for i in members], search
                    )
                    beams = [one + other for one, other in zip(beams, free, strict=True)]
                for i, hypotheses in zip(members, beams, strict=True):
                    found[i] += hypotheses
                    chosen[i] = self._selector.choose(sources[i], found[i])
        return chosen

    def _search(self, beam: int, max_length: int, withheld: tuple[str, ...]) -> Search:
        return Search(
            beam=min(beam, self._widest),
            max_length=max_length,
            suppress=(*self._never, *withheld),
            avoid=self._selector.avoided,
        )

    def _to_force_change(self, source: Source) -> tuple[str, ...]:
        """A beam stays near the source however wide it is. Without k of its words, every
        hypothesis is k edits away; the commonest words carry the least of its meaning.
        """
        count = max(1, math.ceil(self._options.min_change * len(source.wording.words)))
        return tuple(sorted(self._reader.commonest_beginnings(source, count)))
