"""The `curriculum_translation` task."""

import logging
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

import numpy as np
import torch
from fairseq import metrics, utils
from fairseq.data.iterators import EpochBatchIterator
from fairseq.dataclass import ChoiceEnum
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from numpy.typing import NDArray

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.curriculum import sidecars
from fairseq_curriculum.curriculum.competence import Competence, steps_for_share
from fairseq_curriculum.curriculum.difficulty import DEFAULT_METRICS, NONE, RANDOM, own_difficulties
from fairseq_curriculum.curriculum.ranking import ORDERS, TIES, Ranking
from fairseq_curriculum.curriculum.sampler import BatchLimits, PoolSampler
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.models.family import arch_of, family_of, settings_of
from fairseq_curriculum.models.settings import require_joint_dictionary, setting
from fairseq_curriculum.text.pipeline import TextPipeline
from fairseq_curriculum.training import allocator, precision
from fairseq_curriculum.training.deadline import Deadline
from fairseq_curriculum.training.dev_bleu import bleu_so_far, joining_pieces
from fairseq_curriculum.training.epochs import CurriculumEpochs
from fairseq_curriculum.training.plateau import Plateau
from fairseq_curriculum.training.quick_dictionary import QuickDictionary
from fairseq_curriculum.training.ramp import Ramp
from fairseq_curriculum.training.reporting import Reporter
from fairseq_curriculum.training.swapping import WordSwapper

logger = logging.getLogger(__name__)

Order: Any = ChoiceEnum(ORDERS)
Ties: Any = ChoiceEnum(TIES)
Precision: Any = ChoiceEnum(precision.CHOICES)


# ruff: noqa: UP045
@dataclass
class CurriculumTranslationConfig(TranslationConfig):
    difficulty: str = setting(
        DEFAULT_METRICS[0],
        "edit-distance, length, rarity, any annotated or registered name, random (the control) or "
        "none (plain training)",
    )
    competence_steps: Optional[int] = setting(None, "T, the update at which competence reaches 1")
    competence_share: Optional[float] = setting(
        None, "T as a share of --max-update, in place of the above"
    )
    competence_init: float = setting(Competence.init, "c0, the competence at update 0")
    competence_power: float = setting(
        Competence.power, "the root in the competence schedule: 2 is the paper's, 1 is linear"
    )
    competence_max: float = setting(
        Competence.most, "competence stops here, so the hardest pairs are never trained on"
    )
    pacing: str = setting(
        Competence.pacing, "how competence grows: root, geometric, steps, or a registered name"
    )
    difficulty_order: Order = setting(ORDERS[0], "which pairs enter the pool first")
    difficulty_ties: Ties = setting(
        TIES[0], "admit equally difficult pairs one by one (rank) or together (cdf)"
    )
    swap_words: float = setting(
        0.0, "the share of a pair's rarer words that are swapped for random ones, on both sides"
    )
    time_limit: Optional[float] = setting(
        None, "seconds of training, over all attempts; the rate's decay is fitted to them"
    )
    mixed_precision: Precision = setting(
        precision.CHOICES[0], "bfloat16 products over float32 weights; auto: where that is quicker"
    )


@register_task("curriculum_translation", dataclass=CurriculumTranslationConfig)
class CurriculumTranslationTask(TranslationTask):
    """Translation whose training batches come from a growing pool of the easiest pairs.

    The compat package calls `after_preprocess` and `wrap_train_iterator`, and consults `plateau`.
    """

    plateau: Plateau | None = None
    _reporter: Reporter | None = None
    _deadline: Deadline | None = None
    _swapper: WordSwapper | None = None
    _epochs: CurriculumEpochs | None = None
    _pipeline: TextPipeline | None = None
    _bfloat16_on: str | None = None

    @classmethod
    def load_dictionary(cls, filename: str) -> QuickDictionary:
        dictionary: QuickDictionary = QuickDictionary.load(filename)
        return dictionary

    @classmethod
    def build_dictionary(cls, *args: Any, **kwargs: Any) -> QuickDictionary:
        dictionary = QuickDictionary()
        dictionary.__dict__ = super().build_dictionary(*args, **kwargs).__dict__
        return dictionary

    @classmethod
    def after_preprocess(cls, args: Namespace) -> None:
        if not args.trainpref or args.dict_only:
            return
        if args.only_source or not args.source_lang or args.dataset_impl == "raw":
            logger.warning("no difficulty sidecars: they need both sides of the pairs, binarised")
            return
        pairs = BinarisedPairs(Path(args.destdir), args.source_lang, args.target_lang)
        sidecars.annotate(pairs, [*DEFAULT_METRICS, *own_difficulties()])

    def build_model(self, cfg: Any, from_checkpoint: bool = False) -> Any:
        if family := family_of(arch_of(settings_of(cfg))):
            family.bind_to_data(cfg, self._folder(1))
        model = super().build_model(cfg, from_checkpoint)
        if self.cfg.eval_bleu and (folder := PreparedFolder.around(self._folder(1))):
            self._pipeline = folder.pipeline
        return model

    def build_generator(
        self, models: Any, args: Any, seq_gen_cls: Any = None, *others: Any, **kwargs: Any
    ) -> Any:
        if not (seq_gen_cls or getattr(args, "print_alignment", False)):
            seq_gen_cls = getattr(models[0], "generator", None)
        return super().build_generator(models, args, seq_gen_cls, *others, **kwargs)

    def _inference_with_bleu(self, *args: Any) -> Any:
        with joining_pieces(self, self._pipeline):
            return super()._inference_with_bleu(*args)

    def reduce_metrics(self, logging_outputs: Any, criterion: Any) -> None:
        super().reduce_metrics(logging_outputs, criterion)
        words = [log["_bleu_sys_len"] for log in logging_outputs if "_bleu_sys_len" in log]
        if words and not any(words):  # fairseq then logs no BLEU, and cannot choose a checkpoint
            metrics.log_derived("bleu", bleu_so_far)
        if self._reporter:
            self._reporter.count(int(sum(log.get("ntokens", 0) for log in logging_outputs)))

    def post_validate(self, model: Any, stats: Any, meters: Any) -> None:
        if self._reporter:
            self._reporter.validated(stats)

    def _folder(self, epoch: int) -> Path:
        folders = utils.split_paths(self.cfg.data)
        return Path(folders[(epoch - 1) % len(folders)])

    def wrap_train_iterator(
        self, trainer: Any, plain: EpochBatchIterator, epoch: int
    ) -> CurriculumEpochs:
        if self._epochs is not None and self._epochs.plain is plain:
            return self._epochs
        competence = self._competence(trainer.cfg.optimization.max_update)
        if self.plateau is None:
            self.plateau = Plateau(trainer, competence)
            self._choose_precision(trainer)
            chosen = "bf16" if self._bfloat16_on else "off"
            self._reporter = Reporter(trainer, epoch_batches=len(plain), precision=chosen)
            self._swapper = self._build_swapper(plain.dataset)
            if self.cfg.time_limit is not None:
                self._deadline = Deadline(trainer, self.cfg.time_limit)
            if trainer.cfg.dataset.curriculum:
                logger.warning(
                    "--curriculum is fairseq's own flag and only stops shuffling; the curriculum "
                    "is set with --difficulty and --competence-steps"
                )
            if competence:
                _warn_of_a_partial_ramp(competence, trainer)
        ramp = self._build_ramp(competence, trainer.cfg, plain, epoch) if competence else None
        self._epochs = CurriculumEpochs(plain, epoch, trainer, ramp, self.plateau)
        return self._epochs

    def _build_swapper(self, pairs: Any) -> WordSwapper | None:
        if not 0 <= (rate := self.cfg.swap_words) <= 1:
            raise UserError(f"--swap-words is {rate}; give a share from 0 to 1")
        if not rate:
            return None
        require_joint_dictionary(self, "--swap-words")
        return WordSwapper(pairs, rate)

    def _choose_precision(self, trainer: Any) -> None:
        asked = str(self.cfg.mixed_precision)
        chosen, reason = precision.choose(
            asked, trainer.cfg.common, trainer.get_model(), trainer.device
        )
        self._bfloat16_on = trainer.device.type if chosen else None
        if self._bfloat16_on == "cpu":
            allocator.keep_few_kernels()
        if asked != "off":
            logger.info(f"mixed precision: {'bf16' if chosen else 'off'} ({reason})")

    def train_step(self, sample: Any, model: Any, criterion: Any, *args: Any, **kwargs: Any) -> Any:
        """Validation stays in float32, and sees the pairs as they are."""
        if self._swapper:
            sample = self._swapper(sample)
        if self._bfloat16_on:  # around the criterion, since fairseq switches a GPU's autocast off
            criterion = torch.autocast(self._bfloat16_on, torch.bfloat16)(criterion.__call__)
        return super().train_step(sample, model, criterion, *args, **kwargs)

    def optimizer_step(self, optimizer: Any, model: Any, update_num: int) -> None:
        if self._deadline:
            self._deadline.fit_schedule()
        super().optimizer_step(optimizer, model, update_num)
        if self._epochs is not None and (ramp := self._epochs.ramp):
            competence = ramp.competence(update_num)
            metrics.log_scalar("competence", competence, weight=0, priority=310, round=4)
            metrics.log_scalar("pool_size", ramp.pool_size(update_num), weight=0, priority=311)

    def _competence(self, max_update: int) -> Competence | None:
        cfg = self.cfg
        if cfg.difficulty == NONE:
            return None
        steps = cfg.competence_steps
        if cfg.competence_share is not None:
            if steps is not None:
                raise UserError("--competence-share replaces --competence-steps; give one of them")
            steps = steps_for_share(cfg.competence_share, max_update)
        if steps is None:
            raise UserError(
                f"--difficulty {cfg.difficulty} needs --competence-steps T, the update at which "
                "all pairs are admitted; for plain training pass --difficulty none"
            )
        return Competence(
            steps=steps,
            init=cfg.competence_init,
            power=cfg.competence_power,
            pacing=cfg.pacing,
            most=cfg.competence_max,
        )

    def _difficulties(self, count: int, epoch: int, seed: int) -> NDArray[Any]:
        if self.cfg.difficulty == RANDOM:
            return np.random.default_rng([seed, count]).permutation(count)
        folder, split = self._folder(epoch), self.cfg.train_subset
        pairs = BinarisedPairs(folder, self.cfg.source_lang, self.cfg.target_lang, split)
        values = sidecars.values_of(pairs, self.cfg.difficulty)
        if len(values) != count:
            raise UserError(
                f"fairseq joined {split} with {split}1 in {folder}, but a curriculum ranks one "
                "split; binarise the training pairs from one pair of files"
            )
        return values

    def _build_ramp(
        self, competence: Competence, cfg: Any, plain: EpochBatchIterator, epoch: int
    ) -> Ramp:
        dataset, seed = plain.dataset, cfg.common.seed
        if not plain.frozen_batches:
            raise UserError("no training pair fits; raise --max-tokens or the position limits")
        ids = np.sort(np.concatenate(plain.frozen_batches))  # those that pass the length filter
        ranking = Ranking(
            self._difficulties(len(dataset), epoch, seed)[ids],
            order=str(self.cfg.difficulty_order),
            ties=str(self.cfg.difficulty_ties),
            seed=seed,
        )
        sampler = PoolSampler(
            ids[ranking.order],
            dataset.src_sizes,
            dataset.tgt_sizes,
            BatchLimits(
                max_tokens=cfg.dataset.max_tokens,
                max_sentences=cfg.dataset.batch_size,
                multiple=cfg.dataset.required_batch_size_multiple,
            ),
            baseline_tokens=dataset.tgt_sizes[ids].sum() / len(plain.frozen_batches),
        )
        ramp = Ramp(competence, ranking, sampler, seed)
        logger.info(
            f"curriculum by {self.cfg.difficulty}, {self.cfg.difficulty_order}: the pool grows "
            f"from {ramp.pool_size(0):,} to {ramp.pool_size(competence.steps):,} pairs over "
            f"{competence.steps:,} updates"
        )
        return ramp


def _warn_of_a_partial_ramp(competence: Competence, trainer: Any) -> None:
    done, most = trainer.get_num_updates(), trainer.cfg.optimization.max_update
    if 0 < most < competence.steps:
        logger.warning(
            f"--max-update {most} comes before --competence-steps {competence.steps}: training "
            f"ends at competence {competence(most):.2f}, and the other pairs are never seen"
        )
    if done >= competence.steps:
        logger.warning(
            f"the checkpoint is at update {done}, so the ramp is over; to start a curriculum from "
            "its weights, use --finetune-from-model"
        )
