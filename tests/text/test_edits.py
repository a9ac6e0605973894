"""The edits between two long texts."""

import random

from fairseq_curriculum.text.edits import edits


def test_each_edit_of_a_long_text_is_found_by_itself():
    words = [f"w{i}" for i in range(1500)]
    dropped = random.Random(1).sample(words[1::2], 100)
    found = edits(" ".join(words), " ".join(word for word in words if word not in dropped))
    changed = [(edit.before.strip(), edit.after) for edit in found if edit.changed]
    assert sorted(changed) == [(word, "") for word in sorted(dropped)]


def test_a_text_that_repeats_itself_is_put_together_again():
    source, output = ("gak bisa . " * 1500).strip(), ("tidak bisa . " * 1400).strip()
    found = edits(source, output)  # which would take difflib minutes in one piece
    assert "".join(edit.before for edit in found) == source
    assert "".join(edit.after for edit in found) == output
