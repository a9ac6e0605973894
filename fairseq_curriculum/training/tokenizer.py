"""`--tokenizer prepared`: raw text for fairseq-interactive and `from_pretrained`."""

from dataclasses import dataclass
from pathlib import Path

from fairseq import utils
from fairseq.data.encoders import register_tokenizer
from fairseq.dataclass import FairseqDataclass
from omegaconf import II

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.models.settings import setting
from fairseq_curriculum.text.stored import load_pipeline


@dataclass
class PreparedTokenizerConfig(FairseqDataclass):
    prepared: str = setting("", "the prepared folder or model folder whose text pipeline to use")
    # Here, as `from_pretrained` builds its tokeniser without asking the task.
    data: str = II("task.data")


@register_tokenizer("prepared", dataclass=PreparedTokenizerConfig)
class PreparedTokenizer:
    """The whole pipeline, pieces included, so it goes without `--bpe` and `--post-process`."""

    def __init__(self, cfg: PreparedTokenizerConfig) -> None:
        if not cfg.prepared:
            raise UserError(
                "--tokenizer prepared needs --prepared FOLDER, which prepare or export wrote"
            )
        pipeline = load_pipeline(cfg.prepared)
        _require_same_dictionaries(Path(cfg.prepared), Path(utils.split_paths(cfg.data or "")[0]))
        self.encode, self.decode = pipeline.encode, pipeline.decode


def _require_same_dictionaries(folder: Path, data: Path) -> None:
    ours, theirs = _dictionaries(folder / "bin") or _dictionaries(folder), _dictionaries(data)
    if theirs and not ours <= theirs:
        raise UserError(
            f"--prepared {folder} has other dictionaries than {data}, so it would split text into "
            "tokens that the model does not know; name the folder that the model was trained on, "
            "or its model folder"
        )


def _dictionaries(folder: Path) -> set[tuple[str, ...]]:
    return {tuple(read_symbols(path)) for path in folder.glob("dict.*.txt")}
