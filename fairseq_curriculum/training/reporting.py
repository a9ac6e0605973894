"""Writes a run's events, which is how `train` and studies follow it."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairseq_curriculum.formats.events import TRAINING, VERSION, History, append_event, read_events

_SECONDS_BETWEEN_PROGRESS = 1.0


def _report(cfg: Any, event: str, **facts: object) -> None:
    folder, first = cfg.checkpoint.save_dir, cfg.distributed_training.distributed_rank == 0
    ours = getattr(cfg.task, "_name", None) == "curriculum_translation"
    if ours and first and not cfg.checkpoint.no_save and "://" not in folder:
        append_event(Path(folder), {"event": event, **facts})


@contextmanager
def reporting(cfg: Any) -> Iterator[None]:
    """Around the whole of fairseq-train: our warnings, and how it ends."""

    class Warnings(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _report(cfg, "warning", message=record.getMessage())

    logger, handler = logging.getLogger("fairseq_curriculum"), Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    except Exception as error:
        # fairseq then looks for the layer that overflowed, and that search can fail in turn.
        if any(isinstance(e, FloatingPointError) for e in (error, error.__context__)):
            _report(cfg, "diverged")
        raise
    finally:
        logger.removeHandler(handler)
    _report(cfg, "ended")


class Reporter:
    """The task's side. It is made once any checkpoint has been loaded."""

    def __init__(self, trainer: Any, *, epoch_batches: int, precision: str) -> None:
        self._trainer, self._reported = trainer, 0.0
        cfg, update = trainer.cfg, trainer.get_num_updates()
        earlier = History.of(read_events(Path(cfg.checkpoint.save_dir))).validations
        self._tokens = max((e["tokens"] for u, e in earlier.items() if u <= update), default=0)
        self._counted, self._validated = update, -1
        length = -(-epoch_batches // cfg.optimization.update_freq[0])
        facts = {"update": update, "epoch_updates": length, "precision": precision}
        _report(cfg, "started", version=VERSION, training=TRAINING, **facts)

    @property
    def _seconds(self) -> float:
        return round(float(self._trainer.cumulative_training_time()), 1)

    def count(self, tokens: int) -> None:
        """Called for validation's batches too, which leave the number of updates as it was."""
        if (update := self._trainer.get_num_updates()) == self._counted:
            return
        self._counted, self._tokens = update, self._tokens + tokens
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_PROGRESS:
            self._reported = time.monotonic()
            _report(self._trainer.cfg, "progress", update=update, seconds=self._seconds)

    def validated(self, stats: Mapping[str, Any]) -> None:
        """Of several subsets, the first is the one by which fairseq chooses a checkpoint."""
        if stats["num_updates"] == self._validated:
            return
        self._validated = stats["num_updates"]
        scores = {name: float(stats[name]) for name in ("loss", "bleu") if name in stats}
        facts = {"update": stats["num_updates"], "tokens": self._tokens, **scores}
        _report(self._trainer.cfg, "validated", **facts, seconds=self._seconds)
