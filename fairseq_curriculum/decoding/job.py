"""One call's work: lines into sentences, and the sentences' paraphrases into results."""

from collections.abc import Iterable, Iterator, Sequence

from fairseq_curriculum.decoding import paragraphs
from fairseq_curriculum.decoding.engines.engine import Engine
from fairseq_curriculum.decoding.faithfulness import Agreement
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.notices import Notices
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.decoding.searching import Searcher
from fairseq_curriculum.decoding.selection import LOSES_VERBATIM, UNFAITHFUL, Paraphrase, Result
from fairseq_curriculum.decoding.sources import (
    ALL_VERBATIM,
    BLANK,
    NO_WORDS,
    TOO_LONG,
    Source,
    SourceReader,
)
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.sentences import split_sentences

NO_CANDIDATE = "no-candidate"
_WARNED_OF = {
    LOSES_VERBATIM: "a paraphrase lacks an address, a number or a rare word of its source",
    UNFAITHFUL: "a paraphrase may not say the same as its source",
}

_Line = list[tuple[str, Source | str]]
"""Each sentence of a line, with its source or the reason why the model is not asked."""


class Job:
    """`options` are resolved. `agreement` is the judge of `--faithful`."""

    def __init__(
        self,
        folder: ModelFolder,
        reader: SourceReader,
        engine: Engine,
        options: CallOptions,
        agreement: Agreement | None = None,
        *,
        name_lines: bool = True,
    ) -> None:
        self._reader, self._options = reader, options
        self._searcher = Searcher(folder, reader, engine, options, agreement)
        self._usual = folder.settings.get("usual_source", paragraphs.UNRECORDED)
        self._notices = Notices(reader, options, name_lines)
        self._lines_done = 0

    def stream(self, chunks: Iterable[Sequence[str]]) -> Iterator[list[Result]]:
        yield from map(self.run, chunks)
        self.finish()

    def finish(self) -> None:
        self._notices.finish()

    def run(self, lines: Sequence[str]) -> list[Result]:
        for number, line in enumerate(lines, self._lines_done + 1):
            if not isinstance(line, str):
                raise UserError(f"sentence {number} is {line!r}, not a string; give '' for none")
        lines = [line.rstrip("\r\n") for line in lines]
        read = list(map(self._read, lines))
        sources = [source for line in read for _, source in line if isinstance(source, Source)]
        self._notices.chunk(sources)
        found = self._searcher.paraphrase(sources)
        results = []
        for line, parts in zip(lines, read, strict=True):
            self._lines_done += 1
            chosen = [next(found) if isinstance(source, Source) else () for _, source in parts]
            results.append(Result(line, answer := self._answer(parts, chosen)))
            for flag, problem in _WARNED_OF.items():  # plain text shows no flags
                if any(flag in paraphrase.flags for paraphrase in answer):
                    self._notices.line(self._lines_done, f"{problem} ({flag})")
        return results

    def _read(self, line: str) -> _Line:
        reader, options = self._reader, self._options
        text, style = reader.untagged(line, options)
        sentences = [text]
        if options.split_sentences != "never":
            sentences = split_sentences(text, reader.pipeline.language)
        must_split = options.split_sentences == "always" or paragraphs.is_longer(
            sentences, self._usual, rewriting=options.mode == "rewrite"
        )
        if len(sentences) == 1 or not must_split:
            whole = reader.sentence(text, style, options)
            if len(sentences) == 1 or whole != TOO_LONG:
                return [(line, whole)]
        parts = [(s, reader.sentence(s.strip(), style, options)) for s in sentences]
        # The "2." of a list is no sentence.
        parts = [(s, read if any(map(str.isalpha, s)) else NO_WORDS) for s, read in parts]
        if any(read not in (BLANK, NO_WORDS, ALL_VERBATIM) for _, read in parts):
            return parts
        return [(line, ALL_VERBATIM if any(map(str.isalnum, text)) else NO_WORDS)]

    def _answer(self, parts: _Line, chosen: list[tuple[Paraphrase, ...]]) -> tuple[Paraphrase, ...]:
        if 0 < max(map(len, chosen)) < self._options.n:
            self._notices.line(self._lines_done, f"fewer than {self._options.n} paraphrases found")
        reasons = [source if isinstance(source, str) else NO_CANDIDATE for _, source in parts]
        sentences = [sentence for sentence, _ in parts]
        if len(parts) == 1:
            if chosen[0] or reasons[0] == BLANK:
                return chosen[0]
            return (self._passed_through(sentences[0], reasons[0], ""),)
        for i, (sentence, reason) in enumerate(zip(sentences, reasons, strict=True)):
            if reason in (BLANK, NO_WORDS, ALL_VERBATIM):  # as an emoji after a sentence is
                chosen[i] = (Paraphrase(sentence.rstrip(), None),)
            elif not chosen[i]:
                chosen[i] = (self._passed_through(sentence.rstrip(), reason, "a sentence is "),)
        return paragraphs.join(sentences, chosen)

    def _passed_through(self, text: str, reason: str, subject: str) -> Paraphrase:
        cause = {
            TOO_LONG: f"over the model's limit of {self._reader.limit}",
            NO_WORDS: "no letter or digit",
            ALL_VERBATIM: "only addresses, numbers and words that are unknown to the model",
            NO_CANDIDATE: "no paraphrase met the conditions",
        }[reason]
        self._notices.line(self._lines_done, f"{cause}; {subject}passed through unchanged")
        return Paraphrase(text, None, (NO_WORDS if reason == ALL_VERBATIM else reason,))
