"""A folder that `prepare` wrote; docs/formats.md describes its format."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from fairseq_curriculum.corpora.manifest import MANIFEST, MANIFEST_FILE, Manifest, SplitCounts
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.text.stored import PIPELINE_FILE, load_pipeline


@dataclass(frozen=True)
class PreparedFolder:
    """Line i of a split's text files is id i of `fairseq-generate --gen-subset SPLIT`."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        if path.name in ("bin", "text") and (path.parent / MANIFEST_FILE).is_file():
            raise UserError(f"{path} is part of a prepared folder; name {path.parent} instead")
        return cls(path, MANIFEST.read(path / MANIFEST_FILE))

    @classmethod
    def around(cls, data: Path) -> Self | None:
        """The prepared folder whose `bin/` is `data`, if there is one."""
        data = data.resolve()
        ours = data.name == "bin" and (data.parent / PIPELINE_FILE).is_file()
        return cls.open(data.parent) if ours and (data.parent / MANIFEST_FILE).is_file() else None

    @property
    def bin(self) -> Path:
        return self.path / "bin"

    @cached_property
    def pipeline(self) -> TextPipeline:
        return load_pipeline(self.path)

    @property
    def corpus(self) -> str:
        """quora, gyafc, mscoco or pairs."""
        return self.manifest["corpus"]

    @property
    def splits(self) -> list[str]:
        return list(self.manifest["splits"])

    @property
    def test_splits(self) -> list[str]:
        """["test"], or GYAFC's ["test-em", "test-fr"]."""
        return [split for split in self.splits if split.startswith("test")]

    @property
    def styles(self) -> list[str]:
        """What the sources' direction tags name, such as ["formal", "informal"]."""
        return list(self.manifest["styles"])

    def source(self, split: str) -> Path:
        """The sources without their tags, so fit for the copy baseline and for self-BLEU."""
        return self._text(split, "src")

    def references(self, split: str) -> list[Path]:
        """An empty line in one of these files means that the sentence has one reference fewer."""
        if split == "train":
            return [self._text(split, "tgt")]
        return [self._text(split, f"ref{i}") for i in range(self.counts(split)["references"])]

    def style(self, split: str) -> Path | None:
        """The file that names the style asked of each source, if the corpus has styles."""
        return self._text(split, "style") if self.styles else None

    def _text(self, split: str, suffix: str) -> Path:
        self.counts(split)
        return self.path / "text" / f"{split}.{suffix}"

    def counts(self, split: str) -> SplitCounts:
        if split not in self.splits:
            raise UserError(f"{self.path} has no split {split}; it has {', '.join(self.splits)}")
        return self.manifest["splits"][split]
