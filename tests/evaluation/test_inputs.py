import gzip

import pytest

from evaluation.helpers import PLAIN, noisy, scores, sentences, write
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.inputs.artefacts import other_sources

REFERENCES = sentences(12)
OUTPUTS = [" ".join(line.split()) for line in noisy(REFERENCES, 0.2, 1)]
BANNER = "2024-01-01 00:00:00 | INFO | fairseq_cli.generate | loading model(s) from x.pt"


def log(ids, outputs=OUTPUTS, kinds="STHDP"):
    """As `fairseq-generate --nbest 2` prints it."""
    lines = []
    for i in ids:
        lines += [f"S-{i}\t{REFERENCES[i % 12]}", f"T-{i}\t<<unk>>"]
        for value, text in [("-5e-05", outputs[i % 12]), ("-1.5", "second best")]:
            lines += [f"H-{i}\t{value}\t{text}", f"D-{i}\t{value}\t{text}", f"P-{i}\t-0.1 -0.2"]
    return [BANNER, *(line for line in lines if line[0] in kinds), "Generate test: BLEU4 = 1.0"]


def warnings(outputs, references=REFERENCES, source=REFERENCES, **options):
    options |= {"source": source, "references": [references], "metrics": ["bleu"]}
    return "\n".join(score({"s": outputs}, **options).warnings)


@pytest.mark.parametrize("kinds", ["STHDP", "H", "D"])
@pytest.mark.parametrize("order", [list, sorted, lambda lines: lines[::-1]])
def test_a_log_gives_the_best_hypotheses_in_numeric_order(tmp_path, kinds, order):
    outputs = ["", *OUTPUTS[1:]]
    path = write(tmp_path / "log", order(log(sorted(range(12), key=str), outputs, kinds)))
    assert scores(path, REFERENCES, source=REFERENCES) == scores(
        outputs, REFERENCES, source=REFERENCES
    )


def test_without_a_prepared_folder_a_logs_decoded_lines_are_scored():
    lines = ["H-0\t-1.0\tca@@ t .", "D-0\t-1.0\tcat."]
    assert scores(lines, ["cat."])["rouge-l"] == 100


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (log([*range(7), *range(8, 12)]), r"11 of the source's 12 .* id 7 \(source line 8\)"),
        (log(range(11)), "lacks id 11 "),
        (log(range(3)), "lacks ids 3, 4, 5, 6, 7 and 4 more"),
        (log(range(13)), "holds 13 sentences.* has 12"),
        (log(range(12)) * 2, "line 100: id 0 appears again"),
        ([BANNER], "without hypotheses"),
        *(
            ([form.format(i) for i in range(12)], "without hypotheses .*tab, score, tab")
            for form in ["H-{}    -0.5    a cat", "D-{},-0.5,a cat", "H-{}\ta cat"]
        ),
    ],
)
def test_a_log_of_other_ids_is_refused(lines, message):
    with pytest.raises(UserError, match=message):
        scores(lines, REFERENCES)


def test_a_sentence_that_starts_like_a_record_is_a_sentence():
    lines = ["H-4 visa holders, can they work?", "Can they work?"]
    assert scores(lines, lines)["rouge-l"] == scores(lines[:1], lines[:1])["rouge-l"] == 100


def test_a_log_of_another_split_of_the_same_size_is_refused():
    assert warnings(log(range(12))) == ""
    with pytest.raises(UserError, match="generated from other sentences"):
        warnings(log(range(12)), source=sentences(12, seed=5))


def test_a_log_that_only_begins_with_the_right_sentences_is_of_other_sources():
    sources = sentences(600, seed=1)
    assert not other_sources(dict(enumerate(sources)), sources)
    assert other_sources(dict(enumerate(sources[:300] + sentences(300, seed=2))), sources)


@pytest.mark.parametrize("count", [0, 11, 13])
def test_files_of_different_lengths_are_refused_with_both_counts(tmp_path, count):
    odd, source = write(tmp_path / "odd", sentences(count)), write(tmp_path / "src", REFERENCES)
    for outputs, references in [(odd, REFERENCES), (OUTPUTS, odd)]:
        with pytest.raises(UserError, match=f"odd has {count} lines but .*src has 12"):
            scores(outputs, references, source=source)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.removesuffix("\n"),
        lambda text: text + "\n \n",
        lambda text: text.replace("\n", "  \n"),
        *(lambda text, c=c: text.replace(" ", c, 5) for c in "\r\u2028\x85\x0c\xa0"),
    ],
)
@pytest.mark.parametrize("changed", range(3))
def test_a_file_as_users_save_it_scores_the_same(tmp_path, save, changed):
    texts = [OUTPUTS, REFERENCES, sentences(12, seed=2)]
    expected = scores(*texts[:2], source=texts[2])
    path = tmp_path / "file.gz"
    path.write_bytes(gzip.compress(save("\n".join(texts[changed]) + "\n").encode()))
    texts[changed] = path
    assert scores(*texts[:2], source=texts[2]) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("é\n".encode("latin-1"), "save it as UTF-8"),
        ("a b".encode("utf-16-le"), "line 1 holds a NUL"),
        (b"a " * 6000, "line 1: 11,999 characters"),
    ],
)
def test_an_unreadable_file_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "out").write_bytes(content)
    with pytest.raises(UserError, match=message):
        scores(tmp_path / "out", ["a"])


def test_an_empty_reference_line_is_one_reference_fewer():
    # As a reference of length 0 it would be the closest, and cancel the brevity penalty.
    short, whole = ["a b c d"], ["a b c d e f g h i j"]
    assert scores(short, [" "], whole) == scores(short, whole)
    with pytest.raises(UserError, match="line 2 is empty in reference 1, reference 2"):
        scores(["a", "b"], ["a", ""], ["a", ""])


def test_the_copy_lacks_the_direction_tag():
    report = score({"s": ["b"]}, source=["<2formal> a"], references=[["a"]], metrics=PLAIN)
    assert report.systems["copy"]["rouge-l"].score == 100


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["A ca@@ t.", *OUTPUTS[1:]], "BPE markers on 1 of 12 lines, first on line 1"),
        ([*OUTPUTS[1:], "▁A ▁cat"], "BPE markers on 1 of 12 lines, first on line 12"),
        (["I don &apos;t.", *OUTPUTS[1:]], "Moses entities"),
        (["One.\rTwo.", *OUTPUTS[1:]], "a lone CR"),
        (["One.\tTwo.", *OUTPUTS[1:]], "a tab"),
        (["A \x1b[32mcat\x1b[0m.", *OUTPUTS[1:]], "colour codes"),
        ([*OUTPUTS[1:], "A\u200b cat."], "zero-width spaces on 1 of 12 lines, first on line 12"),
        (["A cafe\u0301.", *OUTPUTS[1:]], "not in Unicode's NFC on 1 of 12"),
        (["", *OUTPUTS[1:]], "no output for 1 of 12"),
        (["A cat ."] * 12, "looks tokenised"),
    ],
)
def test_artefacts_draw_a_warning(outputs, expected, caplog):
    assert expected in warnings(outputs)
    assert expected in caplog.text


def test_clean_text_draws_no_warning_but_unknowns_in_references_and_lost_case_do():
    assert warnings(["R&B, café, me@x.org, @@@18@@@ now.", *OUTPUTS[1:]]) == ""
    assert "original references" in warnings(OUTPUTS, ["A <<unk>>.", *REFERENCES[1:]])
    assert "--lowercase" in warnings(["a cat."] * 12, ["A cat."] * 12)
    assert warnings(["a cat."] * 12, ["A cat."] * 12, lowercase=True) == ""
