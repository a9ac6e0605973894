"""TRANSEQ (Egonmwan and Chali 2019) and its two ablations.

Each is registered as a model, not as a preset: only then does fairseq fill in the settings that
an older checkpoint lacks.
"""

from pathlib import Path
from typing import Any, Self

import torch
from fairseq.models import FairseqEncoderDecoderModel, register_model
from torch import Tensor

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.checks import require_joint_dictionary
from fairseq_curriculum.models.transeq.config import TranseqConfig, TranseqSmallConfig, resolved
from fairseq_curriculum.models.transeq.decoder import TranseqDecoder
from fairseq_curriculum.models.transeq.embedding import ScaledEmbedding
from fairseq_curriculum.models.transeq.encoder import TranseqEncoder

# The transformer amplifies the embeddings in version 2 of the weights, and not in version 1.
# Weights keep their version for life, whatever the flags of the command that loads them.
_PLAIN, _AMPLIFIED = 1, 2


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
        amplifies = encoder.transformer is not None and encoder.transformer.amplifies
        self.register_buffer("version", torch.tensor(_AMPLIFIED if amplifies else _PLAIN))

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

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor, prev_output_tokens: Tensor, **options: Any
    ) -> tuple[Tensor, dict[str, Any]]:
        self._read_vectors_once()
        output: tuple[Tensor, dict[str, Any]] = self.decoder(
            prev_output_tokens, self.encoder(src_tokens), **options
        )
        return output

    def extract_features(self, *args: Any, **kwargs: Any) -> tuple[Tensor, dict[str, Any]]:
        return self.forward(*args, features_only=True, **kwargs)

    def max_positions(self) -> Any:
        # A model is built before it is known whether a checkpoint will fill it. This is the
        # trainer's one call after restoring a checkpoint and before the optimiser copies weights.
        self._read_vectors_once()
        return super().max_positions()

    def _read_vectors_once(self) -> None:
        if self._unread_vectors:
            path = Path(self._unread_vectors).expanduser()
            self.encoder.embed_tokens.load_vectors(path, self.cfg.word_vectors_member)
            self._unread_vectors = None

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *args: Any) -> None:
        version = int(weights.get(f"{prefix}version", _PLAIN))
        if version > _AMPLIFIED:
            raise UserError(
                f"the checkpoint holds version {version} of TRANSEQ, but this release reads up "
                f"to {_AMPLIFIED}; upgrade fairseq-curriculum"
            )
        if self.encoder.transformer is not None:
            self.encoder.transformer.amplifies = version == _AMPLIFIED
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
