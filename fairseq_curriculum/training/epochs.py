"""The training iterator: ramp epochs first, then fairseq's own, resumable in either."""

from typing import Any

from fairseq.data.iterators import CountingIterator, EpochBatchIterator

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.training.plateau import Plateau
from fairseq_curriculum.training.ramp import Ramp, RampEpoch

STATE_VERSION = 1


class CurriculumEpochs(EpochBatchIterator):
    """Takes its settings from `plain`, which stays unused for `--valid-subset train` to share."""

    def __init__(
        self,
        plain: EpochBatchIterator,
        epoch: int,
        trainer: Any,
        ramp: Ramp | None,
        plateau: Plateau,
    ) -> None:
        super().__init__(
            plain.dataset,
            plain.collate_fn,
            plain.frozen_batches,
            seed=plain.seed,
            num_shards=plain.num_shards,
            shard_id=plain.shard_id,
            num_workers=plain.num_workers,
            epoch=epoch,
            buffer_size=plain.buffer_size,
            grouped_shuffling=plain.grouped_shuffling,
            reuse_dataloader=plain.reuse_dataloader,
        )
        self.plain, self.ramp = plain, ramp
        self._trainer, self._plateau = trainer, plateau
        self._in_ramp_epoch = False

    @property
    def _length(self) -> int:
        # fairseq's own handling of --skip-remainder-batch cuts a resumed epoch short.
        return len(self) - int(self.plain.skip_remainder_batch)

    def _update_freq(self, epoch: int) -> int:
        per_epoch = self._trainer.cfg.optimization.update_freq
        return int(per_epoch[min(epoch, len(per_epoch)) - 1])

    def _get_iterator_for_epoch(
        self, epoch: int, shuffle: bool, fix_batches_to_gpus: bool = False, offset: int = 0
    ) -> CountingIterator:
        updates_done = self._trainer.get_num_updates
        resumes_ramp_epoch = offset > 0 and self._in_ramp_epoch
        if not (self.ramp and (resumes_ramp_epoch or self.ramp.competence(updates_done()) < 1)):
            self._in_ramp_epoch = False
            plain = super()._get_iterator_for_epoch(epoch, shuffle, fix_batches_to_gpus, offset)
            return plain.take(self._length)
        self._in_ramp_epoch = True
        if self._supports_prefetch:  # --dataset-impl cached
            self.dataset.prefetch(range(len(self.dataset)))
        ramp_epoch = RampEpoch(ramp=self.ramp, pairs=self.dataset, epoch=epoch, rank=self.shard_id)
        batches = ramp_epoch.batches(
            range(offset, self._length),
            update_freq=self._update_freq(epoch),
            updates_done=updates_done,
            workers=self.num_workers,
        )
        return CountingIterator(batches, start=offset, total=self._length)

    def state_dict(self) -> dict[str, Any]:
        state: dict[str, Any] = super().state_dict()
        state["curriculum"] = {
            "version": STATE_VERSION,
            "epoch_length": self._length,
            "in_ramp_epoch": self._in_ramp_epoch,
            "plateau": self._plateau.state_dict(),
        }
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        ours = state.get("curriculum")
        position = state.get("iterations_in_epoch", 0)
        if ours is not None:
            if ours["version"] > STATE_VERSION:
                raise UserError(
                    "a newer fairseq-curriculum wrote this checkpoint; upgrade to resume"
                )
            self._in_ramp_epoch = ours["in_ramp_epoch"]
            self._plateau.load_state_dict(ours["plateau"], epoch=state["epoch"])
            # Another batch size or number of ranks changes the epoch's length; keep the fraction.
            position = round(position * self._length / ours["epoch_length"])
        update_freq = self._update_freq(state["epoch"])
        skipped = self._length % update_freq if self.plain.skip_remainder_batch else 0
        position = max(0, min(position, self._length - skipped - 1))
        super().load_state_dict(state | {"iterations_in_epoch": position - position % update_freq})
