"""`decode`, and `paraphrase --prepared`."""

import pytest

from decoding.trained import command
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.options import DecodeOptions
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.stages.decode import Sentences, decode
from fairseq_curriculum.storage.lines import read_lines

GREEDY = DecodeOptions.of({"device": "cpu", "beam": 1})


def test_a_split_is_answered_as_its_sources_would_be(trained, model, paraphraser):
    data = PreparedFolder.open(trained.prepared)
    expected = [texts[0] for texts in paraphraser(read_lines(data.source("test")), beam=1)]
    assert decode(model, data, "test", GREEDY) == expected
    some = Sentences.of(data, ["test"]).shuffled()[:5]
    assert some.decode(paraphraser, GREEDY) == [expected[row] for row in some.rows] != expected[:5]
    flags = ("--prepared", data.path, "--device", "cpu", "--beam", 1)
    assert command("paraphrase", model, *flags)[1].splitlines() == expected


def test_each_source_is_asked_for_in_its_own_style(tagged, model, monkeypatch, caplog):
    from fairseq_curriculum.decoding.engines.fairseq_engine import FairseqEngine

    data, asked = PreparedFolder.open(tagged.parent / "prepared"), set()

    def search(self, queries, settings):
        asked.update(" ".join(query.tokens) for query in queries)
        return [[] for _ in queries]

    monkeypatch.setattr(FairseqEngine, "search", search)
    options = DecodeOptions(engine="fairseq", verbatim=False, split_sentences="never")
    sources, styles = read_lines(data.source("valid")), read_lines(data.style("valid"))
    assert decode(tagged, data, "valid", options) == sources  # passed through, without a tag
    lines = (f"<2{style}> {source}" for style, source in zip(styles, sources, strict=True))
    assert asked == set(map(data.pipeline.encode, lines)) and "warning: line" not in caplog.text
    with pytest.raises(UserError, match="asks for the style formal"):
        decode(model, data, "valid", options)


@pytest.mark.parametrize(
    "flags, message",
    [("--split test", "add --prepared"), ("--prepared data -n 2", "one plain line a source")],
)
def test_flags_that_do_not_go_together_are_refused(capsys, flags, message):
    assert command("paraphrase", "model", *flags.split())[0] == 1
    assert message in capsys.readouterr().err
