"""`decode`: a model folder's best output for each source of a prepared split."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from tqdm import tqdm

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import LineReader

_CHUNK_LINES = 500


def decode(
    model: Path,
    data: PreparedFolder,
    split: str,
    options: DecodeOptions,
    *,
    limit: int | None = None,
) -> list[str]:
    """As `paraphrase` would answer, with each source in its own style. `limit` takes the first."""
    sources = _first_lines(data.source(split), limit)
    folder = ModelFolder.open(model)
    paraphraser = Paraphraser(folder, options)
    rows: defaultdict[str | None, list[int]] = defaultdict(list)
    for row, style in enumerate(_styles(folder, data, split, len(sources))):
        rows[style or options.style or _default_style(folder, data)].append(row)
    outputs = [""] * len(sources)
    with tqdm(desc=split, total=len(sources), unit=" lines", disable=None, leave=False) as bar:
        for asked, members in rows.items():
            # The user never wrote this file, so its line numbers would tell them nothing.
            job = paraphraser.job(replace(options, style=asked), name_lines=False)
            starts = range(0, len(members), _CHUNK_LINES)
            chunks = ([sources[row] for row in members[i : i + _CHUNK_LINES]] for i in starts)
            for row, result in zip(members, chain.from_iterable(job.stream(chunks)), strict=True):
                outputs[row] = next(iter(result.texts), "")
                bar.update()
    return outputs


def _first_lines(path: Path, limit: int | None) -> list[str]:
    return list(islice(LineReader().lines(path), limit))


def _styles(folder: ModelFolder, data: PreparedFolder, split: str, count: int) -> list[str]:
    """Each source's style, or "" if it has no tag."""
    path = data.style(split)
    styles = _first_lines(path, count) if path else [""] * count
    if unknown := sorted(set(styles) - {"", *folder.pipeline.styles}):
        raise UserError(
            f"{split} of {data.path} asks for the style {unknown[0]}, which {folder.path} was not "
            "trained for; name the prepared folder that it was trained on"
        )
    return styles


def _default_style(folder: ModelFolder, data: PreparedFolder) -> str | None:
    """For a held-out source that lacks a tag, where every training source had one."""
    return None if folder.pipeline.untagged else next(iter(data.styles), None)
