"""What one call may ask for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

from fairseq_curriculum.decoding.folder import MODES, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.words import delimited

MAX_N, MAX_BEAM = 100, 500


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `paraphrase`, under the same names.

    Args:
        n: how many distinct paraphrases to give for each sentence
        style: the direction, for a model that was trained with tags
        min_change: the least word edit distance from the source, over the longer length
        avoid: words or phrases that no paraphrase may hold
        keep: words or phrases that a paraphrase must hold if its source does
        mode: paraphrase refuses copies and ranks flagged candidates last, rewrite does neither;
            the model folder has the default
        beam: the width of the first search; by default 5, or 2n + 2 if that is more
    """

    n: int = 1
    style: str | None = None
    min_change: float = 0.0
    avoid: Sequence[str] = ()
    keep: Sequence[str] = ()
    mode: str | None = None
    beam: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        names = [item.name for item in fields(cls)]
        if unknown := [name for name in given if name not in names]:
            raise UserError(f"there is no option {unknown[0]}; choose from {', '.join(names)}")
        return cls(**given)

    def resolved(self, folder: ModelFolder) -> "Options":
        """Checked, and with the defaults that depend on the model filled in."""
        if not isinstance(self.n, int) or not 1 <= self.n <= MAX_N:
            raise UserError(f"-n is {self.n!r}; give a whole number from 1 to {MAX_N}")
        beam = max(5, 2 * self.n + 2) if self.beam is None else self.beam
        if not isinstance(beam, int) or not self.n <= beam <= MAX_BEAM:
            raise UserError(f"--beam is {beam!r}; give a whole number from {self.n} to {MAX_BEAM}")
        if not isinstance(self.min_change, Real) or not 0 <= self.min_change <= 1:
            raise UserError(f"--min-change is {self.min_change!r}; give a share from 0 to 1")
        if self.mode not in (None, *MODES):
            raise UserError(f"--mode is {self.mode!r}; give {' or '.join(MODES)}")
        avoid, keep = _phrases("--avoid", self.avoid), _phrases("--keep", self.keep)
        for kept in keep:
            if clash := next((word for word in avoid if delimited(word) in delimited(kept)), None):
                raise UserError(f"--keep {kept!r} and --avoid {clash!r} conflict; drop one of them")
        return Options(
            n=self.n,
            style=_style(self.style, folder),
            min_change=self.min_change,
            avoid=avoid,
            keep=keep,
            mode=self.mode or folder.settings["mode"],
            beam=beam,
        )


def _phrases(flag: str, given: Sequence[str]) -> tuple[str, ...]:
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(phrase, str) for phrase in listed):
        raise UserError(f"{flag} is {given!r}; give a word, or a list of words")
    phrases = list(map(clean, listed))
    if not all(phrases):
        raise UserError(f"{flag} was given an empty word; leave it out")
    return tuple({delimited(phrase): phrase for phrase in phrases}.values())


def _style(style: str | None, folder: ModelFolder) -> str | None:
    styles = folder.pipeline.styles
    if not styles and style is not None:
        raise UserError(f"{folder.path} was trained without styles; leave out --style")
    if style is None and (not styles or folder.pipeline.untagged):
        return None
    if style is None and len(styles) == 1:
        return styles[0]
    if style not in styles:
        problem = "needs a direction" if style is None else f"has no style {style!r}"
        raise UserError(f"{folder.path} {problem}; give --style {' or --style '.join(styles)}")
    return style
