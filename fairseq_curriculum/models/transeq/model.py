"""TRANSEQ (Egonmwan and Chali 2019) and its two ablations.

Each is registered as a model, not as a preset: only then does fairseq fill in the settings that
an older checkpoint lacks.
"""

from dataclasses import fields
from typing import Any, Self

import torch
from fairseq.models import FairseqEncoderDecoderModel, register_model
from torch import Tensor

from fairseq_curriculum.migrations.models import TRANSEQ_VERSION, transeq_amplifies
from fairseq_curriculum.models.family import Family
from fairseq_curriculum.models.settings import require_joint_dictionary
from fairseq_curriculum.models.transeq.config import TranseqConfig, TranseqSmallConfig, resolved
from fairseq_curriculum.models.transeq.decoder import TranseqDecoder
from fairseq_curriculum.models.transeq.embedding import ScaledEmbedding
from fairseq_curriculum.models.transeq.encoder import TranseqEncoder
from fairseq_curriculum.models.transeq.graphs import graphs
from fairseq_curriculum.storage.paths import expanded


@register_model("transeq", dataclass=TranseqConfig)
class Transeq(FairseqEncoderDecoderModel):
    """A transformer encoder, a GRU encoder over its output, and a GRU decoder."""

    has_transformer = True
    has_gru_encoder = True
    always_on: tuple[str, ...] = ()

    def __init__(
        self, cfg: TranseqConfig, encoder: TranseqEncoder, decoder: TranseqDecoder
    ) -> None:
        super().__init__(encoder, decoder)
        self.cfg = cfg
        self._unread_vectors = cfg.word_vectors
        encoder.register_forward_pre_hook(self._read_vectors_once)
        self.register_buffer("version", torch.tensor(TRANSEQ_VERSION))

    @classmethod
    def build_model(cls, cfg: TranseqConfig, task: Any) -> Self:
        cfg = resolved(cfg, always_on=cls.always_on)
        if cfg.copy_gate:
            require_joint_dictionary(task, "--copy-gate")
        source = ScaledEmbedding(task.source_dictionary, cfg.encoder_embed_dim)
        source.requires_grad_(not cfg.freeze_word_vectors)
        if cfg.share_all_embeddings:
            require_joint_dictionary(task, "--share-all-embeddings")
            target = source
        else:
            width = cfg.decoder_embed_dim or cfg.encoder_embed_dim
            target = ScaledEmbedding(task.target_dictionary, width)
        encoder = TranseqEncoder(
            cfg, source, transformer=cls.has_transformer, gru=cls.has_gru_encoder
        )
        return cls(cfg, encoder, TranseqDecoder(cfg, target))

    def max_positions(self) -> Any:
        # A model is built before it is known whether a checkpoint will fill it. This is the
        # trainer's one call after restoring a checkpoint and before the optimiser copies weights.
        self._read_vectors_once()
        return super().max_positions()

    def _read_vectors_once(self, *_: object) -> None:
        if self._unread_vectors:
            path = expanded(self._unread_vectors)
            self.encoder.embed_tokens.load_vectors(path, self.cfg.word_vectors_member)
            self._unread_vectors = None

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *args: Any) -> None:
        amplifies = transeq_amplifies(int(weights.get(f"{prefix}version", 1)))
        if self.encoder.transformer is not None:
            self.encoder.transformer.amplifies = amplifies
        self._unread_vectors = None
        super()._load_from_state_dict(weights, prefix, *args)


@register_model("transeq_trans", dataclass=TranseqConfig)
class TranseqTrans(Transeq):
    """TRANS: the mean of the transformer's output starts the decoder."""

    has_gru_encoder = False


@register_model("transeq_seq", dataclass=TranseqConfig)
class TranseqSeq(Transeq):
    """SEQ: the GRU encoder reads the embeddings."""

    has_transformer = False


@register_model("transeq_small", dataclass=TranseqSmallConfig)
class TranseqSmall(Transeq):
    """TRANSEQ with attention and copying, sized for a CPU."""

    # Not defaults: fairseq would make each of these flags turn its setting off.
    always_on = (
        "share_all_embeddings",
        "decoder_attention",
        "copy_gate",
        "copy_tracking",
        "bidirectional_gru",
    )

    @classmethod
    def build_model(cls, cfg: TranseqConfig, task: Any) -> Self:
        require_joint_dictionary(task, "--arch transeq_small")
        return super().build_model(cfg, task)


_NAMES = [item.name for item in fields(TranseqConfig) if not item.name.startswith("_")]
FAMILY = Family(
    models=["transeq", "transeq_trans", "transeq_seq", "transeq_small"],
    settings=[name for name in _NAMES if "word_vectors" not in name],
    adjustable=[name for name in _NAMES if name.endswith("dropout")],
    onnx_graphs=graphs,
)
