from decoding.scripted import answering
from fairseq_curriculum.decoding.corrections import Corrections

ROWS = [("", "u ok", "Are you well?"), ("", "2. b4", "Second: before"), ("formal", "é", "ü")]


def test_only_its_own_source_and_style_read_a_target(tmp_path):
    Corrections.of(ROWS).write(tmp_path)
    stored = Corrections.read(tmp_path)
    assert [stored.get(style, source) for style, source, _ in ROWS] == [row[2] for row in ROWS]
    assert stored.get("", "é") == stored.get("", "u ok?") == ""


def test_a_parents_correction_gives_way_only_to_pairs_that_contradict_it():
    given = [("", "u ok", "Fine?"), ("", "2. b4", "Other"), ROWS[1]]
    left = Corrections.of(ROWS).uncontradicted_by(given)
    assert left == Corrections.of(ROWS[1:])


def test_a_correction_keeps_its_lines_marks_and_yields_to_a_glossary(pieces):
    paraphraser, _ = answering(pieces, lambda shown: [shown])
    paraphraser._vocabulary.corrections = Corrections.of(ROWS)
    lines = ["- u ok  ", " 2. b4", "```", "u ok", "```"]
    expected = ["- Are you well?  ", " Second: before", *lines[2:]]
    assert paraphraser(lines) == [[line] for line in expected]
    assert "thou" in paraphraser("u ok", glossary={"u": "thou"})[0]
