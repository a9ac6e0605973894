"""The prepared folders of a study: one for each size, and one more for an arm that asks for it."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.manifest import MANIFEST_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.curriculum.difficulty import METRICS
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.experiments.recipe.flags import Contents, fingerprint
from fairseq_curriculum.experiments.recipe.loading import Recipe
from fairseq_curriculum.experiments.run.steps import Prepare
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.text.pretrained.base_model import folder_revision
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline

KEY_LENGTH = 10


@dataclass(frozen=True)
class Data:
    path: Path
    key: str
    """A fingerprint of how it is made, which is known before it is."""
    step: Prepare | None
    """None for a folder that the user prepared."""

    @property
    def waits_for(self) -> list[str]:
        return [self.step.name] if self.step and not self.step.finished else []


class Preparations:
    def __init__(self, recipe: Recipe, input: Path, out: Path, contents: Contents) -> None:
        self._recipe, self._input, self._out, self._contents = recipe, input, out, contents
        if not input.exists():
            raise UserError(f"{input} is missing; name a corpus, or a folder that prepare wrote")
        root = input.parent if input.name in ("bin", "text") else input  # `open` explains that
        is_prepared = (root / MANIFEST_FILE).is_file()
        self.given = PreparedFolder.open(input) if is_prepared else None
        self.sizes: list[str] = [""] if self.given else recipe["sizes"] or [""]
        if self.given:
            for arm in recipe.arms:
                if not arm.prepare and (name := arm.train.get("pretrained-model")):
                    require_prepared_for(self.given, str(name))
            files = [*input.glob("text/*"), *input.glob("bin/*.bin"), *input.glob("bin/dict.*")]
        elif out.resolve() == input.resolve():
            raise UserError(f"{out} is the corpus itself; OUT names another folder, to write")
        else:
            # Our own files are no part of a corpus that holds OUT, but OUT may hold the corpus.
            ours = out.resolve() if input.resolve() in out.resolve().parents else None
            inside = (p for p in input.rglob("[!.]*") if ours not in p.resolve().parents)
            files = [path for path in inside if path.is_file()] if input.is_dir() else [input]
        self._key = contents.of_files(files)

    def get(self, size: str, changes: Flags | None = None) -> Data:
        """`prepare` splits before it reads its text options, so `changes` keep the split."""
        if self.given and not changes:
            return Data(self._input, self._key, None)
        if self.given:
            corpus, input, flags = "pairs", self.given.source("train"), _again(self.given)
        else:
            corpus, input = self._recipe["corpus"], self._input
            flags = self._recipe["prepare"] | ({"train-size": size} if size else {})
        flags |= changes or {}
        key = fingerprint(corpus, self._key, self._contents.of_flags(flags))
        name = "-".join(filter(None, [corpus, size, key[:KEY_LENGTH]]))
        folder = self._out / "data" / name
        step = Prepare(
            name=f"prepare {name}", folder=folder, flags=flags, corpus=corpus, input=input
        )
        return Data(step.prepared, key, step)

    def test_splits(self, data: Data) -> list[str]:
        if data.waits_for:
            return CORPORA[self._recipe["corpus"]].test_splits
        folder = PreparedFolder.open(data.path)
        if "valid" not in folder.splits or not folder.test_splits:
            raise UserError(f"{data.path} lacks a valid or a test split; prepare it with both")
        return folder.test_splits

    def check_same_split(self, own: Data, shared: Data, arm: str) -> None:
        """Or its outputs would be scored against another test set's references."""
        if own.waits_for or shared.waits_for:
            return
        first, second = PreparedFolder.open(own.path), PreparedFolder.open(shared.path)
        for split in second.test_splits:
            texts = [list(map(str.lower, read_lines(f.source(split)))) for f in (first, second)]
            if texts[0] != texts[1]:
                raise UserError(
                    f"the preparation of the arm {arm} has other sentences in {split}; let it "
                    "change only prepare's text options, and give the corpus itself as INPUT"
                )

    def contents(self, data: Data, *splits: str, difficulty: str = "none") -> str:
        """What fairseq reads. Built-in difficulties follow from the pairs, and so are left out."""
        if data.waits_for:
            return ""
        patterns = ["dict.*", *(f"{s}.*.{suffix}" for s in splits for suffix in ("bin", "idx"))]
        if difficulty not in METRICS:
            patterns.append(f"train.*.difficulty.{difficulty}.npy")
        return self._contents.of_files(
            p for name in patterns for p in data.path.glob(f"bin/{name}")
        )


def require_prepared_for(folder: PreparedFolder, name: str) -> None:
    """Training would refuse another model too, but only once each run has started."""
    pipeline = folder.pipeline
    remedy = f"give the corpus itself as INPUT, or prepare it with --pretrained-model {name}"
    if not isinstance(pipeline, PretrainedPipeline):
        raise UserError(f"{folder.path} was not prepared for a pretrained model; {remedy}")
    base, place = pipeline.base, Path(name).expanduser()
    if base["name"] in (name, str(place.resolve())):
        return
    if not (place.is_dir() and folder_revision(place) == base["revision"]):
        raise UserError(
            f"{folder.path} was prepared for {base['name']}, and not for {name}; {remedy}"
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
