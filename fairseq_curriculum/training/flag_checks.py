"""Flags of fairseq-train that would cost a run without a word."""

from pathlib import Path
from typing import Any

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.family import arch_of, family_of, settings_of
from fairseq_curriculum.options import flag

_KNOWN_CRITERIA = ("cross_entropy", "label_smoothed_cross_entropy", "fused_cross_entropy")


def check_flags(cfg: Any) -> None:
    """`cfg` is fairseq's whole configuration."""
    if hasattr(cfg.task, "eval_bleu") and not cfg.dataset.disable_validation:
        _check_best_metric(cfg)


def check_checkpoint(path: Path, state: Any, cfg: Any, *, reset_optimizer: bool) -> None:
    """`state` is what the checkpoint holds, and `cfg` the model's settings in the command."""
    stored, given = settings_of(getattr(state.get("cfg"), "model", None)), settings_of(cfg)
    if (family := family_of(arch_of(given))) and family is family_of(arch_of(stored)):
        family.check_start(path, stored, given)
    if reset_optimizer or "last_optimizer_state" not in state:
        return
    for name in ("freeze_embeddings", "freeze_word_vectors"):
        if (was := bool(stored.get(name))) != bool(given.get(name)):
            raise UserError(
                f"{path} was trained {'with' if was else 'without'} {flag(name)}, and its "
                "optimiser's state fits no other choice; resume in the same way, or add "
                "--reset-optimizer"
            )


def _check_best_metric(cfg: Any) -> None:
    """fairseq finds out at the first validation, before it has saved anything."""
    metric = cfg.checkpoint.best_checkpoint_metric
    if metric == "bleu" and not cfg.task.eval_bleu:
        raise UserError("--best-checkpoint-metric bleu needs --eval-bleu, which computes it")
    if metric == "bleu" and not cfg.checkpoint.maximize_best_checkpoint_metric:
        raise UserError(
            "checkpoint_best.pt would be the one with the lowest BLEU; add "
            "--maximize-best-checkpoint-metric"
        )
    known = ["loss", "ppl", "bleu", "wps", "wpb", "bsz", "num_updates"]
    if cfg.criterion._name != "cross_entropy" or cfg.optimization.sentence_avg:
        known.append("nll_loss")
    if getattr(cfg.criterion, "report_accuracy", False):
        known += ["accuracy", "n_correct", "total"]
    ordinary = cfg.task._name in ("translation", "curriculum_translation")
    if ordinary and cfg.criterion._name in _KNOWN_CRITERIA and metric not in known:
        raise UserError(
            f"validation with these flags reports no {metric}; give --best-checkpoint-metric one "
            f"of {', '.join(known)}"
        )
