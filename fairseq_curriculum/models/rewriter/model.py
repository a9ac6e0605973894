"""`--arch rewriter`."""

from dataclasses import fields
from typing import Any, Self

import torch
from fairseq.models import FairseqEncoderDecoderModel, register_model
from torch import Tensor

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.family import Family
from fairseq_curriculum.models.rewriter.config import RewriterConfig, check
from fairseq_curriculum.models.rewriter.decoder import RewriterDecoder
from fairseq_curriculum.models.rewriter.encoder import RewriterEncoder
from fairseq_curriculum.models.rewriter.graphs import graphs
from fairseq_curriculum.models.rewriter.search import PatientGenerator
from fairseq_curriculum.models.settings import require_joint_dictionary

VERSION = 1
_NAMES = [item.name for item in fields(RewriterConfig) if not item.name.startswith("_")]


@register_model("rewriter", dataclass=RewriterConfig)
class Rewriter(FairseqEncoderDecoderModel):
    generator = PatientGenerator

    def __init__(self, encoder: RewriterEncoder, decoder: RewriterDecoder) -> None:
        super().__init__(encoder, decoder)
        self.register_buffer("version", torch.tensor(VERSION))

    @classmethod
    def build_model(cls, cfg: RewriterConfig, task: Any) -> Self:
        cfg = RewriterConfig(**{name: getattr(cfg, name) for name in _NAMES})  # quicker to read
        check(cfg)
        require_joint_dictionary(task, "--arch rewriter")
        if getattr(getattr(task, "cfg", None), "left_pad_target", False):
            raise UserError("--arch rewriter reads targets from the left; drop --left-pad-target")
        dictionary = task.source_dictionary
        return cls(RewriterEncoder(cfg, dictionary), RewriterDecoder(cfg, task.target_dictionary))

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *args: Any) -> None:
        if (version := int(weights.get(f"{prefix}version", VERSION))) > VERSION:
            raise UserError(
                f"the weights are of version {version} of the rewriter, but this release reads up "
                f"to {VERSION}; upgrade fairseq-curriculum"
            )
        super()._load_from_state_dict(weights, prefix, *args)


FAMILY = Family(
    models=["rewriter"],
    settings=_NAMES,
    adjustable=[name for name in _NAMES if name.endswith("dropout")],
    onnx_graphs=graphs,
)
