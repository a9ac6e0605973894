"""What `train` was asked for, and the mistakes that show before any pair is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.manifest import MANIFEST_FILE
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import MODES
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.export import check_destination

# Flags of fairseq-train that `train` must know of before it prepares the pairs, or sets itself.
_IN_PLACE_OF = {
    "pretrained-model": "give it to train itself",
    "finetune-from-model": "give train --from MODEL_DIR",
    "save-dir": "give train --work-dir",
    "no-save": "the model folder is made from a checkpoint",
    "restore-file": "the same command resumes by itself",
    "distributed-world-size": "train uses one GPU; for several, run fairseq-train yourself",
    **dict.fromkeys(["task", "log-format", "user-dir"], "train sets it"),
}
_EXPORTABLE = ("transeq", "transformer", "pretrained")


@dataclass(frozen=True, kw_only=True)
class Request:
    input: Path
    model_dir: Path
    work_dir: Path
    pretrained_model: str | None
    from_model: Path | None
    mode: str | None
    train_flags: Flags
    """The user's own, `--max-update` included."""
    options: Mapping[str, Any]
    """Those of `prepare pairs`, by their names in Python."""

    @property
    def prepared(self) -> PreparedFolder | None:
        """INPUT, if it is a prepared folder."""
        root = self.input.parent if self.input.name in ("bin", "text") else self.input
        return PreparedFolder.open(self.input) if (root / MANIFEST_FILE).is_file() else None

    def check(self) -> None:
        if self.pretrained_model and self.from_model:
            raise UserError("give --pretrained-model or --from: a model has one starting point")
        if self.mode not in (None, *MODES):
            raise UserError(f"--mode is {self.mode!r}; give {' or '.join(MODES)}")
        for flag in (flag for flag in _IN_PLACE_OF if flag in self.train_flags):
            raise UserError(f"leave --{flag} out of --train-flags: {_IN_PLACE_OF[flag]}")
        for flag, least in {"max-update": 1, "max-tokens": 1, "seed": 0}.items():
            given = self.train_flags.get(flag, self.options.get(flag, least))
            if not str(given).isdecimal() or int(given) < least:
                raise UserError(f"--{flag} is {given}; give a whole number from {least} up")
        arch = str(self.train_flags.get("arch", _EXPORTABLE[0]))
        if not arch.startswith(_EXPORTABLE):
            raise UserError(
                f"a model folder cannot hold --arch {arch}; give a transformer or a transeq, or "
                "run fairseq-train yourself"
            )
        self._check_input()
        self._check_folders()

    def _check_input(self) -> None:
        if not self.input.exists():
            raise UserError(f"{self.input} is missing; name a file of pairs, or a prepared folder")
        if self.prepared:
            for name in (name for name in self.options if name != "seed"):
                raise UserError(
                    f"{self.input} is already prepared; leave out --{name.replace('_', '-')}"
                )
        elif self.input.is_dir():
            raise UserError(
                f"{self.input} is a folder that prepare did not write; name a file of pairs. For "
                "GYAFC or MSCOCO, run `fairseq-curriculum prepare` first, and name its folder"
            )
        elif not self.input.is_file():
            raise UserError(f"{self.input} can be read only once; save the pairs in a file")

    def _check_folders(self) -> None:
        model, work = self.model_dir.resolve(), self.work_dir.resolve()
        if work.is_relative_to(model):
            raise UserError(f"--work-dir must lie outside {self.model_dir}, which is for the model")
        for file in (path for path in (*model.parents, *work.parents) if path.is_file()):
            raise UserError(f"{file} is a file; name a folder that is not within one")
        if work.exists() and not work.is_dir():
            raise UserError(f"{self.work_dir} is a file; name another folder with --work-dir")
        if ":" in str(self.work_dir):
            raise UserError(
                f"fairseq splits paths at a colon, so it cannot train in {self.work_dir}; give a "
                "--work-dir without one"
            )
        start = self.from_model or self.pretrained_model
        if start and Path(start).is_dir() and Path(start).resolve() in (model, work):
            raise UserError(
                f"training starts from {start}, and reads it again when it resumes, so it must "
                "stay as it is; name another folder for the new model"
            )
        check_destination(self.model_dir)


def default_work_dir(model_dir: Path) -> Path:
    """Beside the model folder, which holds only what is to be shipped."""
    named = model_dir if model_dir.name not in ("", "..") else model_dir.resolve()
    return named.parent / f"{named.name}.work"
