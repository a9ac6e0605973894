from types import SimpleNamespace

import pytest
import torch
from fairseq.trainer import Trainer
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from fairseq_curriculum.training import bookkeeping


@pytest.fixture
def trainer(monkeypatch):
    monkeypatch.setattr(DictConfig, "__getattr__", DictConfig.__getattr__)  # to be put back
    cfg = {"common": {"seed": 7}, "same": "${common.seed}", "group": "${common}", "unset": "???"}
    trainer = SimpleNamespace(
        cfg=OmegaConf.create(cfg), device=torch.device("cpu"), get_num_updates=lambda: 3
    )
    bookkeeping.trim(trainer)
    return trainer


def test_settings_still_follow_changes_and_references(trainer):
    cfg = trainer.cfg
    assert cfg.common.seed == 7
    cfg.common.seed = 8
    assert cfg.common.seed == cfg.same == cfg.group.seed == 8
    with pytest.raises(MissingMandatoryValue):
        _ = cfg.unset


def test_an_update_draws_the_numbers_that_fairseqs_would(trainer):
    Trainer._set_seed(trainer)
    expected = torch.rand(4)
    trainer._set_seed()
    assert torch.equal(torch.rand(4), expected)
