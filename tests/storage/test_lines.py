import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage import lines as module
from fairseq_curriculum.storage.archives import find_members
from fairseq_curriculum.storage.lines import LineReader, read_lines


class Dripping(io.BytesIO):
    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, _):
        return self.read(self.size)


def read(content, size=10**6, **options):
    batches = LineReader(**options).batches(Dripping(content, size), "it")
    return [line for batch in batches for line in batch]


@pytest.mark.parametrize(
    ("saved", "lines"),
    [
        ("a\r\nb\r\r\nc", ["a", "b", "c"]),
        ("a\r\tb\r\tc\nd\r\te\r\tf\n", ["a\r\tb\r\tc", "d\r\te\r\tf"]),  # `paste` of CRLF files
        ('a\r"b\nc"\rd\re\r', ["a", '"b', 'c"', "d", "e"]),  # Excel for Mac
        ("a\u2028b\x85\n\n", ["a\u2028b\x85", ""]),
    ],
)
def test_a_cr_ends_lines_only_in_an_old_macs_file(saved, lines):
    assert read(saved.encode(), mostly_cr=True) == lines


def test_no_number_of_stray_crs_shifts_the_lines_of_an_output():
    assert read(b"a\rb\rc\rd\ne") == ["a\rb\rc\rd", "e"]


@given(
    st.lists(st.text("aé😀 ", max_size=4)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8-sig", "utf-16"]),
    st.integers(1, 7),
)
def test_lines_survive_any_ends_encoding_and_blocks(lines, end, encoding, size):
    assert (
        read("".join(line + end for line in lines).encode(encoding), size, encoding=encoding)
        == lines
    )


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_a_bad_byte_is_named_by_its_line(end, size):
    with pytest.raises(UserError, match="line 3 of it is not UTF-8"):
        read(end.join([b"\xef\xbb\xbfa", "é".encode(), b"caf\xe9 au lait", b""]), size)


def test_a_line_past_the_limit_is_refused_before_the_rest_is_read():
    stream = io.BytesIO(b"a\n" + b"x" * 10**7)
    with pytest.raises(UserError, match="it, line 2 is past the limit of 1,000,000"):
        list(LineReader().batches(stream, "it"))
    assert stream.tell() <= 10**6 + module._BLOCK


def test_an_old_macs_file_may_be_larger_than_a_line():
    assert read(b"abc\r" * 50, 7, longest=20) == ["abc"] * 50


def test_packed_files_give_the_same_lines(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a\r\nb"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in/a.txt", "a\r\nb")
        archive.writestr("__MACOSX/in/._a.txt", "shadow")
    (member,) = find_members(tmp_path / "a.zip")
    assert read_lines(member) == read_lines(tmp_path / "a.gz") == ["a", "b"]
