"""The prepared folders of a study: one for each size, and one more for an arm that asks for it."""

import json
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.loading import Recipe
from fairseq_curriculum.migrations.preparations import VERSION_1_SPLIT, version_1_flags
from fairseq_curriculum.stages.fingerprints import of_files
from fairseq_curriculum.stages.prepare import Data, read_ahead
from fairseq_curriculum.stages.train_defaults import require_prepared_for
from fairseq_curriculum.storage.lines import read_lines


class Preparations:
    def __init__(self, recipe: Recipe, input: Path, out: Path) -> None:
        self._recipe, self._input, self._out = recipe, input, out
        self._planned: dict[str, Data] = {}
        if not input.exists():
            raise UserError(f"{input} is missing; name a corpus, or a folder that prepare wrote")
        self.given = Data.given(input)
        self.sizes: list[str] = [""] if self.given else recipe["sizes"] or [""]
        if self.given:
            self._contents = self.given.key
            for arm in recipe.arms:
                if not arm.prepare and (name := arm.train.get("pretrained-model")):
                    require_prepared_for(PreparedFolder.open(input), str(name))
        elif out.resolve() == input.resolve():
            raise UserError(f"{out} is the corpus itself; OUT names another folder, to write")
        else:
            # Our own files are no part of a corpus that holds OUT, but OUT may hold the corpus.
            ours = out.resolve() if input.resolve() in out.resolve().parents else None
            inside = (p for p in input.rglob("[!.]*") if ours not in p.resolve().parents)
            self._contents = of_files(filter(Path.is_file, inside) if input.is_dir() else [input])

    def get(self, size: str, changes: Flags) -> Data:
        """`prepare` splits before it reads its text options, so `changes` keep the split."""
        if self.given and not changes:
            return self.given
        if (key := json.dumps([size, changes])) not in self._planned:
            self._planned[key] = self._plan(size, changes)
        return self._planned[key]

    def _plan(self, size: str, changes: Flags) -> Data:
        corpus, input = self._recipe["corpus"], self._input
        flags = self._recipe["prepare"] | ({"train-size": size} if size else {}) | changes
        if self.given:
            folder = PreparedFolder.open(input)
            corpus, input, flags = "pairs", folder.source("train"), _again(folder) | changes
        flags = {name: value for name, value in flags.items() if value is not False}
        older = self._recipe["version"] == 1
        if corpus == "pairs" and not older:
            flags = default_flags(*read_ahead(input, flags)) | flags
        data = Data.planned(corpus, input, self._contents, flags, self._out, size)
        if corpus == "pairs" and older and data.step and not data.step.done:
            flags = VERSION_1_SPLIT | flags
            data.step.flags = version_1_flags(*read_ahead(input, flags)) | flags
        return data

    def test_splits(self, data: Data) -> list[str]:
        if data.waits_for:
            return CORPORA[self._recipe["corpus"]].test_splits
        folder = PreparedFolder.open(data.path)
        if "valid" not in folder.splits or not folder.test_splits:
            raise UserError(f"{data.path} lacks a valid or a test split; prepare it with both")
        return folder.test_splits


def check_same_split(own: Data, shared: Data, arm: str) -> None:
    """Or its outputs would be scored against another test set's references."""
    if own is shared or own.waits_for or shared.waits_for:
        return
    first, second = PreparedFolder.open(own.path), PreparedFolder.open(shared.path)
    for split in second.test_splits:
        texts = [list(map(str.lower, read_lines(f.source(split)))) for f in (first, second)]
        if texts[0] != texts[1]:
            raise UserError(
                f"the preparation of the arm {arm} has other sentences in {split}; let it change "
                "only prepare's text options, and give the corpus itself as INPUT"
            )


def _again(folder: PreparedFolder) -> Flags:
    """The flags with which `prepare pairs` makes the same folder from its own text."""
    if folder.styles or folder.test_splits != ["test"]:
        raise UserError(f"an arm cannot prepare {folder.path} anew; give the corpus as INPUT")
    text = folder.manifest["settings"]["text"]
    flags: Flags = {name.replace("_", "-"): v for name, v in text.items() if v and name != "like"}
    if flags.get("pretrained-model"):
        del flags["tokenizer"]
    flags["target"] = str(folder.references("train")[0])
    for split in ("valid", "test"):
        flags[split] = str(folder.source(split))
        flags[f"{split}-target"] = list(map(str, folder.references(split)))
    return flags
