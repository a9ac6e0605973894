import csv
import json
import zipfile

import pytest

from corpora.gyafc_tree import build_gyafc_tree, zip_gyafc_tree
from corpora.helpers import NO_HOLD_OUT, lines, pairs_of, prepare_text, read, save, table
from fairseq_curriculum.errors import UserError
from support import real_data

QUORA = [
    ("id", "qid1", "qid2", "question1", "question2", "is_duplicate"),
    (0, 1, 2, "Why is\nthe sky blue?\n", 'Why "blue"?', 1),
    (1, 3, 4, "Who?", "Where?", 0),
    (2, 5, 6, "How so?", "", 1),
    (4, 9, 10, "Cut", "in two?", "Why?", 1),
    (3, 7, 8, "n/a", "What is n/a?", 1),
]


@pytest.mark.parametrize("dialect", [{"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}])
def test_quoras_awkward_rows_are_read_as_written(tmp_path, dialect):
    corpus = read("quora", save(tmp_path / "q", table(QUORA, **dialect)), *NO_HOLD_OUT)
    expected = [("Why is the sky blue?", 'Why "blue"?'), ("n/a", "What is n/a?")]
    assert pairs_of(corpus.splits["train"]) == expected
    assert corpus.drops.counts() == {
        "empty sentence": 1,
        "too many fields": 1,
        "with is_duplicate other than 1": 1,
    }


def test_glues_folder_gives_train_and_dev(tmp_path):
    save(tmp_path / "train.tsv", table(QUORA[:2], delimiter="\t"))
    save(tmp_path / "dev.tsv", table(QUORA[::5], delimiter="\t"))
    assert len(read("quora", tmp_path, *NO_HOLD_OUT).splits["train"]) == 2


@pytest.mark.parametrize("name", ["glue-train.tsv", "kaggle-train.csv", "original-head.tsv"])
def test_real_quora_layouts_give_their_duplicates(name):
    path = real_data(f"quora/layouts/{name}")
    with path.open(newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="," if "csv" in name else "\t"))
    expected = [
        tuple(" ".join(row[f"question{i}"].split()) for i in (1, 2))
        for row in rows
        if row["is_duplicate"] == "1"
    ]
    assert pairs_of(read("quora", path, *NO_HOLD_OUT).splits["train"]) == expected


def test_an_unlabelled_quora_file_is_explained(tmp_path):
    path = save(tmp_path / "test.csv", "test_id,question1,question2\n0,Who?,What?\n")
    with pytest.raises(UserError, match="no labels"):
        read("quora", path)


def test_gyafc_has_both_directions_and_four_references(tmp_path, caplog):
    root = build_gyafc_tree(tmp_path, train=5, tune=4, test=2)
    splits = read("gyafc", root).splits
    assert {name: len(part) for name, part in splits.items()} == {
        "train": 20, "valid": 8, "test-em": 2, "test-fr": 2,
        "reverse-valid": 4, "reverse-em": 1, "reverse-fr": 1,
    }  # fmt: skip
    train, test = root / "Entertainment_Music/train", root / "Family_Relationships/test"
    informal, formal = lines(train / "informal")[0], lines(train / "formal")[0]
    assert splits["train"][::10] == [
        (informal, (formal,), "formal"),
        (formal, (informal,), "informal"),
    ]
    for name, source, style in [
        ("test-fr", "informal", "formal"),
        ("reverse-fr", "formal", "informal"),
    ]:
        references = tuple(lines(test / f"{style}.ref{i}")[-1] for i in range(4))
        assert splits[name][-1] == (lines(test / source)[-1], references, style)
    assert "train has 5 sentences, where the published corpus has 52,595" in caplog.text
    assert read("gyafc", zip_gyafc_tree(root)).splits == read("gyafc", tmp_path).splits == splits


def test_a_missing_or_broken_gyafc_is_explained(tmp_path):
    with pytest.raises(UserError, match=r"(?s)no GYAFC corpus.*formal\.ref0\.\.3.*on request"):
        read("gyafc", tmp_path / "absent")
    root = build_gyafc_tree(tmp_path, train=3)
    save(root / "Family_Relationships/train/formal", "One line.\n")
    with pytest.raises(UserError, match=r"informal has 3, .*formal has 1"):
        read("gyafc", root)
    (root / "Family_Relationships/test/formal.ref2").unlink()
    with pytest.raises(UserError, match=r"lacks Family_Relationships/test/formal\.ref2"):
        read("gyafc", root)


def test_a_double_spaced_gyafc_file_shifts_no_pair(tmp_path):
    root = build_gyafc_tree(tmp_path, train=3)
    expected = read("gyafc", root).splits
    path = root / "Family_Relationships/test/formal.ref2"
    save(path, path.read_text().replace("\n", "\n\n"))
    with pytest.raises(UserError, match=r"formal\.ref2, line 2 is blank"):
        read("gyafc", root)
    assert read("gyafc", root, "--blank-lines", "skip").splits == expected


def captions(images):
    """Interleaved captions "IMAGE caption N", with stray newlines and one repeated."""
    items = [
        {"image_id": image, "caption": f"{image} caption\n{n}\n"}
        for n in range(7)
        for image in images
        if n < (4, 5, 7)[image % 3]
    ]
    items.append({"image_id": images[0], "caption": f"{images[0]} Caption 0."})
    return json.dumps({"annotations": items})


def images_of(examples):
    return {int(text.split()[0]) for pair in pairs_of(examples) for text in pair}


def test_coco_pairs_stay_within_an_image(tmp_path):
    path = save(tmp_path / "c.json", captions(range(30)))
    corpus = read("mscoco", path, "--valid-size", 6, "--test-size", 9)
    train, valid, test = corpus.splits.values()
    assert [len(images_of(part)) for part in (train, valid, test)] == [15, 6, 9]
    assert images_of(train + valid + test) == set(range(30))
    assert len({text for pair in pairs_of(train) for text in pair}) == 2 * len(train) == 60
    for example in train + valid + test:
        assert len(images_of([example])) == 1
        assert example.source not in example.references
    for example in valid + test:
        assert len(example.references) == (3, 4, 6)[images_of([example]).pop() % 3]
    assert corpus.drops.counts()["repeated caption"] == 1


def test_cocos_val_file_supplies_valid_and_test(tmp_path):
    train = save(tmp_path / "captions_train2017.json", captions(range(40)))
    val = save(tmp_path / "captions_val2017.json", captions(range(100, 110)))
    splits = read("mscoco", train, "--val", val).splits
    assert images_of(splits["train"]) == set(range(40))
    assert images_of(splits["valid"] + splits["test"]) < set(range(100, 110))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in (train, val):
            archive.write(path, f"annotations/{path.name}")
    assert read("mscoco", tmp_path / "a.zip").splits == read("mscoco", tmp_path).splits == splits
    with pytest.raises(UserError, match="10 usable images, too few"):
        read("mscoco", tmp_path, "--test-size", 10)


def test_cocos_instances_file_is_explained(tmp_path):
    path = save(tmp_path / "i.json", '{"annotations": [{"image_id": 1, "bbox": []}]}')
    with pytest.raises(UserError, match="name a captions file"):
        read("mscoco", path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "name"),
    [("quora", "quora/duplicates-40k.tsv"), ("mscoco", "mscoco/captions_val2017.json")],
)
def test_a_real_corpus_is_prepared_with_moses_as_in_the_papers(tmp_path, corpus, name):
    sizes = ("--train-size", 500, "--valid-size", 20, "--test-size", 20)
    folder = prepare_text(corpus, real_data(name), tmp_path / "out", *sizes)
    assert [len(lines(folder.source(split))) for split in folder.splits] == [500, 20, 20]
    assert folder.pipeline.tokenizer == "moses"
