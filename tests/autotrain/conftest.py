import logging

import pytest

from steps import steps_in_process


@pytest.fixture
def trainings(tmp_path, monkeypatch, caplog):
    """Lists the command of each step that is started."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "fairseq_curriculum")
    return steps_in_process(monkeypatch)
