"""`--tokenizer prepared`: raw text for fairseq-interactive and `from_pretrained`."""

from dataclasses import dataclass, field

from fairseq.data.encoders import register_tokenizer
from fairseq.dataclass import FairseqDataclass

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.stored import load_pipeline


@dataclass
class PreparedTokenizerConfig(FairseqDataclass):
    prepared: str = field(
        default="",
        metadata={"help": "the prepared folder or model folder whose text pipeline to use"},
    )


@register_tokenizer("prepared", dataclass=PreparedTokenizerConfig)
class PreparedTokenizer:
    """The whole pipeline, pieces included, so it goes without `--bpe` and `--post-process`."""

    def __init__(self, cfg: PreparedTokenizerConfig) -> None:
        if not cfg.prepared:
            raise UserError(
                "--tokenizer prepared needs --prepared FOLDER, which prepare or export wrote"
            )
        pipeline = load_pipeline(cfg.prepared)
        self.encode, self.decode = pipeline.encode, pipeline.decode
