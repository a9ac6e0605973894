"""`--criterion fused_cross_entropy`: fairseq's label-smoothed cross-entropy, computed faster."""

from typing import Any

from fairseq.criterions import register_criterion
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion,
    LabelSmoothedCrossEntropyCriterionConfig,
)
from fairseq.distributed import LegacyDistributedDataParallel, ModuleProxyWrapper
from fairseq.models.transformer import TransformerModel
from torch import Tensor

from fairseq_curriculum.kernels import transformer
from fairseq_curriculum.kernels.copy_loss import copy_loss
from fairseq_curriculum.kernels.loss import projected_loss
from fairseq_curriculum.models.pretrained import fused
from fairseq_curriculum.models.rewriter.model import Rewriter
from fairseq_curriculum.models.transeq.model import Transeq
from fairseq_curriculum.training.allocator import keep_freed_memory

_OURS = Transeq, Rewriter


@register_criterion("fused_cross_entropy", dataclass=LabelSmoothedCrossEntropyCriterionConfig)
class FusedCrossEntropy(LabelSmoothedCrossEntropyCriterion):
    """Trains our models, `transformer`, T5 and BART by quicker paths, and others by fairseq's."""

    def __init__(
        self,
        task: Any,
        sentence_avg: bool,
        label_smoothing: float,
        ignore_prefix_size: int = 0,
        report_accuracy: bool = False,
    ) -> None:
        super().__init__(task, sentence_avg, label_smoothing, ignore_prefix_size, report_accuracy)
        self._left_padded = getattr(getattr(task, "cfg", None), "left_pad_target", False)
        keep_freed_memory()

    def forward(self, model: Any, sample: dict[str, Any], reduce: bool = True) -> Any:
        wrapper = model.module if isinstance(model, ModuleProxyWrapper) else None
        bare = model if wrapper is None else wrapper.module
        needs_logits = not reduce or self.report_accuracy or self.ignore_prefix_size
        # That search would take the projection, which is applied here, for unused.
        needs_logits = needs_logits or getattr(wrapper, "find_unused_parameters", False)
        # torch's DDP has to see the forward pass; fairseq's legacy one does not.
        direct = wrapper is None or isinstance(wrapper, LegacyDistributedDataParallel)
        pretrained = fused.is_supported(bare) and direct and not self._left_padded
        if needs_logits or not model.training or not (pretrained or _has_plain_projection(bare)):
            return super().forward(model, sample, reduce)

        inputs = sample["net_input"]
        batch = inputs["src_tokens"], inputs["prev_output_tokens"], sample["target"]
        if pretrained:
            loss, nll_loss = fused.losses(bare, *batch, epsilon=self.eps)
        else:
            quick = direct and self._has_quick_layers(bare)
            loss, nll_loss = self._losses(model, bare, quick, *batch)

        sentences = len(sample["target"])
        sample_size = sentences if self.sentence_avg else sample["ntokens"]
        logged = {
            "loss": loss.detach(),
            "nll_loss": nll_loss,
            "ntokens": sample["ntokens"],
            "nsentences": sentences,
            "sample_size": sample_size,
        }
        return loss, sample_size, logged

    def _has_quick_layers(self, model: Any) -> bool:
        if isinstance(model, _OURS):
            return True
        return transformer.is_supported(model) and not self._left_padded

    def _losses(
        self, model: Any, bare: Any, quick: bool, source: Tensor, previous: Tensor, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        if quick and not isinstance(bare, _OURS):  # whose own layers are the quick ones
            features = transformer.features(bare, source, previous)
        else:
            lengths = source.ne(self.padding_idx).sum(dim=1)
            features, extra = model(source, lengths, previous, features_only=True)
        if getattr(bare.decoder, "copy_gate", None) is None:
            projection = bare.decoder.output_projection
            return projected_loss(
                features, projection, target, epsilon=self.eps, pad=self.padding_idx
            )
        inputs = features, extra["projection"], target
        copying = {"gate": bare.decoder.copy_gate(features), "attention": extra["attn"][0]}
        return copy_loss(*inputs, **copying, source=source, epsilon=self.eps, pad=self.padding_idx)


def _has_plain_projection(model: Any) -> bool:
    if type(model) is TransformerModel:
        options = ("quant_noise_scalar", "quantization_config_path")
        quantised = any(getattr(model.args, name, None) for name in options)
        return model.decoder.adaptive_softmax is None and not quantised
    return isinstance(model, _OURS)


# fairseq resumes only where this name matches the checkpoint's, and the two are interchangeable.
FusedCrossEntropy.__name__ = LabelSmoothedCrossEntropyCriterion.__name__
