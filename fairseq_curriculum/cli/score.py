"""Scores system outputs against references, beside a copy of the source, with 95% intervals and
a paired bootstrap against the first system."""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import METRICS, score
from fairseq_curriculum.evaluation.inputs.naming import name_systems
from fairseq_curriculum.evaluation.metrics import BY_NAME, MODELS
from fairseq_curriculum.evaluation.metrics.texts import TOKENIZE
from fairseq_curriculum.evaluation.metrics.word_vectors import UNKNOWN_WORDS
from fairseq_curriculum.evaluation.per_sentence import delimiter
from fairseq_curriculum.evaluation.report import FORMATS
from fairseq_curriculum.evaluation.significance import RESAMPLES, SEED
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)

_DEFAULT = "default: %(default)s"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "systems",
        nargs="+",
        metavar="[NAME=]HYP",
        help="one sentence a line, or a fairseq-generate log; the first is the baseline",
    )
    parser.add_argument(
        "--average-runs",
        action="store_true",
        help="files given the same NAME are runs of one system, scored by their mean",
    )
    parser.add_argument("--format", choices=FORMATS, default=FORMATS[0], help=_DEFAULT)
    parser.add_argument(
        "--per-sentence",
        type=Path,
        metavar="FILE",
        help="also write each output with its own scores, as a .tsv or .csv table",
    )

    add = parser.add_argument_group("the test set: files, or a prepared folder").add_argument
    add("--source", type=Path, metavar="FILE")
    add(
        "--reference",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="once for each file; an empty line is one reference fewer",
    )
    meaning = "several files at once, such as test.ref*; name the systems first"
    add(
        "--references",
        type=Path,
        nargs="+",
        action="extend",
        dest="reference",
        default=[],
        metavar="FILE",
        help=meaning,
    )
    add("--prepared", type=Path, metavar="DIR", help="its text pipeline and casing are undone")
    add(
        "--split",
        action="append",
        metavar="NAME",
        help="default: test; repeat it to pool splits, with {split} in each HYP",
    )

    add = parser.add_argument_group("metrics").add_argument
    add("--metrics", metavar="A,B", help=f"of {', '.join(BY_NAME)}; default: {', '.join(METRICS)}")
    add("--lowercase", "-lc", action="store_true", default=None, help="as in sacreBLEU")
    meaning = f"as in sacreBLEU; default: {TOKENIZE}, or what suits --prepared's language"
    add("--tokenize", "-tok", metavar="NAME", help=meaning)
    add("--vectors", type=Path, metavar="FILE", help="word vectors as text, for eacs and gms")
    add("--vectors-member", metavar="NAME", help="the file to read within a .zip of several")
    add(
        "--unknown-words",
        choices=UNKNOWN_WORDS,
        default=UNKNOWN_WORDS[0],
        help=f"mean gives them the mean vector, as nlg-eval does; {_DEFAULT}",
    )
    add("--resamples", type=int, default=RESAMPLES, metavar="N", help=_DEFAULT)
    add("--seed", type=int, default=SEED, metavar="N", help=f"of the resamples; {_DEFAULT}")

    title = "pretrained models, by Hugging Face name or folder; each option adds its metric"
    add = parser.add_argument_group(title).add_argument
    for name, model in MODELS.items():
        add(f"--{name}-model", dest=f"{name}_model", metavar="NAME", help=f"default: {model}")
    meaning = "default: the best one, where that is known for the model"
    add("--bertscore-layer", type=int, metavar="N", help=meaning)
    meaning = "the share of outputs that this text classifier gives this label"
    add("--classifier", metavar="NAME:LABEL", help=meaning)

    add = parser.add_argument_group("BLEU by difficulty; each option implies --thirds").add_argument
    add("--thirds", action="store_true", help="by length, rarity and edit distance")
    add("--train-source", type=Path, metavar="FILE", help="for rarity; default: --prepared's")
    add("--plot", type=Path, metavar="FILE", help="also draw a .png, .svg or .pdf")


def _check_table(args: Namespace) -> None:
    table: Path = args.per_sentence
    delimiter(table)
    outputs = [name for given in args.systems for name in (given, given.partition("=")[2])]
    outputs += [name.replace("{split}", s) for name in outputs for s in args.split or ["test"]]
    inputs = filter(None, [args.source, args.train_source, *args.reference, *outputs])
    if table.resolve() in (Path(name).resolve() for name in inputs):
        raise UserError(f"{table} is one of the files to be scored; give --per-sentence another")


def run(args: Namespace) -> None:
    if args.plot and args.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"cannot draw {args.plot}; name a .png, .svg or .pdf file")
    if args.per_sentence:
        _check_table(args)
    models = {name: getattr(args, f"{name}_model") for name in MODELS}
    report = score(
        name_systems(args.systems, splits=args.split or ["test"], average=args.average_runs),
        source=args.source,
        references=args.reference,
        prepared=args.prepared,
        split=args.split,
        metrics=args.metrics,
        lowercase=args.lowercase,
        tokenize=args.tokenize,
        vectors=args.vectors,
        vectors_member=args.vectors_member,
        unknown_words=args.unknown_words,
        models={name: model for name, model in models.items() if model is not None},
        bertscore_layer=args.bertscore_layer,
        classifier=args.classifier,
        thirds=bool(args.thirds or args.train_source or args.plot),
        train_source=args.train_source,
        resamples=args.resamples,
        seed=args.seed,
    )
    print(report.render(args.format))
    if args.format == "json":  # the tables hold the notes, but JSON is seldom read by eye
        for note in report.notes:
            logger.warning("%s", printable(note))
    if args.per_sentence:
        report.write_per_sentence(args.per_sentence)
        logger.info("wrote %s", args.per_sentence)
    if args.plot:
        with staged(args.plot) as scratch:
            report.figure().savefig(scratch, dpi=150)
        logger.info("wrote %s", args.plot)
