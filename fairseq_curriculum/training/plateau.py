"""Patience and plateau decay that wait for the ramp to end, and survive a restart."""

import logging
from typing import Any

from fairseq_curriculum.curriculum.competence import Competence

logger = logging.getLogger(__name__)


class Plateau:
    """Follows the validation score in place of fairseq's `should_stop_early`."""

    def __init__(self, trainer: Any, competence: Competence | None) -> None:
        self._trainer, self._cfg, self._competence = trainer, trainer.cfg, competence
        self._best: float | None = None
        self._misses = 0
        self._epoch_score: float | None = None

    def should_stop(self, score: float | None, epochs: Any) -> bool:
        """Called after each update, with the validation score if there was a validation."""
        self._epoch_score = None
        if score is None or not self._was_scheduled(epochs):
            return False
        in_ramp = self._competence and self._competence.is_growing(self._trainer.get_num_updates())
        sign = -1 if self._cfg.checkpoint.maximize_best_checkpoint_metric else 1
        if self._best is None or sign * score < sign * self._best:
            self._best, self._misses = float(score), 0
        elif not in_ramp:
            self._misses += 1
        if epochs.end_of_epoch() and not in_ramp:
            self._epoch_score = float(score)
        return self._out_of_patience()

    def take_epoch_score(self) -> float | None:
        """The score that the learning-rate scheduler is to see for the epoch just ended."""
        score, self._epoch_score = self._epoch_score, None
        return score

    def finished(self) -> bool:
        """Whether a resumed run has nothing left to do. fairseq would train on for a while."""
        if 0 < self._cfg.optimization.max_update <= self._trainer.get_num_updates():
            logger.info("the checkpoint has already reached --max-update")
            return True
        return self._out_of_patience()

    def _out_of_patience(self) -> bool:
        if 0 < self._cfg.checkpoint.patience <= self._misses:
            logger.info(f"early stop: no improvement in the last {self._misses} validations")
            return True
        return False

    def _was_scheduled(self, epochs: Any) -> bool:
        """fairseq also validates whenever it stops, which an uninterrupted run would not count."""
        dataset = self._cfg.dataset
        intervals = [dataset.validate_interval_updates]
        if not epochs.end_of_epoch():
            intervals.append(self._cfg.checkpoint.save_interval_updates)
        elif epochs.epoch % dataset.validate_interval == 0:
            return True
        return any(n > 0 and self._trainer.get_num_updates() % n == 0 for n in intervals)

    @property
    def _torch_scheduler(self) -> Any:
        """Inside `reduce_lr_on_plateau`, whose count of bad epochs fairseq does not save."""
        return getattr(self._trainer.lr_scheduler, "lr_scheduler", None)

    def state_dict(self) -> dict[str, Any]:
        return {
            "metric": self._cfg.checkpoint.best_checkpoint_metric,
            "best": self._best,
            "misses": self._misses,
            "epoch_score": self._epoch_score,
            "bad_epochs": getattr(self._torch_scheduler, "num_bad_epochs", 0),
        }

    def load_state_dict(self, state: dict[str, Any], *, epoch: int) -> None:
        checkpoint = self._cfg.checkpoint
        restarted = self._trainer.get_num_updates() == 0
        if restarted or state["metric"] != checkpoint.best_checkpoint_metric:
            return
        if not checkpoint.reset_meters:
            self._best, self._misses = state["best"], state["misses"]
        if not checkpoint.reset_lr_scheduler:
            if hasattr(self._torch_scheduler, "num_bad_epochs"):
                self._torch_scheduler.num_bad_epochs = state["bad_epochs"]
            # A checkpoint is saved before the scheduler sees the score of the epoch that it ends.
            if state["epoch_score"] is not None:
                self._trainer.lr_step(epoch - 1, state["epoch_score"])
