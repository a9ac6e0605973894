"""The model that fairseq trains and decodes, and how it finds its prepared folder's record."""

import json
from argparse import SUPPRESS
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Optional, Self

from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoderDecoderModel, register_model
from torch import Tensor

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.pretrained.network import empty_network, fill, tables
from fairseq_curriculum.models.pretrained.sides import PretrainedDecoder, PretrainedEncoder
from fairseq_curriculum.text.pretrained.base_model import (
    FLAG,
    BaseModel,
    folder_revision,
    full_name,
)
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED, PretrainedPipeline


@dataclass
class PretrainedConfig(FairseqDataclass):
    pretrained_model: Optional[str] = field(  # noqa: UP045 (fairseq cannot parse `str | None`)
        default=None,
        metadata={"help": "its name on the hub or its folder (default: the one prepared for)"},
    )
    freeze_embeddings: bool = field(
        default=False, metadata={"help": "train neither the embeddings nor the output layer"}
    )
    dropout: Optional[float] = field(  # noqa: UP045
        default=None, metadata={"help": "in place of the rate that the model comes with"}
    )
    # The prepared folder's record, as JSON. So a checkpoint holds all that rebuilds its model.
    base_model: str = field(default="", metadata={"help": SUPPRESS})


def bind_to_folder(cfg: Any, data: Path) -> None:
    """Sets a new model's `base_model`, and refuses data that was prepared for another."""
    folder = PreparedFolder.around(data)
    pipeline = folder and folder.pipeline
    given = cfg.pretrained_model
    remedy = f"`fairseq-curriculum prepare ... {FLAG} {given or 'NAME'}`"
    if not isinstance(pipeline, PretrainedPipeline):
        raise UserError(
            f"{data} does not hold a pretrained model's tokens; train on the bin folder of {remedy}"
        )
    base = pipeline.base.copy()
    if given and base["name"] not in (given, str(Path(given).expanduser().resolve())):
        moved = Path(full_name(given))
        if not (moved.is_dir() and folder_revision(moved) == base["revision"]):
            raise UserError(
                f"{data} was prepared for {base['name']}, and not for {given}; give {FLAG} "
                f"{base['name']}, or train on the bin folder of {remedy}"
            )
        base["name"] = str(moved)
    cfg.base_model = json.dumps(base)


def _note_filled(network: Any, *_: Any) -> None:
    network.is_filled = True


@register_model(PRETRAINED, dataclass=PretrainedConfig)
class Pretrained(FairseqEncoderDecoderModel):
    """`network` is transformers' model. Its weights are fetched only if no checkpoint has them."""

    def __init__(self, network: Any, base: BaseModel, task: Any) -> None:
        super().__init__(
            PretrainedEncoder(task.source_dictionary, network, base),
            PretrainedDecoder(task.target_dictionary, network, base),
        )
        self.network, self.base = network, base
        network.is_filled = False
        network.register_load_state_dict_pre_hook(_note_filled)

    @classmethod
    def build_model(cls, cfg: PretrainedConfig, task: Any) -> Self:
        if not cfg.base_model:
            raise UserError("--arch pretrained needs --task curriculum_translation")
        if cfg.dropout is not None and not 0 <= cfg.dropout < 1:
            raise UserError(f"--dropout is {cfg.dropout}; give a share from 0 to below 1")
        base: BaseModel = json.loads(cfg.base_model)
        if {len(task.source_dictionary), len(task.target_dictionary)} != {base["rows"]}:
            raise UserError(
                f"the data's dictionaries are not those of {base['name']}; name the bin folder of "
                f"`fairseq-curriculum prepare ... {FLAG} {base['name']}`"
            )
        network = empty_network(base, dropout=cfg.dropout)
        for table in tables(network):
            table.requires_grad_(not cfg.freeze_embeddings)
        return cls(network, base, task)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, prev_output_tokens: Tensor
    ) -> tuple[Tensor, dict[str, Any]]:
        self._fill_once()
        output: tuple[Tensor, dict[str, Any]] = self.decoder(
            prev_output_tokens, self.encoder(src_tokens)
        )
        return output

    def max_positions(self) -> Any:
        # The trainer's one call after restoring a checkpoint, and before the optimiser is built.
        self._fill_once()
        return super().max_positions()

    def _fill_once(self) -> None:
        if not self.network.is_filled:
            fill(self.network, self.base)
            self.network.is_filled = True

    def refuse_float16(self) -> None:
        if "t5" in self.network.config.model_type:
            raise UserError(
                "T5's activations overflow in float16; leave out --fp16 and --amp, and train in "
                "bfloat16 with --mixed-precision bf16"
            )

    def half(self) -> Any:
        self.refuse_float16()
        return super().half()
