"""Faults of fairseq-train that need a GPU or a second run, shown with stand-ins."""

from functools import partial
from types import SimpleNamespace

import pytest
import torch
from fairseq import options
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.distributed.utils import call_main
from fairseq.optim import AMPOptimizer
from fairseq_cli import train

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.lock import locked
from fairseq_curriculum.training.flag_checks import check_flags
from fairseq_curriculum_compat.faults import shared_save_dir
from training.in_process import quick_configuration

pytestmark = pytest.mark.slow


def parse(flags, world_size=None):
    parser = options.get_training_parser()
    if world_size:  # fairseq counted the GPUs when it was imported
        parser.set_defaults(distributed_world_size=world_size)
    words = f"data -s a -t b --arch transformer_small --max-tokens 9 {flags}".split()
    return options.parse_args_and_arch(parser, words)


def configuration(flags, world_size=None):
    with quick_configuration():
        return convert_namespace_to_omegaconf(parse(flags, world_size))


def test_the_configuration_that_tests_build_quickly_is_fairseqs():
    flags = "--criterion fused_cross_entropy --update-freq 3,2 --lr 0.1"
    # omegaconf cannot compare trees that hold a Namespace.
    assert repr(configuration(flags)) == repr(convert_namespace_to_omegaconf(parse(flags)))


@pytest.mark.parametrize("name", ["adam", "fused_adam"])
def test_amp_divides_by_the_loss_scale_once_and_skips_an_overflow(monkeypatch, name):
    monkeypatch.setattr(torch.cuda.amp, "GradScaler", partial(torch.amp.GradScaler, "cpu"))
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = AMPOptimizer.build_optimizer(configuration(f"--amp --optimizer {name}"), [weight])
    for gradient in (3.0, torch.inf):
        optimizer.zero_grad()
        optimizer.backward((gradient * weight).sum())
        assert optimizer.clip_grad_norm(0) == gradient
        optimizer.step()
        # Adam's first moment after one step is (1 - 0.9) times the gradient.
        assert optimizer.optimizer.state[weight]["exp_avg"].item() == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("flags", "ranks"), [("--cpu", 1), ("", 2), ("--cpu --distributed-world-size=2", 2)]
)
def test_cpu_means_one_rank_on_a_machine_with_two_gpus(monkeypatch, flags, ranks):
    started = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.multiprocessing, "spawn", lambda **how: started.append(how["nprocs"]))
    call_main(configuration(flags, world_size=2), lambda cfg: started.append(1))
    assert started == [ranks]


def test_a_second_run_on_one_save_dir_is_refused(tmp_path, monkeypatch):
    cfg = configuration(f"--save-dir {tmp_path}/new")
    monkeypatch.setattr(shared_save_dir, "_WAIT_SECONDS", 0)
    # The second starts once the first has got as far as its task.
    monkeypatch.setattr(train, "tasks", SimpleNamespace(setup_task=lambda _: train.main(cfg)))
    with pytest.raises(SystemExit, match=r"another fairseq-train is running in .*new"):
        train.main(cfg)
    with locked(tmp_path / "new", "test"):  # and the first has let go
        pass


@pytest.mark.parametrize(
    ("metric", "message"), [("bleu", "needs --eval-bleu"), ("accuracy", "reports no accuracy")]
)
def test_a_metric_that_validation_lacks_is_refused_before_training(metric, message):
    with pytest.raises(SystemExit, match=message):
        train.main(configuration(f"--best-checkpoint-metric {metric}"))


def test_keeping_the_checkpoint_of_the_lowest_bleu_is_refused():
    with pytest.raises(UserError, match="the lowest BLEU"):
        check_flags(configuration("--eval-bleu --best-checkpoint-metric bleu"))
