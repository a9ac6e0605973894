"""Writes a corpus as a prepared folder: text, pipeline, binarised data and, last, the manifest."""

import csv
import logging
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any, cast

import numpy as np
from tqdm import tqdm

from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.cores import thread_limit, usable_cores
from fairseq_curriculum.corpora.encoding import EncodedCorpus
from fairseq_curriculum.corpora.examples import Corpus, Example
from fairseq_curriculum.corpora.filters import filter_pairs
from fairseq_curriculum.corpora.manifest import (
    MANIFEST,
    MANIFEST_FILE,
    MISMATCHED,
    MISMATCHED_FILE,
    Manifest,
    Settings,
    SplitCounts,
)
from fairseq_curriculum.corpora.mismatch import mismatched
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.splits import overlaps
from fairseq_curriculum.corpora.text_options import TextOptions
from fairseq_curriculum.curriculum.sidecars import name_for_column, read_sidecar, write_sidecar
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.storage.folders import Destination
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.text.spreadsheets import as_text
from fairseq_curriculum.text.stored import save_pipeline
from fairseq_curriculum.text.symbols import RESERVED

logger = logging.getLogger(__name__)

_FAIRSEQ_MAX_POSITIONS = 1024
# fairseq starts its workers anew for each file, which pays only for large ones.
_PAIRS_A_WORKER = 10_000
_SIDECARS = "bin/*.difficulty.*"


def _foreign(out: Path) -> set[Path]:
    """Only what the manifest lists may go. Sidecars that were added are carried over."""
    listed = [MANIFEST_FILE, "text", "bin", *PreparedFolder.open(out).manifest["files"]]
    found = {*out.iterdir(), *out.glob("text/*"), *out.glob("bin/*")}
    return found - {out / name for name in listed} - set(out.glob(_SIDECARS))


DESTINATION = Destination(writer="prepare", marker=MANIFEST_FILE, foreign=_foreign)


def run_preprocess(command: FairseqCommand, cwd: Path) -> None:
    """In a process group of its own, so that its workers can be ended with it."""
    streams: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command.argv, cwd=cwd, process_group=0, **streams) as process:
        try:
            said = process.communicate()[1].decode(errors="replace")
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise UserError(f"fairseq-preprocess failed ({process.returncode}):\n{said[-2000:]}")


def write_folder(corpus: Corpus, folder: Path, options: PrepareOptions, *, earlier: Path) -> None:
    """Sidecars in the folder `earlier` are carried over, as a user's may exist nowhere else."""
    workers = options.workers or thread_limit() or usable_cores()
    if corpus.name == "pairs" and not options.keep_mismatched:
        _set_aside_mismatched(corpus, folder / MISMATCHED_FILE)
    manifest = _write_sentences(corpus, folder, options, workers)
    workers = min(workers, 1 + manifest["splits"]["train"]["sources"] // _PAIRS_A_WORKER)
    _binarise(folder, list(manifest["splits"]), workers)
    if column := options.difficulty_column:
        _write_difficulties(corpus, column, folder)
    files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    MANIFEST.write(folder / MANIFEST_FILE, manifest | {"files": files})
    for path in earlier.glob(_SIDECARS):
        if not (copy := folder / "bin" / path.name).exists():
            shutil.copy2(path, copy)


def _set_aside_mismatched(corpus: Corpus, path: Path) -> None:
    """From training alone: to choose the held-out pairs too would flatter the scores."""
    pairs = corpus.splits["train"]
    if not (found := mismatched(pairs)):
        return
    corpus.splits["train"] = [pair for place, pair in enumerate(pairs) if place not in found]
    corpus.drops.add(MISMATCHED, count=len(found))
    rows = ([as_text(pairs[i].source), as_text(pairs[i].references[0])] for i in sorted(found))
    with path.open("w", encoding="utf-8-sig", newline="") as stream:  # as Excel needs it
        csv.writer(stream).writerows([["source", "target"], *rows])


def _write_difficulties(corpus: Corpus, column: str, folder: Path) -> None:
    scores = {pair: cycle(values) for pair, values in corpus.difficulties.items()}
    values = np.array([next(scores[s, target]) for s, (target,), _ in corpus.splits["train"]])
    pairs = BinarisedPairs.find(folder / "bin")
    write_sidecar(pairs, name_for_column(column), values, settings={"column": column})
    logger.info(f"the column's scores are those of --difficulty {name_for_column(column)}")


def warn_of_stale_sidecars(folder: PreparedFolder) -> None:
    """Those that the user added outlive a rerun, but hold only if the pairs are the same."""
    for path in sorted(folder.bin.glob("train.*.difficulty.*.npy")):
        try:
            if f"bin/{path.name}" not in folder.manifest["files"]:
                read_sidecar(BinarisedPairs.find(folder.bin), path.stem.rpartition(".")[2])
        except UserError as error:
            logger.warning(f"warning: {error}")


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _write_sentences(corpus: Corpus, folder: Path, settings: TextOptions, workers: int) -> Manifest:
    """Writes text/, tokens/ and the pipeline; returns the manifest."""
    first = corpus.first or corpus.splits["train"][0]
    corpus.splits["train"], counts = filter_pairs(
        corpus.splits["train"], settings.filters, corpus.drops
    )
    encoded = EncodedCorpus(corpus, settings, workers=workers)
    corpus.splits = encoded.splits
    for reason in corpus.drops.describe():
        logger.info(f"dropped: {reason}")
    save_pipeline(encoded.pipeline, folder)
    overlap = overlaps(encoded.splits)
    splits: dict[str, SplitCounts] = {}
    for name, examples in tqdm(encoded.splits.items(), desc="writing", disable=None, leave=False):
        references = _write_text(folder / "text", name, examples, encoded.pipeline.lowercase)
        if encoded.pipeline.styles:
            _write_lines(folder / "text" / f"{name}.style", (e.style for e in examples))
        for side in ("src", "tgt"):
            path = folder / "tokens" / f"{name}.{side}"
            lines = encoded.lines(name, side)
            _write_lines(path, _warn_of_long(lines, path.name, positions(encoded.pipeline)[side]))
        splits[name] = {
            "sources": len(examples),
            "pairs": sum(len(example.references) for example in examples),
            "references": references,
            "sources_in_train": overlap.get(name),
            "overlong": encoded.overlong[name],
        }
    for side, text in encoded.dictionaries.items():
        (folder / "tokens" / f"dict.{side}").write_text(text, encoding="utf-8")
    chosen = {name: getattr(settings, name) for name in TextOptions.keywords()}
    manifest: Manifest = {
        "corpus": corpus.name,
        "settings": cast(Settings, corpus.settings | {"text": chosen | {"drop": settings.filters}}),
        "styles": list(encoded.pipeline.styles),
        "types": {
            side: text.count("\n") + len(RESERVED) for side, text in encoded.dictionaries.items()
        },
        "splits": splits,
        "dropped": corpus.drops.counts(),
        "files": [],
        "first_pair": [first.source, first.references[0]],
        "oddities": counts,
    }
    if unwritable := encoded.unwritable:
        manifest["unwritable"] = unwritable
    return manifest


def _write_text(folder: Path, split: str, examples: Sequence[Example], lowercase: bool) -> int:
    """Returns the number of reference files."""
    case: Callable[[str], str] = str.lower if lowercase else str
    _write_lines(folder / f"{split}.src", (case(example.source) for example in examples))
    count = max(len(example.references) for example in examples)
    for i in range(count):
        path = folder / ("train.tgt" if split == "train" else f"{split}.ref{i}")
        _write_lines(path, (case(refs[i]) if i < len(refs) else "" for _, refs, _ in examples))
    return count


def positions(pipeline: TextPipeline) -> dict[str, int]:
    """By side, the most tokens that fairseq-train takes by default, end-of-sentence included."""
    limits = dict.fromkeys(("src", "tgt"), _FAIRSEQ_MAX_POSITIONS)
    if isinstance(pipeline, PretrainedPipeline):
        base = pipeline.base
        special = {"src": base["before"] + base["after"], "tgt": base["opening"]}
        if own := base["config"].get("max_position_embeddings"):  # T5's positions have no end
            return {side: min(n, own - len(special[side]) + 1) for side, n in limits.items()}
    return limits


def _warn_of_long(lines: Iterable[str], name: str, limit: int) -> Iterable[str]:
    long = 0
    for line in lines:
        long += line.count(" ") + 2 > limit
        yield line
    if long:
        whose = "fairseq's default" if limit == _FAIRSEQ_MAX_POSITIONS else "the pretrained model"
        logger.warning(
            f"warning: {long:,} in {name} exceed the {limit:,} tokens that {whose} allows. "
            "Training leaves such pairs out, but validation and fairseq-generate stop at them; "
            "shorten them with --max-source-words, --max-target-words and --overlong cut, or pass "
            "--skip-invalid-size-inputs-valid-test"
        )


def _binarise(folder: Path, splits: Sequence[str], workers: int) -> None:
    """One call for all splits, as fairseq takes seconds to start. It numbers its test sets."""
    others = [split for split in splits if split != "train"]
    arguments = [
        *("--task", "curriculum_translation", "--source-lang", "src", "--target-lang", "tgt"),
        *("--srcdict", "tokens/dict.src", "--tgtdict", "tokens/dict.tgt"),
        *("--trainpref", "tokens/train", "--destdir", "bin", "--workers", workers),
        *(["--testpref", ",".join(f"tokens/{split}" for split in others)] if others else []),
    ]
    data = folder / "bin"
    data.mkdir()
    command = FairseqCommand("preprocess", arguments)
    logger.info(f"binarising and computing difficulties, in a scratch folder:\n$ {command}")
    run_preprocess(command, folder)
    for index, split in enumerate(others):
        for path in list(data.glob(f"test{index or ''}.*")):
            path.rename(data / f"{split}.{path.name.partition('.')[2]}")
    (data / "preprocess.log").unlink(missing_ok=True)  # it names scratch files
    shutil.rmtree(folder / "tokens")
