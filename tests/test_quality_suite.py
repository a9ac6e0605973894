"""The public suite scores each corpus as its published figures were scored."""

import pytest

from benchmarks.harness import real_data
from benchmarks.quality import SUITE
from fairseq_curriculum.storage.lines import read_lines

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not real_data(""), reason="needs real data")]


@pytest.mark.parametrize(
    ("name", "outputs", "published"),
    [("bible", "test.moses.gz", 31.28), ("shakespeare", None, 21.13), ("stif", None, 32.51)],
)
def test_moses_and_copying_get_their_known_scores(name, outputs, published):
    pairs = SUITE[name].read(real_data(name), "test")
    lines = read_lines(real_data(name) / outputs) if outputs else [source for source, _ in pairs]
    assert SUITE[name].bleu(lines, pairs) == pytest.approx(published, abs=0.005)
