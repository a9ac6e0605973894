"""The model that fairseq trains and decodes."""

import json
from argparse import SUPPRESS
from dataclasses import dataclass
from typing import Any, Optional, Self

from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoderDecoderModel, register_model

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.pretrained.network import empty_network, fill, tables
from fairseq_curriculum.models.pretrained.sides import PretrainedDecoder, PretrainedEncoder
from fairseq_curriculum.models.settings import setting
from fairseq_curriculum.text.pretrained.base_model import FLAG, BaseModel
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED


# ruff: noqa: UP045
@dataclass
class PretrainedConfig(FairseqDataclass):
    pretrained_model: Optional[str] = setting(
        None, "its name on the hub or its folder (default: the one prepared for)"
    )
    freeze_embeddings: bool = setting(False, "train neither the embeddings nor the output layer")
    dropout: Optional[float] = setting(None, "in place of the rate that the model comes with")
    # The prepared folder's record, as JSON. So a checkpoint holds all that rebuilds its model.
    base_model: str = setting("", SUPPRESS)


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
        self.encoder.register_forward_pre_hook(self._fill_once)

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

    def max_positions(self) -> Any:
        # The trainer's one call after restoring a checkpoint, and before the optimiser is built.
        self._fill_once()
        return super().max_positions()

    def _fill_once(self, *_: object) -> None:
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
