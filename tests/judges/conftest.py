from collections import Counter

import pytest


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from judges.models import bert

    return bert(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def nli(tmp_path_factory):
    from judges.models import NLI, bert

    return bert(tmp_path_factory.mktemp("nli"), NLI)


@pytest.fixture
def encoded(monkeypatch):
    """How often each text or pair has been given to a model."""
    from fairseq_curriculum.judges.judge import Judge

    counts, batches = Counter(), Judge.batches

    def counting(self, inputs):
        counts.update(inputs)
        return batches(self, inputs)

    monkeypatch.setattr(Judge, "batches", counting)
    return counts
