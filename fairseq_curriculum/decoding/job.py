"""One call's work: lines into sentences, and the sentences' paraphrases into results."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from fairseq_curriculum.decoding.corrections import CORRECTION
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.decoding.notices import Notices
from fairseq_curriculum.decoding.paragraphs import Fences, line_break
from fairseq_curriculum.decoding.searching import NO_CANDIDATE, Searcher
from fairseq_curriculum.decoding.selection import FAULTS, UNFAITHFUL, Paraphrase, Result
from fairseq_curriculum.decoding.sources import (
    CODE,
    NO_WORDS,
    Sentences,
    Skip,
    Source,
    SourceReader,
)
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.scripts import ends_sentence

_DOUBTED = f"a paraphrase may not say the same as its source ({UNFAITHFUL})"
_UNCLOSED = "this code fence is never closed, so all the lines after it passed through unchanged"


class Job:
    """The lines of a `document` are read as Markdown. Other lines are independent rows."""

    def __init__(
        self, reader: SourceReader, searcher: Searcher | Lookup, notices: Notices, *, document: bool
    ) -> None:
        self._reader, self._searcher, self._notices = reader, searcher, notices
        self._document, self._fences, self._lines_done = document, Fences(), 0

    def stream(self, chunks: Iterable[Sequence[str]]) -> Iterator[list[Result]]:
        yield from map(self._run, chunks)
        if self._fences.open_since:
            self._notices.line(self._fences.open_since, _UNCLOSED)
        self._notices.finish()

    def _run(self, lines: Sequence[str]) -> list[Result]:
        for number, line in enumerate(lines, self._lines_done + 1):
            if not isinstance(line, str):
                raise UserError(f"sentence {number} is {line!r}, not a string; give '' for none")
        lines = [line.rstrip("\r\n") for line in lines]
        read = [self._read(number, line) for number, line in enumerate(lines, self._lines_done + 1)]
        n, known = self._reader.options.n, list(map(self._corrected, lines, read))
        read = [
            ("", [], "") if first and n == 1 else r for first, r in zip(known, read, strict=True)
        ]
        sources = [s for _, sentences, _ in read for _, s in sentences if isinstance(s, Source)]
        self._notices.chunk(sources)
        found = self._searcher.paraphrase(sources)
        results = []
        for line, first, (lead, sentences, end) in zip(lines, known, read, strict=True):
            self._lines_done += 1
            answer = self._answer(sentences, found) if sentences else ()
            whole = tuple(Paraphrase(lead + p.text + end, p.score, p.flags) for p in answer)
            if first:
                others = (p for p in whole if p.score is not None and p.text != first.text)
                whole = (first, *others)[:n]
            results.append(Result(line, whole))
            if any(UNFAITHFUL in paraphrase.flags for paraphrase in answer):
                self._notices.line(self._lines_done, _DOUBTED)  # plain text shows no flags
        return results

    def _read(self, number: int, line: str) -> tuple[str, Sentences, str]:
        """The line's sentences, between the marks that begin and end it."""
        if self._document and self._fences.hold(number, line):
            return "", [(line, CODE)] if line else [], ""
        text = line.removeprefix(lead := self._reader.leading_marks(line))
        if not self._document:
            return lead, self._reader.read(text), ""
        end = line_break(text)
        return lead, self._reader.read_cells(text.removesuffix(end)), end

    def _corrected(self, line: str, read: tuple[str, Sentences, str]) -> Paraphrase | None:
        """A source may have been corrected with the marks that begin the line, or without them."""
        lead, sentences, end = read
        for start in (
            () if sentences == [(line, CODE)] else (line.removesuffix(line.lstrip()), lead)
        ):
            if target := self._reader.correction(line.removeprefix(start).removesuffix(end)):
                return Paraphrase(start + target + end, None, (CORRECTION,))
        return None

    def _answer(
        self, sentences: Sentences, found: Iterator[tuple[Paraphrase, ...] | Skip]
    ) -> tuple[Paraphrase, ...]:
        answers = [next(found) if isinstance(s, Source) else s for _, s in sentences]
        most = max(0 if isinstance(answer, Skip) else len(answer) for answer in answers)
        if 0 < most < (n := self._reader.options.n):
            self._notices.line(self._lines_done, f"fewer than {n} paraphrases found")
        texts = [text for text, _ in sentences]
        if len(sentences) == 1:
            (only,) = answers
            return (self._pass_through(texts[0], only),) if isinstance(only, Skip) else only
        chosen = []
        for text, answer in zip(texts, answers, strict=True):
            if not isinstance(answer, Skip):
                chosen.append(answer)
            elif answer.flag == NO_WORDS.flag:  # such as a last emoji
                chosen.append((Paraphrase(self._reader.glossary.apply(text.rstrip()).text, None),))
            else:
                chosen.append((self._pass_through(text.rstrip(), answer, "a sentence is "),))
        return _join(texts, chosen)

    def _pass_through(self, text: str, skip: Skip, subject: str = "") -> Paraphrase:
        if skip is not CODE:
            self._notices.line(self._lines_done, f"{skip.cause}; {subject}passed through unchanged")
            text = self._reader.glossary.apply(text).text
        flags = (NO_CANDIDATE.flag, skip.flag) if skip.flag in FAULTS else (skip.flag,)
        return Paraphrase(text, None, flags)


def _join(
    sentences: Sequence[str], found: Sequence[Sequence[Paraphrase]]
) -> tuple[Paraphrase, ...]:
    """The k-th paraphrase of the line holds each sentence's k-th, or its best if it has no more."""
    joined: dict[str, Paraphrase] = {}
    for k in range(max(map(len, found))):
        parts = [some[k if k < len(some) else 0] for some in found]
        texts = [_closed(p.text, sentence) for p, sentence in zip(parts, sentences, strict=True)]
        text = "".join([*texts[:-1], parts[-1].text])
        scores = [part.score for part in parts if part.score is not None]
        flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
        joined.setdefault(text, Paraphrase(text, fmean(scores) if scores else None, flags))
    return tuple(joined.values())


def _closed(text: str, sentence: str) -> str:
    """With the space that followed the sentence, and its closing mark if the model wrote none."""
    bare = sentence.rstrip()
    if text[-1].isalnum() and ends_sentence(bare):
        text += next(mark for mark in reversed(bare) if ends_sentence(mark))
    return text + sentence[len(bare) :]
