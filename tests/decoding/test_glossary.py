import shutil

import pytest

from corpora.helpers import save, workbook
from decoding.scripted import answering
from decoding.trained import ENGINES, HELD_OUT, command
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.autotrain.glossary_file import store_glossary
from fairseq_curriculum.decoding.glossary import Glossary
from fairseq_curriculum.decoding.glossary_table import read_entries
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.errors import UserError

ENTRIES = {
    "u": "you", "new york": "NYC", "york city hall": "the Guildhall", "US": "United States",
    "don": "Donald", "2": "to", "&": "and", "acme": "acme", "北京": "北京市", "e.g.": "such as",
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("U and u, but ur menu", "You and you, but ur menu"),
        ("New York, new york city hall", "NYC, new the Guildhall"),
        ("us and the US", "us and the United States"),
        ("don't ask Don's son", "don't ask Donald's son"),
        ("2 go 2.5 km, u@x.org", "to go 2.5 km, u@x.org"),
        ("R&D at ACME", "R and D at ACME"),
        ("我在北京玩", "我在北京市玩"),
        ("u saw a U-turn in the U.S.", "you saw a U-turn in the U.S."),
        ("fruit, e.g. figs", "fruit, such as figs"),
    ],
)
def test_whole_words_are_replaced_the_longest_first(text, expected):
    assert Glossary([ENTRIES]).apply(text).text == expected


def test_a_later_table_has_its_way_and_a_replacement_is_not_replaced_again():
    assert Glossary([{"a": "b", "b": "c"}, {"b": "d"}]).apply("a b").text == "b d"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.tsv", "gk\ttidak\nso, so\tvery\n"),
        ("g.csv", '\ufeffTerm,Replacement\r\n gk ,tidak\r\n\r\n"so, so",very\r\n'),
        ("g.csv", 'target;source\ntidak;gk\nvery;"so, so"\n'),
        ("g.jsonl", '{"to": "tidak", "from": "gk"}\n{"to": "very", "from": "so, so"}\n'),
        ("g.xlsx", workbook(terms=[["gk", "tidak"], [], ["so, so", "very"]])),
        ("g.tsv", "before\tafter\ngk\ttidak\nso, so\tvery\n"),
        ("g.csv", "Our terms;;\nTerm;Source;Preferred term\ngk;slang;tidak\nso, so;;very\n"),
    ],
    ids=["plain", "excel", "reversed", "records", "workbook", "telling", "title and notes"],
)
def test_a_table_is_read_as_people_save_it(tmp_path, name, content):
    assert read_entries(save(tmp_path / name, content)) == {"gk": "tidak", "so, so": "very"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tb\nc\t\n", "line 2 needs two texts"),
        ("a\tb\na\tc\n", "line 2: 'a' must become both 'b' and 'c'"),
        ("a\tb\tc\n", "needs two columns"),
        ("new\told\nu\tyou\n", "new, old could be an entry, or a header"),
        ("caf\xe9\tcafe\n".encode("cp1252"), "; save the glossary as a CSV file in UTF-8$"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_entries(save(tmp_path / "g.tsv", content))


@pytest.mark.parametrize(
    "content", ["term,meaning,replacement\nu,a note,you\n", "source,term,to\na note,u,you\n"]
)
def test_a_column_of_notes_is_not_taken_for_the_terms_or_their_replacements(tmp_path, content):
    assert read_entries(save(tmp_path / "g.csv", content)) == {"u": "you"}


def test_a_first_entry_of_ordinary_words_is_no_header(tmp_path):
    for first in ("rude,polite", "final,draft"):
        assert len(read_entries(save(tmp_path / "g.csv", f"{first}\nu,you\n"))) == 2


def test_an_inherited_glossary_and_a_new_one_are_stored_as_one(tmp_path):
    old, new = save(tmp_path / "old.csv", "a,b\n@c,d\n"), save(tmp_path / "new.tsv", "a\te\n")
    (model := tmp_path / "model").mkdir()
    store_glossary([old, new], model, tmp_path)
    assert read_entries(*model.iterdir()) == {"a": "e", "@c": "d"}
    assert "'@c,d" in (model / "glossary.csv").read_text()


def test_only_outputs_with_the_term_are_given_and_a_stand_in_is_tried_next(pieces):
    glossary = {"the shop": "Big Store"}
    beam = ["We left the market.", "We went to big store.", "We saw Big Stores."]
    paraphraser, _ = answering(pieces, lambda shown: beam)
    assert paraphraser("go to the shop", glossary=glossary, n=3, verbatim=False) == [
        "We went to Big Store."
    ]

    paraphraser, shown = answering(pieces, lambda s: [f"Please {s.replace('tore', 'top')}."])
    assert paraphraser("go to the shop", glossary=glossary, verbatim=False) == [
        "Please go to Big Store."
    ]
    assert "tore" in shown[0][0] and "tore" not in shown[1][0]


def test_it_holds_where_the_model_has_no_answer_or_the_lookup_answers(pieces):
    paraphraser, _ = answering(pieces, lambda shown: [])
    assert paraphraser(["see u", "```", "u"], glossary={"u": "you"}) == [
        ["see you"],
        ["```"],
        ["u"],
    ]
    text, terms = Glossary([{"u": "you"}]).apply("u c you")
    assert Lookup({"": {" you": " thou", " c": " see"}}).rewrite(text, "", terms) == "you see thou"


@pytest.mark.parametrize("engine", [*ENGINES, "onnx"])
@pytest.mark.parametrize("options", [{"mode": "rewrite"}, {"mode": "paraphrase", "n": 3}])
def test_it_holds_in_every_engine_mode_and_list(model, rewriter, engine, options):
    paraphraser = Paraphraser.load(rewriter if engine == "onnx" else model, engine=engine)
    lines = [line for line in HELD_OUT if " the " in line][:4]
    results = list(paraphraser.stream(lines, glossary={"the": "ye Olde"}, **options))
    assert all("ye Olde" in text for result in results for text in result.texts)
    assert any(result.paraphrases[0].score is not None for result in results)


def test_the_folders_own_is_followed_as_it_is_edited(rewriter, tmp_path):
    folder = shutil.copytree(rewriter, tmp_path / "model")
    paraphraser, line = Paraphraser.load(folder), next(s for s in HELD_OUT if " the " in s)
    for wanted in ("Foo", "Quux"):
        (folder / "glossary.tsv").write_text(f"the\t{wanted}\n")
        assert wanted in paraphraser(line)[0]
    other = save(tmp_path / "other.csv", "the,Bar\n")
    assert "Bar" in command("paraphrase", folder, "--glossary", other, stdin=line)[1]
