"""The options of `paraphrase`. `Paraphraser.load` takes the engine's, and its calls the rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self

from fairseq_curriculum.decoding.folder import (
    MAX_BEAM,
    MAX_LENGTH_PENALTY,
    MAX_LM_WEIGHT,
    MODES,
    UNTUNED,
    ModelFolder,
)
from fairseq_curriculum.decoding.glossary import Entries
from fairseq_curriculum.decoding.glossary_table import checked
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import Options, number, option, switch, text, whole
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.words import delimited

_STEERING = ("min_change", "avoid", "keep", "faithful", "faithful_model", "sample")

_control = partial(option, group="control")
_sampling = partial(option, group="sampling")
_speed = partial(option, group="speed")


def _device(value: object) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]*))?", str(value)):  # or a torch.device
        raise ValueError("give auto, cpu, cuda or cuda:N")
    return str(value)


def _phrase(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("give a word, or a list of words")
    if not clean(value):
        raise ValueError("leave out the empty word")
    return clean(value)


def _glossary(value: object) -> Path | Entries:
    if isinstance(value, Mapping):
        return checked((f"the glossary's entry {term!r}", term, value[term]) for term in value)
    if not isinstance(value, str | PathLike):
        raise ValueError("give a file, or a dict from each term to what it must become")
    return expanded(value)


def _model_name(value: object) -> str:
    if not text(value).strip():
        raise ValueError("give a model's name or folder")
    return text(value)


@dataclass(frozen=True, kw_only=True)
class EngineOptions(Options):
    engine: str = _speed(
        "auto",
        "auto takes the quickest that can do what is asked",
        choices=("auto", "onnx", "ctranslate2", "fairseq"),
    )
    device: str = _speed("auto", "auto, cpu, cuda or cuda:N", read=_device)
    threads: int | None = _speed(
        None, "default: OMP_NUM_THREADS, or all cores", read=whole(1, 1024), metavar="N"
    )


@dataclass(frozen=True, kw_only=True)
class CallOptions(Options):
    n: int = option(
        1, "distinct paraphrases a line, separated by tabs", read=whole(1, 100), flags=["-n"]
    )
    style: str | None = option(None, "the direction, for a model trained with tags: formal")
    split_sentences: str = option(
        "auto",
        "auto splits a line, unless the training pairs join sentences like its own",
        choices=("auto", "always", "never"),
    )
    min_change: float = _control(
        0.0,
        "the least word edit distance from the source, as a share from 0 to 1",
        read=number(0, 1),
        metavar="X",
    )
    avoid: Sequence[str] = _control((), "never write it; repeatable", read=_phrase, metavar="WORD")
    keep: Sequence[str] = _control(
        (), "keep it wherever the source has it; repeatable", read=_phrase, metavar="WORD"
    )
    glossary: Sequence[Path | Entries] = _control(
        (),
        "a table of two columns: a word or phrase, and what it must become. It adds to the model "
        "folder's own; repeatable",
        read=_glossary,
        metavar="FILE",
    )
    prefix: str = _control(
        "", "goes before each source, for a Hugging Face model that needs one", metavar="TEXT"
    )
    mode: str | None = _control(
        None,
        "paraphrase refuses copies, and outputs that lose a number or a negation; rewrite does not "
        "(default: the model folder's)",
        choices=MODES,
    )
    beam: int | None = _control(
        None,
        "default: the model folder's; for several outputs, at least 2n + 2",
        read=whole(1, MAX_BEAM),
        metavar="N",
    )
    length_penalty: float | None = _control(
        None,
        "above 1 it prefers longer outputs, and below 1 shorter (default: the model folder's)",
        read=number(0, MAX_LENGTH_PENALTY),
        metavar="X",
    )
    lm_weight: float | None = _control(
        None,
        "how far a language model of the training targets reorders the beam, such as 0.15; 0 turns "
        "it off (default: the model folder's)",
        read=number(0, MAX_LM_WEIGHT),
        metavar="X",
    )
    lookup: bool | None = _control(
        None,
        "answer by the word lookup, which a folder holds if that beat the model on dev data "
        "(default: where it holds one, unless another option steers the search)",
        read=switch,
    )
    verbatim: bool = _control(
        True,
        "protect addresses, numbers, emoji and unknown words, where training keeps them (default)",
    )
    faithful: bool = _control(
        False, "prefer candidates that say the same as their source, by a pretrained judge"
    )
    faithful_model: str | None = _control(
        None,
        "another model of inference for --faithful, by its name on the hub or its folder",
        read=_model_name,
        metavar="NAME",
    )
    sample: bool = _sampling(False, "draw at random, for more variety than a beam has")
    temperature: float = _sampling(
        1.0, "lower is safer, higher more varied", read=number(0.01, 100), metavar="X"
    )
    seed: int | None = _sampling(
        None, "gives the same draws again", read=whole(0, 2**31 - 1), metavar="N"
    )

    def __post_init__(self) -> None:
        if self.beam is not None and self.beam < self.n:
            raise UserError(f"--beam is {self.beam}; give at least {self.n}, the value of -n")
        for name in ("temperature", "seed"):
            if name in self.given and not self.sample:
                raise UserError(f"--{name} has no effect on a beam search; add --sample")
        for kept in self.keep:
            if clash := next((w for w in self.avoid if delimited(w) in delimited(kept)), None):
                raise UserError(f"--keep {kept!r} and --avoid {clash!r} conflict; drop one of them")

    @property
    def rewriting(self) -> bool:
        return self.mode == "rewrite"

    @property
    def needs_a_search(self) -> bool:
        """Whether it asks for something that a stored answer may lack."""
        return any(getattr(self, name) for name in _STEERING)

    def resolved(self, folder: ModelFolder) -> Self:
        """With the defaults that depend on the model filled in."""
        if self.prefix and folder.pipeline.learnt_from_pairs:
            raise UserError(f"{folder.path} is no pretrained model; leave out --prefix")
        tuned = folder.settings.get("decoding", UNTUNED)
        mode, beam = self.mode or folder.settings["mode"], tuned["beam"]
        steered = self.n > 1 or self.needs_a_search
        steered |= self.length_penalty is not None or mode != folder.settings["mode"]
        if steered:  # which needs candidates to choose from
            beam = max(beam, UNTUNED["beam"], 2 * self.n + 2)
        searches = steered or mode != "rewrite" or self.beam
        if self.lookup and not tuned["lookup"]:
            raise UserError(f"{folder.path} holds no word lookup; leave out --lookup")
        if self.lookup and searches:
            raise UserError(
                "the word lookup has one answer, in rewrite mode, and no search to steer; leave "
                "out --lookup"
            )
        if self.lm_weight and "lm_weight" not in tuned:
            raise UserError(f"{folder.path} holds no language model; leave out --lm-weight")
        penalty, weight = self.length_penalty, self.lm_weight
        return replace(
            self,
            style=_style(self.style, folder),
            mode=mode,
            beam=self.beam or beam,
            length_penalty=tuned["length_penalty"] if penalty is None else penalty,
            lm_weight=tuned.get("lm_weight", 0) if weight is None else weight,
            lookup=tuned["lookup"] and not searches and self.lookup is not False,
        )


@dataclass(frozen=True, kw_only=True)
class DecodeOptions(EngineOptions, CallOptions):
    pass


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
