import io
import json
import os
import pty
import select
import subprocess
import sys
import termios

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decoding.trained import ENGINES, HELD_OUT, command, needs_ctranslate2
from fairseq_curriculum.decoding.console import read_chunks
from support import run

LINES = [HELD_OUT[0], "", HELD_OUT[1]]


def test_text_has_a_line_for_each_line_and_tabs_between_paraphrases(model, paraphraser):
    status, out = command("paraphrase", model, "-n", 2, stdin="\n".join(LINES))
    assert status == 0
    assert [line.split("\t") for line in out.split("\n")[:-1]] == paraphraser(LINES, n=2)


@pytest.mark.parametrize("end, last", [("\r\n", "\r\n"), ("\r", "\r"), ("\r", "")])
def test_a_windows_or_old_mac_file_gives_the_same_output(model, end, last):
    saved = "\ufeff" + end.join(LINES) + last
    arguments = ("paraphrase", model, "--format", "jsonl")
    assert command(*arguments, stdin=saved) == command(*arguments, stdin="\n".join(LINES))


@pytest.mark.parametrize(
    "saved, lines",
    [("a\rb\nc\rd", ["a\rb", "c\rd"]), ("a\r\r", ["a", ""]), ("\r", [""]), ("\ufeff", [])],
)
def test_a_cr_ends_lines_only_where_there_is_no_lf(saved, lines):
    assert [line for chunk in read_chunks(io.BytesIO(saved.encode())) for line in chunk] == lines


def test_jsonl_has_sources_scores_and_flags(model, paraphraser):
    lines = [*LINES, "?\u2028\t!"]
    out = command("paraphrase", model, "--format", "jsonl", stdin="\n".join(lines))[1]
    first, blank, _, marks = map(json.loads, out.splitlines())
    assert first["source"] == LINES[0] and list(first["paraphrases"][0]) == [
        "text",
        "score",
        "flags",
    ]
    assert first["paraphrases"][0]["text"] == paraphraser(lines)[0][0]
    assert blank == {"source": "", "paraphrases": []}
    assert marks["paraphrases"] == [{"text": lines[3], "score": None, "flags": ["no-words"]}]
    assert command("paraphrase", model, stdin=lines[3])[1] == "?  !\n"


@pytest.mark.parametrize("saved", [b"hi\ncaf\xe9\n", b"\xef\xbb\xbfhi\n\xe9\n", b"hi\r\xe9\r"])
def test_another_encoding_is_refused_with_its_line(model, capsys, saved):
    assert command("paraphrase", model, stdin=saved)[0] == 1
    assert "line 2 of the input is not UTF-8" in capsys.readouterr().err


def test_a_checkpoint_in_place_of_a_folder_is_explained(trained, capsys):
    assert command("paraphrase", trained.checkpoint)[0] == 1
    assert "fairseq-curriculum export" in capsys.readouterr().err


@given(st.lists(st.text("aé \u2028", max_size=5), max_size=6), st.integers(1, 9))
def test_lines_survive_however_the_bytes_arrive(lines, size):
    class Dripping(io.BytesIO):
        def read1(self, _):
            return self.read(size)

    chunks = read_chunks(Dripping("".join(f"{line}\n" for line in lines).encode()))
    assert [line for chunk in chunks for line in chunk] == lines


@pytest.mark.parametrize("channel", [pty.openpty, os.pipe])
def test_a_terminal_or_a_pipe_is_answered_line_by_line(model, paraphraser, channel):
    ours, theirs = channel() if channel is pty.openpty else reversed(channel())
    argv = [sys.executable, "-m", "fairseq_curriculum", "paraphrase", model]
    with subprocess.Popen(argv, stdin=theirs, stdout=subprocess.PIPE, text=True) as process:
        try:
            for line in HELD_OUT[:2]:
                os.write(ours, f"{line}\n".encode())
                assert select.select([process.stdout], [], [], 600)[0]
                assert process.stdout.readline() == f"{paraphraser(line)[0]}\n"
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def test_a_file_gets_a_progress_bar_at_a_terminal(model, tmp_path):
    (tmp_path / "in").write_text("\n".join(LINES))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    argv = [sys.executable, "-m", "fairseq_curriculum", "paraphrase", model]
    with (tmp_path / "in").open() as stdin:
        out = subprocess.run(argv, stdin=stdin, stdout=subprocess.PIPE, stderr=theirs, check=True)
    assert b"3/3" in os.read(ours, 10_000) and out.stdout.count(b"\n") == 3
    os.close(ours)
    os.close(theirs)


@needs_ctranslate2
def test_ctranslate2_paraphrases_without_torch(model, paraphraser):
    script = (
        "import sys; from fairseq_curriculum import Paraphraser; "
        "print(Paraphraser.load(sys.argv[1])('ma will sell da car')[0]); "
        "print('torch' in sys.modules or 'fairseq' in sys.modules)"
    )
    text, imported = run("python", "-c", script, model).stdout.splitlines()
    assert [text] == paraphraser("ma will sell da car") and imported == "False"


FORKING = """
import multiprocessing, os, pickle, sys
from fairseq_curriculum import Paraphraser

paraphraser = Paraphraser.load(sys.argv[1], engine=sys.argv[2], device="cpu", threads=2)
lines = ["ma will sell da car", "my bro wanna fix the tv"] * 20

def inherited(line):
    return paraphraser(line)

paraphraser(lines)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(len(pool.map_async(inherited, [lines] * 2).get(300)))
    print(len(pool.map_async(paraphraser, [lines] * 2).get(300)))
sys.stdout.flush()
if not os.fork():  # a child that frees what it inherited as it exits
    sys.exit()
os.wait()
print(pickle.loads(pickle.dumps(paraphraser))(lines) == paraphraser(lines))
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_a_loaded_paraphraser_answers_when_forked_or_pickled(model, engine):
    result = run("python", "-c", FORKING, model, engine, env={"OMP_NUM_THREADS": "2"})
    assert result.stdout.split() == ["2", "2", "True"]


def test_an_endless_line_is_refused(model, capsys):
    assert command("paraphrase", model, stdin=b"x" * 10_000_001)[0] == 1
    assert "line 1 is past the limit of 10,000,000" in capsys.readouterr().err
