"""What the fairseq engine does on a GPU, shown with stand-ins."""

import pytest
import torch

from decoding.trained import HELD_OUT
from fairseq_curriculum.decoding.engines import fairseq_engine
from fairseq_curriculum.decoding.engines.engine import Query, Search
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import EngineOptions
from fairseq_curriculum.errors import UserError

QUERIES = [Query([word]) for word in " ".join(HELD_OUT).split()[:11]]
SEARCH = Search(beam=2, max_length=3)


@pytest.fixture
def engine(model):
    return fairseq_engine.FairseqEngine(ModelFolder.open(model), EngineOptions(device="cpu"))


def with_room_for(engine, sentences):
    """Returns the sizes of the batches that it tries. It answers each query with itself."""
    sizes = []

    def generate(queries, search):
        sizes.append(len(queries))
        if len(queries) > sentences:
            raise torch.OutOfMemoryError
        return queries

    engine._generate = generate
    return sizes


def test_a_batch_is_halved_until_it_fits_and_stays_so(engine):
    sizes = with_room_for(engine, 3)
    assert engine.search(QUERIES, SEARCH) == QUERIES
    assert sizes == [11, 5, 2, 2, 2, 2, 2, 1]
    with_room_for(engine, 0)
    with pytest.raises(UserError, match="too little free memory for one sentence"):
        engine.search(QUERIES, SEARCH)


def test_a_large_vocabulary_makes_small_batches(engine):
    sizes, engine._target = with_room_for(engine, 99), range(2**23)
    engine.search(QUERIES, SEARCH)
    assert sizes == [4, 4, 3]


def test_a_forked_process_leaves_its_parents_gpu_for_the_cpu_or_says_to_spawn(engine, monkeypatch):
    expected = engine.search(QUERIES, SEARCH)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_is_in_bad_fork", lambda: True)
    engine.device, engine._options = torch.device("cuda"), EngineOptions(device="cuda")
    with pytest.raises(UserError, match="spawn"):
        engine.search(QUERIES, SEARCH)
    engine._options = EngineOptions(device="auto")
    assert engine.search(QUERIES, SEARCH) == expected
