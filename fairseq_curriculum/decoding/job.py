"""One call's work: lines into sentences, and the sentences' paraphrases into results."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from fairseq_curriculum.decoding.notices import Notices
from fairseq_curriculum.decoding.searching import Searcher
from fairseq_curriculum.decoding.selection import LOSES_VERBATIM, UNFAITHFUL, Paraphrase, Result
from fairseq_curriculum.decoding.sources import NO_WORDS, Sentences, Skip, Source, SourceReader
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.scripts import ends_sentence

_NO_CANDIDATE = Skip("no-candidate", "no paraphrase met the conditions")
_WARNED_OF = {
    LOSES_VERBATIM: "a paraphrase lacks an address, a number or a rare word of its source",
    UNFAITHFUL: "a paraphrase may not say the same as its source",
}


class Job:
    def __init__(self, reader: SourceReader, searcher: Searcher, notices: Notices) -> None:
        self._reader, self._searcher, self._notices = reader, searcher, notices
        self._lines_done = 0

    def stream(self, chunks: Iterable[Sequence[str]]) -> Iterator[list[Result]]:
        yield from map(self._run, chunks)
        self._notices.finish()

    def _run(self, lines: Sequence[str]) -> list[Result]:
        for number, line in enumerate(lines, self._lines_done + 1):
            if not isinstance(line, str):
                raise UserError(f"sentence {number} is {line!r}, not a string; give '' for none")
        lines = [line.rstrip("\r\n") for line in lines]
        read = list(map(self._reader.read, lines))
        sources = [source for line in read for _, source in line if isinstance(source, Source)]
        self._notices.chunk(sources)
        found = self._searcher.paraphrase(sources)
        results = []
        for line, sentences in zip(lines, read, strict=True):
            self._lines_done += 1
            answer = self._answer(sentences, found) if sentences else ()
            results.append(Result(line, answer))
            for flag, problem in _WARNED_OF.items():  # plain text shows no flags
                if any(flag in paraphrase.flags for paraphrase in answer):
                    self._notices.line(self._lines_done, f"{problem} ({flag})")
        return results

    def _answer(
        self, sentences: Sentences, found: Iterator[tuple[Paraphrase, ...]]
    ) -> tuple[Paraphrase, ...]:
        chosen = [next(found) if isinstance(source, Source) else () for _, source in sentences]
        if 0 < max(map(len, chosen)) < (n := self._reader.options.n):
            self._notices.line(self._lines_done, f"fewer than {n} paraphrases found")
        if len(sentences) == 1:
            return chosen[0] or (self._pass_through(*sentences[0]),)
        for i, (text, source) in enumerate(sentences):
            if isinstance(source, Skip) and source.flag == NO_WORDS.flag:  # such as a last emoji
                chosen[i] = (Paraphrase(text.rstrip(), None),)
            elif not chosen[i]:
                chosen[i] = (self._pass_through(text.rstrip(), source, "a sentence is "),)
        return _join([text for text, _ in sentences], chosen)

    def _pass_through(self, text: str, source: Source | Skip, subject: str = "") -> Paraphrase:
        flag, cause = source if isinstance(source, Skip) else _NO_CANDIDATE
        self._notices.line(self._lines_done, f"{cause}; {subject}passed through unchanged")
        return Paraphrase(text, None, (flag,))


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
