"""`--time-limit`: as many updates as fit, with the learning rate brought down by the last.

fairseq's `--stop-time-hours` would stop at whatever rate the schedule had reached.
"""

import math
from typing import Any

from fairseq_curriculum.errors import UserError

_VALIDATIONS = 10
_TRAINED_FOR_EACH_PAUSE = 10  # so that validating and saving take at most a tenth of the time
_LONGEST_WARMUP = 0.2  # of the updates
_FIRST_UPDATES = 3  # the very first is slow, and would not tell how many fit


class Deadline:
    """Rewrites `--max-update`, the schedule and the interval of validation as training goes on.

    It reads only the trainer's clock, on which all ranks agree and which a checkpoint keeps.
    """

    def __init__(self, trainer: Any, seconds: float) -> None:
        if not 0 < seconds < math.inf:
            raise UserError(f"--time-limit is {seconds}; give a number of seconds above 0")
        self._trainer, self._seconds, self._cfg = trainer, seconds, trainer.cfg
        self._most = self._cfg.optimization.max_update or math.inf
        self._warmup = getattr(self._cfg.lr_scheduler, "warmup_updates", 0)
        self._times: list[float] = []
        """Of this attempt's first update and its latest."""
        self._timed = 0
        self._validated, self._pause, self._is_pausing = 0.0, 0.0, False

    def fit_schedule(self) -> None:
        """Called before each update's weights change."""
        update, now = self._trainer.get_num_updates() + 1, self._trainer.cumulative_training_time()
        if self._is_pausing:
            self._pause = now - self._times[-1]
        if self._is_pausing or not self._times:
            self._validated = now
        self._times, self._timed = [*self._times[:1], now], self._timed + 1
        left = self._seconds - now - self._pause  # the last validation is yet to come
        if update >= _FIRST_UPDATES or left <= 0:
            is_timed = self._timed >= _FIRST_UPDATES  # or else the earlier attempts must tell
            each = (now - self._times[0]) / (self._timed - 1) if is_timed else now / update
            self._end_at(int(min(self._most, update + max(0, left / max(each, 1e-6)))), update)
        between = max(self._seconds / _VALIDATIONS, _TRAINED_FOR_EACH_PAUSE * self._pause)
        self._is_pausing = now - self._validated >= between and left > between / 2
        self._cfg.checkpoint.save_interval_updates = update if self._is_pausing else 0
        self._cfg.dataset.validate_interval_updates = update if self._is_pausing else 0

    def _end_at(self, last: int, update: int) -> None:
        self._cfg.optimization.max_update, schedule = last, self._trainer.lr_scheduler
        if hasattr(schedule, "total_num_update"):  # polynomial_decay
            schedule.total_num_update = last
            if update <= schedule.cfg.warmup_updates:
                schedule.cfg.warmup_updates = min(self._warmup, int(_LONGEST_WARMUP * last))
            self._trainer.lr_step_update()
