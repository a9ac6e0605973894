import numpy as np
import pytest

from fairseq_curriculum.cli.main import main
from support import built_once
from training.runs import binarise, random_pairs


@pytest.fixture(scope="session")
def pairs():
    return random_pairs(200)


@pytest.fixture(scope="session")
def data(pairs):
    """With a difficulty named `line`, by which pair i has the score (i + 1) / 200."""

    def build(root):
        folder, scores = binarise(root, pairs, "--joined-dictionary"), root / "line.npy"
        np.save(scores, np.arange(len(pairs)))
        assert not main(["annotate", str(folder), "--from-file", str(scores), "--name", "line"])
        return folder

    return built_once("random-pairs", build)
