"""Keeps programs working that import from where a module lay in the first release.

Nothing in this package uses these names. An old module is made when it is first imported, and
looks each name up in the modules that took over its work.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_ROOT = "fairseq_curriculum."

# Modules that kept their names: old package, new package, modules.
_INTO_SUBPACKAGES = [
    (
        "corpora",
        "corpora.readers",
        "columns delimited gyafc json_records mscoco pairs quora tables",
    ),
    (
        "decoding",
        "decoding.engines",
        "avoidance ctranslate2_engine engine fairseq_engine strategies",
    ),
    ("decoding", "decoding.export", "checkpoint conversion exporting"),
    ("decoding", "text", "words"),
    ("evaluation", "evaluation.inputs", "leftovers naming outputs"),
    ("evaluation", "evaluation.metrics", "bleu meteor overlap texts"),
    ("experiments", "experiments.recipe", "flags schema"),
    ("experiments", "experiments.report", "document figures results score_sections seeds"),
    ("experiments", "experiments.report", "training_sections verdict"),
    ("experiments", "experiments.run", "causes curve data dry_run machine processes progress"),
    ("experiments", "experiments.run", "runner steps study"),
    ("models", "models.transeq", "config decoder embedding encoder gru"),
]
HOMES = {
    f"{old}.{name}": f"{new}.{name}"
    for old, new, names in _INTO_SUBPACKAGES
    for name in names.split()
} | {
    "corpora.archive": "storage.archives",
    "corpora.corpus": "corpora.examples",
    "corpora.lines": "corpora.readers.parallel storage.lines",
    "corpora.moses": "text.moses_rules",
    "corpora.pipeline": "text.moses text.stored text.symbols text.cleaning",
    "corpora.report": "corpora.summary",
    "corpora.vocabulary": "formats.dictionary corpora.encoding",
    "decoding.architecture": "models.families decoding.weights",
    "evaluation.embedding": "evaluation.metrics.word_vectors",
    "evaluation.lines": "evaluation.inputs.sentences",
    "evaluation.metrics": "evaluation.metrics.metric evaluation.metrics.texts",
    "evaluation.splits": "evaluation.inputs.held_out",
    "evaluation.tables": "evaluation.rendering",
    "experiments.recipe": "experiments.recipe.loading",
    "experiments.report": "experiments.report.writing",
    "files": "storage.staging",
    "models.transeq": "models.transeq.model",
    "training.dictionary": "training.quick_dictionary",
}
_RENAMED = {
    "corpora.lines.read_lines": "corpora.readers.files.corpus_lines",
    "corpora.pipeline.MARKER": "text.pieces.GOES_ON",
    "corpora.pipeline.TextPipeline": "text.moses.MosesPipeline",
    "decoding.architecture.load": "decoding.weights.load_model",
    "experiments.processes.locked": "experiments.run.processes.locked_study",
}


def former_module(old: str) -> Callable[[str], Any]:
    """The `__getattr__` of the module `old`, or of the package that now has its name."""
    key = old.removeprefix(_ROOT)

    def look_up(name: str) -> Any:
        renamed = _RENAMED.get(f"{key}.{name}")
        paths = [renamed] if renamed else [f"{home}.{name}" for home in HOMES[key].split()]
        # `from package import module` asks here before it imports the module.
        is_module = "__path__" in vars(sys.modules[old]) and find_spec(f"{old}.{name}")
        for path in () if is_module or name.startswith("__") else paths:
            home, _, attribute = path.rpartition(".")
            if hasattr(module := import_module(_ROOT + home), attribute):
                return getattr(module, attribute)
        raise AttributeError(f"module {old!r} has no attribute {name!r}")

    return look_up


class _Finder:
    def find_spec(self, name: str, *_: object) -> Any:
        loader: Any = self
        moved = name.startswith(_ROOT) and name.removeprefix(_ROOT) in HOMES
        return ModuleSpec(name, loader) if moved else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = former_module(module.__name__)


def install() -> None:
    sys.meta_path.append(_Finder())
