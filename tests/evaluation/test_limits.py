import tracemalloc

import pytest

from evaluation.helpers import command, write


@pytest.mark.parametrize("huge", ["out", "src", "ref"])
def test_a_huge_line_is_refused_without_being_held_in_memory(tmp_path, monkeypatch, capsys, huge):
    monkeypatch.chdir(tmp_path)
    for name in ("out", "src", "ref"):
        write(tmp_path / name, ["A short line."])
    arguments = ("out", "--source", "src", "--reference", "ref", "--metrics", "bleu")
    assert command(capsys, *arguments)[0] == 0
    write(tmp_path / huge, ["word " * 6_000_000])
    tracemalloc.start()
    try:
        status, _, error = command(capsys, *arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert status == 1
    assert f"{huge}, line 1 is past the limit of 1,000,000" in error
    assert peak < 15_000_000
