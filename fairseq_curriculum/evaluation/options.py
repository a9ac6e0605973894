"""The options of `score`, which Python and a recipe's `[score]` table take too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation.inputs.sentences import Text
from fairseq_curriculum.evaluation.metrics import BY_NAME, METRICS
from fairseq_curriculum.evaluation.metrics.judged import MODELS
from fairseq_curriculum.evaluation.metrics.texts import TOKENIZE, Tokenizer
from fairseq_curriculum.evaluation.metrics.word_vectors import UNKNOWN_WORDS
from fairseq_curriculum.evaluation.significance import RESAMPLES, SEED
from fairseq_curriculum.options import Options, option, path, switch, text, whole


def _sentences(given: Any) -> Text:
    return given if isinstance(given, str | PathLike) else list(given)


def _figure(given: Any) -> Path:
    if path(given).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("name a .png, .svg or .pdf file")
    return path(given)


def _model(given: Any) -> str:
    if not text(given).strip():
        raise ValueError("give a model's name or folder")
    return text(given)


_test = partial(option, metavar="FILE", group="the test set: files, or a prepared folder")
_metric = partial(option, metavar="NAME", group="metrics")
_judge = partial(
    option,
    None,
    read=_model,
    metavar="NAME",
    group="pretrained models, by Hugging Face name or folder; each option adds its metric",
)
_thirds = partial(option, metavar="FILE", group="BLEU by difficulty; each option implies --thirds")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Options):
    per_sentence: Path | None = option(
        None, "also write each output's own scores, as .tsv or .csv", read=path, metavar="FILE"
    )
    side_by_side: Path | None = option(
        None,
        "also write a row for each sentence with every system's output, disagreements first",
        read=path,
        metavar="FILE",
    )

    source: Text | None = _test(None, read=_sentences)
    references: Sequence[Text] = _test(
        (),
        "once for each file; an empty line is one reference fewer",
        read=_sentences,
        flags=["--reference"],
    )
    prepared: Path | None = _test(
        None, "its text pipeline and casing are undone", read=path, metavar="DIR"
    )
    split: Sequence[str] = _test(
        (), "default: test; repeat it to pool splits, with {split} in each HYP", metavar="NAME"
    )

    metrics: Sequence[str] = _metric(
        (), f"of {', '.join(BY_NAME)}; default: {', '.join(METRICS)}", metavar="A,B"
    )
    lowercase: bool | None = _metric(
        None,
        "as in sacreBLEU; default: as --prepared is",
        read=switch,
        flags=["--lowercase", "-lc"],
    )
    tokenize: str | None = _metric(
        None,
        f"as in sacreBLEU; default: {TOKENIZE}, or what suits --prepared's language",
        flags=["--tokenize", "-tok"],
    )
    vectors: Path | None = _metric(
        None, "word vectors as text, for eacs and gms", read=path, metavar="FILE"
    )
    vectors_member: str | None = _metric(None, "the file to read within a .zip of several")
    unknown_words: str = _metric(
        "skip", "or mean, which gives them the mean vector, as nlg-eval does", choices=UNKNOWN_WORDS
    )
    resamples: int = _metric(RESAMPLES, read=whole(40, 100_000), metavar="N")
    seed: int = _metric(SEED, "of the resamples", read=whole(0), metavar="N")

    bertscore_model: str | None = _judge(f"default: {MODELS['bertscore']}")
    bertscore_layer: int | None = _judge(
        "default: the best one, where that is known for the model", read=whole(1), metavar="N"
    )
    similarity_model: str | None = _judge(f"default: {MODELS['similarity']}")
    faithful_model: str | None = _judge(f"default: {MODELS['faithful']}")
    classifier: str | None = _judge(
        "the share of outputs that this text classifier gives this label", metavar="NAME:LABEL"
    )

    thirds: bool = _thirds(False, "by length, rarity and edit distance")
    train_source: Text | None = _thirds(None, "for rarity; default: --prepared's", read=_sentences)
    plot: Path | None = _thirds(None, "also draw a .png, .svg or .pdf", read=_figure)

    @property
    def metric_names(self) -> list[str]:
        """The chosen metrics, those that a judge's option implies, and those to be read beside."""
        implied = {
            "bertscore": self.bertscore_model or self.bertscore_layer,
            "similarity": self.similarity_model,
            "faithful": self.faithful_model,
            "classifier": self.classifier,
        }
        listed = ",".join(self.metrics or METRICS).lower().replace(",", " ").split()
        for name in listed or [""]:
            if name not in BY_NAME:
                raise UserError(f"no metric is named {name!r}; choose from {', '.join(BY_NAME)}")
        names = list(dict.fromkeys([*listed, *filter(implied.get, implied)]))
        for name in names[::-1]:
            if (beside := BY_NAME[name].beside) and beside not in names:
                names.insert(names.index(name) + 1, beside)
        return names

    def judges(self) -> dict[str, Any]:
        """The pretrained model of each chosen metric that asks one."""
        return {name: load(self) for name in self.metric_names if (load := BY_NAME[name].judge)}

    def check(self) -> None:
        """Refuses a bad tokeniser, metric or judge, for a caller that has yet to train."""
        Tokenizer(self.tokenize, lowercase=False)
        self.judges()
