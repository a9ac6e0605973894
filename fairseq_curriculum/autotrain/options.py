"""The options of `train`, and the mistakes that show before any pair is read."""

from dataclasses import dataclass
from pathlib import Path

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.curriculum.sidecars import name_for_column
from fairseq_curriculum.decoding.export.replaced import default_work_dir
from fairseq_curriculum.decoding.folder import MODES
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.options import option, path
from fairseq_curriculum.stages.export import check_destination
from fairseq_curriculum.stages.train import TrainOptions

NOT_OFFERED = ("like", "separate_dictionaries", "val")
"""Options of `prepare` that `train` gives itself, or that its models cannot work with."""


@dataclass(frozen=True, kw_only=True)
class AutotrainOptions(TrainOptions, PrepareOptions):
    mode: str | None = option(
        None, "default: rewrite where targets are often near copies", choices=MODES
    )
    glossary: Path | None = option(
        None,
        "a table of what words or phrases must become, to be kept in the model folder",
        read=path,
        metavar="FILE",
    )
    work_dir: Path | None = option(
        None, "for the data, checkpoints and logs (default: MODEL_DIR.work)", read=path
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (name for name in NOT_OFFERED if name in self.given):
            raise UserError(f"train has no option {name}")

    @property
    def typed_flags(self) -> Flags:
        column = self.difficulty_column
        return ({"difficulty": name_for_column(column)} if column else {}) | super().typed_flags

    def checked_work_dir(self, model_dir: Path) -> Path:
        work_dir = self.work_dir or default_work_dir(model_dir)
        model, work = model_dir.resolve(), work_dir.resolve()
        if work.is_relative_to(model):
            raise UserError(f"--work-dir must lie outside {model_dir}, which is for the model")
        for file in filter(Path.is_file, (*model.parents, work, *work.parents)):
            raise UserError(f"{file} is a file; name a folder that is not within one")
        if ":" in str(work_dir):
            raise UserError(
                f"fairseq splits paths at a colon, so it cannot train in {work_dir}; give a "
                "--work-dir without one"
            )
        start = self.from_model or self.pretrained_model
        if start and Path(start).is_dir() and Path(start).resolve() in (model, work):
            raise UserError(
                f"training starts from {start}, and reads it again when it resumes, so it must "
                "stay as it is; name another folder for the new model"
            )
        check_destination(model_dir)
        return work_dir
