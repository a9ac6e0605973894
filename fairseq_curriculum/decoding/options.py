"""What one call may ask for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

from fairseq_curriculum.decoding.folder import MODES, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.words import delimited

MAX_N, MAX_BEAM = 100, 500
SPLITTING = ("auto", "always", "never")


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
        split_sentences: auto splits a line that is longer than the training sources were
        verbatim: whether addresses, numbers, emoji and unknown words must come out unchanged
        faithful: prefer candidates that entail their source and are entailed by it
        faithful_model: the model of inference that judges that, by its name or folder
        sample: draw candidates at random from the model, `beam` at a time
        temperature: of the draws; below 1 they are safer, and above 1 more varied
        seed: makes the draws repeatable
    """

    n: int = 1
    style: str | None = None
    min_change: float = 0.0
    avoid: Sequence[str] = ()
    keep: Sequence[str] = ()
    mode: str | None = None
    beam: int | None = None
    split_sentences: str = "auto"
    verbatim: bool = True
    faithful: bool = False
    faithful_model: str | None = None
    sample: bool = False
    temperature: float | None = None
    seed: int | None = None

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
        if self.split_sentences not in SPLITTING:
            raise UserError(
                f"--split-sentences is {self.split_sentences!r}; give one of {', '.join(SPLITTING)}"
            )
        for name in ("verbatim", "faithful", "sample"):
            if getattr(self, name) not in (True, False):
                raise UserError(f"{name} is {getattr(self, name)!r}; give True or False")
        judge = self.faithful_model
        if judge is not None and not (isinstance(judge, str | PathLike) and str(judge).strip()):
            raise UserError(f"--faithful-model is {judge!r}; give a model's name or folder")
        self._check_sampling()
        avoid, keep = _phrases("--avoid", self.avoid), _phrases("--keep", self.keep)
        for kept in keep:
            if clash := next((word for word in avoid if delimited(word) in delimited(kept)), None):
                raise UserError(f"--keep {kept!r} and --avoid {clash!r} conflict; drop one of them")
        return replace(
            self,
            style=_style(self.style, folder),
            avoid=avoid,
            keep=keep,
            mode=self.mode or folder.settings["mode"],
            beam=beam,
            faithful=self.faithful or judge is not None,
            faithful_model=judge and str(judge),
            seed=None if self.seed is None else int(self.seed),
        )

    def _check_sampling(self) -> None:
        heat, seed = self.temperature, self.seed
        if heat is not None and not (isinstance(heat, Real) and 0.01 <= float(heat) <= 100):
            raise UserError(f"--temperature is {heat!r}; give a number from 0.01 to 100")
        if seed is not None and not (isinstance(seed, Integral) and 0 <= seed < 2**31):
            raise UserError(f"--seed is {seed!r}; give a whole number from 0 to {2**31 - 1}")
        for flag, value in (("--temperature", heat), ("--seed", seed)):
            if value is not None and not self.sample:
                raise UserError(f"{flag} has no effect on a beam search; add --sample")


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
