"""Finding the prepared folder on which the model of `--from` was trained."""

import shlex
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from fairseq_curriculum.autotrain.model_dir import stamp_name
from fairseq_curriculum.corpora.examples import Corpus, Example
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.rehearsal import pairs_of
from fairseq_curriculum.corpora.splits import SplitPlan, pair_keys
from fairseq_curriculum.decoding.export.replaced import default_work_dir
from fairseq_curriculum.decoding.folder import SETTINGS_FILE, ModelFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.step import read_record


def trained_on(model_dir: Path) -> Path | None:
    """By the work folder beside it. A model folder itself holds neither sentences nor paths."""
    work = default_work_dir(model_dir)
    for stamp in work.glob(f"runs/*/{stamp_name(ModelFolder.open(model_dir))}"):
        if record := read_record(stamp.parent):
            commands = [shlex.split(attempt["command"]) for attempt in record["attempts"]]
            named = (Path(words[words.index("--task") - 1]).parent for words in commands)
            sidecars = {
                "none",
                *(b for w in commands for a, b in pairwise(w) if a == "--difficulty"),
            }
            for place in (*work.glob("data/*/prepared"), *named):
                contents = partial(Data(place, "").contents, "train", "valid")
                if any(contents(difficulty=name) == record["data"] for name in sidecars):
                    return place
    return None


def learnt_by(model_dir: Path, examples: Sequence[Example]) -> int:
    """How many of them are its training pairs; 0 if it is no model, or its pairs are unknown."""
    if not ((model_dir / SETTINGS_FILE).is_file() and (place := trained_on(model_dir))):
        return 0
    data = PreparedFolder.open(place)
    if not data.source("train").is_file():
        return 0
    learnt = pair_keys(pairs_of(data, ["train"]))
    return sum(not learnt.isdisjoint(pair_keys([example])) for example in examples)


def require_safe_without(model_dir: Path, new: Corpus, plan: SplitPlan) -> None:
    """With its old pairs unknown, a model may forget them, or be tested on them."""
    training = ModelFolder.open(model_dir).settings.get("training", {})
    if (pairs := new.settings["pairs_read"]) < (learnt := training.get("pairs", 0)):
        raise UserError(
            f"{model_dir} learnt {learnt:,} pairs, and would forget them on these {pairs:,} alone. "
            "Its work folder is not beside it, so give its old pairs in INPUT too, or name their "
            "prepared folder with --with-pairs-of. To train on the new pairs alone, prepare them "
            f"with --like {model_dir}, and give that folder as INPUT"
        )
    drawn = new.splits.keys() - {"train", *new.settings["own_files"]}
    if drawn and not (training.get("stable_split") and plan == SplitPlan()):
        raise UserError(
            f"{model_dir} may have learnt the pairs that would be held out of INPUT, and its work "
            "folder is not beside it. Name its prepared folder with --with-pairs-of, or give pairs "
            "that it has not learnt as --valid and --test. If all of INPUT is new to it, prepare "
            f"that with --like {model_dir}, and give the folder as INPUT"
        )
