"""What fairseq's trainer does at each update, done more quickly."""

from types import SimpleNamespace

import pytest
import torch
from fairseq.trainer import Trainer
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue


@pytest.fixture
def cfg():
    return OmegaConf.create(
        {"common": {"seed": 7}, "same": "${common.seed}", "group": "${common}", "unset": "???"}
    )


def test_settings_still_follow_changes_and_references(cfg):
    cfg.common.seed = 8
    assert cfg.common.seed == cfg.same == cfg.group.seed == 8
    with pytest.raises(MissingMandatoryValue):
        _ = cfg.unset


def test_a_number_is_read_with_no_search_for_references(cfg, monkeypatch):
    monkeypatch.setattr(DictConfig, "_get_impl", None)
    assert cfg.common.seed == 7


def test_an_update_draws_fairseqs_numbers_and_leaves_other_devices_alone(cfg, monkeypatch):
    trainer = SimpleNamespace(cfg=cfg, device=torch.device("cpu"), get_num_updates=lambda: 3)
    Trainer._set_seed.__wrapped__(trainer)
    expected = torch.rand(4)
    monkeypatch.setattr(torch, "manual_seed", None)
    Trainer._set_seed(trainer)
    assert torch.equal(torch.rand(4), expected)
