"""`decode`: a model folder's best output for each source of a prepared split."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tqdm import tqdm

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.hub_models import open_model
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.scripts import unspaced_tokeniser

if TYPE_CHECKING:
    from fairseq_curriculum.evaluation import Report

_CHUNK_LINES = 500


def decode(
    model: Path | str, data: PreparedFolder, split: str, options: DecodeOptions
) -> list[str]:
    """As `paraphrase` would answer, with each source in its own style."""
    sentences = Sentences.of(data, [split])
    return sentences.decode(Paraphraser(open_model(model), options), options)


def best_outputs(
    paraphraser: Paraphraser,
    options: DecodeOptions,
    sources: Sequence[str],
    styles: Sequence[str],
    name: str,
) -> list[str]:
    """Each source in its own style, which may be empty. `name` is that of the sentences."""
    if unknown := sorted(set(styles) - {"", *paraphraser.styles}):
        raise UserError(
            f"{name} asks for the style {unknown[0]}, which {paraphraser.folder.path} was not "
            "trained for; name pairs like those that it was trained on"
        )
    by_style: defaultdict[str | None, list[int]] = defaultdict(list)
    for i, style in enumerate(styles):
        by_style[style or options.style].append(i)
    outputs = [""] * len(sources)
    with tqdm(desc=name, total=len(sources), unit=" lines", disable=None, leave=False) as bar:
        for asked, members in by_style.items():
            # The user never wrote these lines as a file, so their numbers would tell them nothing.
            job = paraphraser.job(replace(options, style=asked), name_lines=False)
            lines = [sources[i] for i in members]
            chunks = (lines[i : i + _CHUNK_LINES] for i in range(0, len(lines), _CHUNK_LINES))
            for i, result in zip(members, chain.from_iterable(job.stream(chunks)), strict=True):
                outputs[i] = next(iter(result.texts), "")
                bar.update()
    return outputs


@dataclass(frozen=True)
class Sentences:
    """Some or all of the sentences of a prepared folder's splits. `rows` count through them all."""

    data: PreparedFolder
    splits: Sequence[str]
    rows: Sequence[int]

    @classmethod
    def of(cls, data: PreparedFolder, splits: Sequence[str]) -> Self:
        return cls(data, splits, range(sum(len(read_lines(data.source(s))) for s in splits)))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> Self:
        return replace(self, rows=self.rows[part])

    def shuffled(self) -> Self:
        """So that its first sentences are a fair sample. The order is the same every time."""
        return replace(self, rows=random.Random(1).sample(self.rows, len(self)))

    @cached_property
    def sources(self) -> list[str]:
        return self._picked([read_lines(self.data.source(split)) for split in self.splits])

    @cached_property
    def references(self) -> list[list[str]]:
        """Each set of references. In any but the first, a line may be empty."""
        texts = [list(map(read_lines, self.data.references(split))) for split in self.splits]
        picked = (
            self._picked([own[i] if i < len(own) else [""] * len(own[0]) for own in texts])
            for i in range(max(map(len, texts)))
        )
        return [lines for lines in picked if any(lines)]

    @cached_property
    def styles(self) -> list[str]:
        """Each source's style, or "" if it has no tag."""
        files = [path for split in self.splits if (path := self.data.style(split))]
        return self._picked(list(map(read_lines, files))) if files else [""] * len(self)

    def _picked(self, texts: list[list[str]]) -> list[str]:
        lines = list(chain.from_iterable(texts))
        return [lines[row] for row in self.rows]

    def decode(self, paraphraser: Paraphraser, options: DecodeOptions) -> list[str]:
        return best_outputs(
            paraphraser,
            options,
            self.sources,
            self._styles_in(options.style),
            ", ".join(self.splits),
        )

    def looked_up(self, lookup: Lookup) -> list[str]:
        return list(map(lookup.rewrite, self.sources, self._styles_in(None)))

    def _styles_in(self, asked: str | None) -> list[str]:
        """A held-out source may lack a tag, where every training source had one."""
        usual = "" if self.data.pipeline.untagged else next(iter(self.data.styles), "")
        return [style or asked or usual for style in self.styles]

    def score(self, systems: Mapping[str, Sequence[str]], metrics: Sequence[str]) -> "Report":
        from fairseq_curriculum.evaluation import score

        return score(
            systems,
            source=self.sources,
            references=self.references,
            metrics=metrics,
            lowercase=self.data.pipeline.lowercase,
            tokenize=unspaced_tokeniser(self.data.pipeline.language),
        )
