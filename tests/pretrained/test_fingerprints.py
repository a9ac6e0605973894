"""Work on a pretrained folder is found again only while the folder holds the same model."""

import tarfile
from pathlib import Path

import pytest

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.fingerprints import of_files
from fairseq_curriculum.stages.prepare import Data
from fairseq_curriculum.stages.train_defaults import default_flags
from pretrained.tiny import PAIRS, prepare, save_model
from released.later_samples import ARCHIVE


def planned(work, **flags):
    return Data.planned("pairs", Path("cats.tsv"), of_files([Path("cats.tsv")]), flags, work)


@pytest.fixture
def released(tmp_path, monkeypatch):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("released")
def test_weights_settings_and_tokeniser_count_but_a_card_does_not():
    def key():
        return planned(Path("new.work"), **{"pretrained-model": "base"}).key

    keys = [key()]
    Path("base/README.md").write_text("Mine.")
    assert key() == keys[0]
    for name in ("model.safetensors", "config.json", "tokenizer.json"):
        Path("base", name).write_bytes(Path("base", name).read_bytes() + b" ")
        keys.append(key())
    assert len(set(keys)) == 4


@pytest.mark.usefixtures("released")
def test_released_work_is_found_until_the_weights_change():
    flags = {"pretrained-model": "base", "valid-size": 6, "test-size": 6}
    assert planned(Path("t5.work"), **flags).step.done
    Path("base/model.safetensors").write_bytes(b"other weights")
    assert not planned(Path("t5.work"), **flags).step.done


@pytest.mark.slow
def test_a_folder_that_the_user_prepared_is_refused_and_then_counts_as_new(tmp_path):
    base, data = save_model("t5", tmp_path / "base"), tmp_path / "data"
    prepare(tmp_path, PAIRS, "--pretrained-model", base)
    before = Data.given(data).key
    save_model("t5", base, seed=1)
    for given in ({}, {"pretrained-model": str(base)}):
        with pytest.raises(UserError, match="has changed since"):
            default_flags(PreparedFolder.open(data), given)
    prepare(tmp_path, PAIRS, "--pretrained-model", base)
    assert Data.given(data).key != before
