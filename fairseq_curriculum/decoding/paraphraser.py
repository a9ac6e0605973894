"""`Paraphraser`: raw sentences in, readable paraphrases out."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, Self, overload

from fairseq_curriculum.decoding.engines.engine import (
    INSTALL_CTRANSLATE2,
    Engine,
    logging_left_alone,
)
from fairseq_curriculum.decoding.faithfulness import Agreement, load_judge
from fairseq_curriculum.decoding.folder import ONNX_VERSION, ModelFolder
from fairseq_curriculum.decoding.glossary import Glossary
from fairseq_curriculum.decoding.hub_models import open_model
from fairseq_curriculum.decoding.job import Job
from fairseq_curriculum.decoding.lookup import LOOKUP_FILE, Lookup
from fairseq_curriculum.decoding.notices import Notices
from fairseq_curriculum.decoding.options import CallOptions, EngineOptions
from fairseq_curriculum.decoding.searching import Searcher
from fairseq_curriculum.decoding.selection import Result
from fairseq_curriculum.decoding.sources import SourceReader
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.errors import UserError

logger = logging.getLogger(__name__)

_CHUNK_LINES = 2000
_OF_EVERY_CALL = ("prefix", "glossary")
_ENGINE_NAMES = {"onnx": "ONNX Runtime", "ctranslate2": "CTranslate2"}


class Paraphraser:
    """A loaded model folder. Every method takes the keywords of `CallOptions`.

    >>> paraphraser = Paraphraser.load("quora-model")
    >>> paraphraser.paraphrase("How do I learn Python?", n=3, avoid=["learn"])

    A mistake in the options or the folder raises `UserError`.
    """

    def __init__(self, folder: ModelFolder, options: EngineOptions, **usual: Any) -> None:
        self.folder, self._vocabulary, self._setup = folder, Vocabulary(folder), options
        self._usual = usual
        self._judges: dict[str | None, Agreement] = {}

    @classmethod
    def load(cls, path: Path | str, **options: Any) -> Self:
        """Opens a model folder, or a Hugging Face encoder-decoder by its name or folder.

        It takes `engine`, `device` and `threads`; by default the quickest engine serves. A
        `prefix` or a `glossary` holds for each call that gives none.
        """
        usual = {name: options.pop(name) for name in _OF_EVERY_CALL if name in options}
        if misplaced := [name for name in options if name in CallOptions.keywords()]:
            raise UserError(f"load has no option {misplaced[0]}; give it to paraphrase")
        if not isinstance(path, str | PathLike):
            raise UserError(f"the path is {path!r}; name a model folder")
        setup, call = EngineOptions.of(options), CallOptions.of(usual)
        paraphraser = cls(open_model(path), setup, **usual)
        Glossary(call.glossary)
        paraphraser._engine(call)
        return paraphraser

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy opens the folder again, so it must be at the same path."""
        options = {**EngineOptions.among(self._setup).given, **self._usual}
        return partial(self.load, **options), (self.folder.path,)

    @property
    def styles(self) -> list[str]:
        return list(self.folder.pipeline.styles)

    @property
    def training(self) -> dict[str, Any]:
        """How the model was trained."""
        return dict(self.folder.settings.get("training", {}))

    @overload
    def paraphrase(self, text: str, **options: Any) -> list[str]: ...
    @overload
    def paraphrase(self, text: Iterable[str], **options: Any) -> list[list[str]]: ...
    def paraphrase(self, text: str | Iterable[str], **options: Any) -> list[str] | list[list[str]]:
        """A sentence's paraphrases, best first; or such a list for each of many sentences.

        No list is empty: a blank sentence gives [""].
        """
        texts = [result.texts or [""] for result in self.stream(text, **options)]
        return texts[0] if isinstance(text, str) else texts

    __call__ = paraphrase

    def stream(self, lines: Iterable[str], **options: Any) -> Iterator[Result]:
        """A result with scores and flags for each line, in order, reading 2,000 lines ahead."""
        if not isinstance(lines, Iterable):
            raise UserError(f"the text is {lines!r}; give a string, or a list of strings")
        remaining = iter([lines] if isinstance(lines, str) else lines)
        chunks = iter(lambda: list(islice(remaining, _CHUNK_LINES)), [])
        return chain.from_iterable(self.stream_chunks(chunks, **options))

    def stream_chunks(
        self, chunks: Iterable[Sequence[str]], **options: Any
    ) -> Iterator[list[Result]]:
        """`stream` with the caller's own chunks: each is answered before the next is read."""
        if misplaced := [name for name in options if name in EngineOptions.keywords()]:
            raise UserError(f"a call has no option {misplaced[0]}; give it to Paraphraser.load")
        return self.job(CallOptions.of(self._usual | options), document=True).stream(chunks)

    def job(self, options: CallOptions, *, name_lines: bool = True, document: bool = False) -> Job:
        """One call's work. Without `name_lines`, its warnings give only totals."""
        options = options.resolved(self.folder)
        reader = SourceReader(self.folder, self._vocabulary, options)
        agreement = self._judge(options) if options.faithful or options.faithful_model else None
        searcher = (
            self._lookup if options.lookup else Searcher(reader, self._engine(options), agreement)
        )
        return Job(reader, searcher, Notices(reader, name_lines=name_lines), document=document)

    def _judge(self, options: CallOptions) -> Agreement:
        if options.rewriting:
            logger.warning(
                "warning: --faithful holds a rewrite to all that its source says, which is wrong "
                "for a model that is meant to drop or correct some of it"
            )
        if (name := options.faithful_model) not in self._judges:
            self._judges[name] = load_judge(name, self.folder.pipeline.language, self._setup)
        return self._judges[name]

    def _engine(self, options: CallOptions) -> Engine:
        asked, settings = self._setup.engine, self.folder.settings
        if asked == "fairseq":
            return self._fairseq
        quick = asked if asked != "auto" else "onnx" if "onnx" in settings else "ctranslate2"
        if quick == "onnx" and not (obstacle := self._why_not_onnx()):
            return self._onnx
        if quick == "ctranslate2" and not (obstacle := self._why_not_ctranslate2(options)):
            return self._ctranslate2
        if asked != "auto":
            raise UserError(f"--engine {asked}: {obstacle}; use --engine auto")
        if settings.get(quick) and "_fairseq" not in vars(self):
            logger.info(f"using fairseq, not {_ENGINE_NAMES[quick]}: {obstacle}")
        return self._fairseq

    def _why_not_onnx(self) -> str | None:
        if not (version := self.folder.settings.get("onnx")):
            return f"{self.folder.path} holds no ONNX model"
        if version > ONNX_VERSION:
            return "a newer fairseq-curriculum wrote its graphs"
        if not find_spec("onnxruntime"):
            return "it is not installed (pip install onnxruntime)"
        return "it is used on the CPU only" if self._setup.device.startswith("cuda") else None

    def _why_not_ctranslate2(self, options: CallOptions) -> str | None:
        if not self.folder.settings.get("ctranslate2"):
            return f"{self.folder.path} holds no CTranslate2 model"
        if not find_spec("ctranslate2"):
            return f"it is not installed ({INSTALL_CTRANSLATE2})"
        if self._setup.device.startswith("cuda"):
            return "it is used on the CPU only"
        return "it cannot honour --avoid or --keep" if options.avoid or options.keep else None

    @cached_property
    def _lookup(self) -> Lookup:
        self.folder.verify(LOOKUP_FILE)
        return Lookup.read(self.folder.path)

    @cached_property
    def _onnx(self) -> Engine:
        from fairseq_curriculum.decoding.engines.onnx_engine import OnnxEngine

        return OnnxEngine(self.folder, self._setup)

    @cached_property
    def _ctranslate2(self) -> Engine:
        from fairseq_curriculum.decoding.engines.ctranslate2_engine import CTranslate2Engine

        return CTranslate2Engine(self.folder, self._setup)

    @cached_property
    def _fairseq(self) -> Engine:
        if not (find_spec("fairseq") and find_spec("torch")):
            raise UserError(
                f"to run {self.folder.path} in this way needs fairseq and torch, which are not "
                "installed; install the whole of fairseq-curriculum, or export the model again "
                "with it and use --engine auto on the CPU"
            )
        with logging_left_alone():
            from fairseq_curriculum.decoding.engines.fairseq_engine import FairseqEngine

        return FairseqEngine(self.folder, self._setup)
