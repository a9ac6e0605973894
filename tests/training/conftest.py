import numpy as np
import pytest

from fairseq_curriculum.cli.main import main
from training.runs import binarise, random_pairs


@pytest.fixture(scope="session")
def pairs():
    return random_pairs(200)


@pytest.fixture(scope="session")
def data(pairs, tmp_path_factory):
    """With a difficulty named `line`, by which pair i has the score (i + 1) / 200."""
    folder = binarise(tmp_path_factory.mktemp("data"), pairs, "--joined-dictionary")
    np.save(folder / "line.npy", np.arange(len(pairs)))
    assert not main(
        ["annotate", str(folder), "--from-file", f"{folder}/line.npy", "--name", "line"]
    )
    return folder
