"""Finding the prepared folder on which the model of `--from` was trained."""

import shlex
from pathlib import Path

from fairseq_curriculum.autotrain.model_dir import stamp_name
from fairseq_curriculum.decoding.export.replaced import default_work_dir
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import read_record


def trained_on(model_dir: Path) -> Path | None:
    """By the work folder beside it. A model folder itself holds neither sentences nor paths."""
    work = default_work_dir(model_dir)
    for stamp in work.glob(f"runs/*/{stamp_name(ModelFolder.open(model_dir))}"):
        if record := read_record(stamp.parent):
            named = (Path(shlex.split(one["command"])[1]).parent for one in record["attempts"])
            for place in (*work.glob("data/*/prepared"), *named):
                if Data(place, "").contents("train", "valid") == record["data"]:
                    return place
    return None
