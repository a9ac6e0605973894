"""The demo's corpus and guard. `.ci/demo.sh` runs the demo itself."""

import numpy as np

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.curriculum.difficulty import edit_distance
from fairseq_curriculum.demo.corpus import synthetic_pairs


def test_the_corpus_is_reproducible_and_spreads_over_edit_distances():
    pairs = synthetic_pairs(500)
    assert pairs == synthetic_pairs(500)
    distances = [edit_distance(source.split(), target.split()) for source, target in pairs]
    easy, hard = np.quantile(distances, [0.05, 0.95])
    assert easy <= 1
    assert hard >= 12


def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "pairs.tsv").write_text("mine")
    assert main(["demo", str(tmp_path)]) == 1
    assert "holds other files" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
