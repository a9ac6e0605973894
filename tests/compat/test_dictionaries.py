"""A model never meets another corpus's dictionary unnoticed, and there is a way to avoid it."""

import shutil

import pytest
import torch
from fairseq import checkpoint_utils
from fairseq.models.transformer import TransformerModel
from safetensors.torch import load_file

from corpora.helpers import lines, save, table
from decoding.trained import PAIRS, prepare, prepare_pairs, transformer
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.dictionary import read_symbols
from fairseq_curriculum.text.stored import load_pipeline
from support import built_once, export, fairseq
from training.in_process import in_process

MODEL = f"--arch transformer_small {transformer(16)}"
TRAINING = "--optimizer adam --batch-size 8 --max-update 1 --num-workers 0 --cpu"


def train(data, folder, flags="", model=MODEL, **options):
    words = f"{model} {TRAINING} --lr 0.001 {flags}".split()
    return in_process("train", data / "bin", "--save-dir", folder, *words, **options)


def refusal(result):
    assert result.returncode == 1 and "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def build(root):
    data = prepare_pairs(root, 100, "--bpe-size", 150, "--lowercase")
    train(data.relative_to(root), "run", cwd=root)
    export(root / "run/checkpoint_last.pt", data, root / "model")
    for name, change in {"same-size": reversed, "larger": lambda rows: [*rows, "zzz 1"]}.items():
        for path in shutil.copytree(data, root / name).glob("bin/dict.*"):
            path.write_text("".join(f"{row}\n" for row in change(lines(path))))
    state = torch.load(root / "run/checkpoint_last.pt")
    del state["extra_state"]["dictionaries"]
    torch.save(state, root / "older.pt")
    return root


@pytest.fixture(scope="module")
def root():
    """`prepared` and what was trained on it; `same-size` and `larger` have other dictionaries."""
    return built_once("dictionaries", build)


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        ("same-size", "--finetune-from-model run/checkpoint_last.pt"),
        ("same-size", "--restore-file run/checkpoint_last.pt"),
        ("same-size", "--finetune-from-model model"),
        ("larger", "--restore-file run/checkpoint_last.pt"),
        ("larger", "--finetune-from-model older.pt"),
    ],
)
def test_training_on_other_dictionaries_is_refused(root, tmp_path, data, flags):
    assert "--like FOLDER" in refusal(train(root / data, tmp_path, flags, cwd=root, check=False))


@pytest.mark.parametrize(
    ("data", "checkpoint"), [("same-size", "run/checkpoint_last.pt"), ("larger", "older.pt")]
)
def test_decoding_and_export_with_other_dictionaries_are_refused(root, tmp_path, data, checkpoint):
    data, checkpoint = root / data, root / checkpoint
    assert "--like" in refusal(
        in_process("generate", data / "bin", "--path", checkpoint, check=False)
    )
    with pytest.raises(UserError, match="--like"):
        checkpoint_utils.load_model_ensemble([str(checkpoint)], {"data": str(data / "bin")})
    with pytest.raises(UserError, match="--like"):
        export(checkpoint, data, tmp_path / "model")


def test_a_checkpoint_without_a_fingerprint_loads_with_any_dictionary_of_its_size(root):
    other = {"data": str(root / "same-size/bin")}
    assert checkpoint_utils.load_model_ensemble([str(root / "older.pt")], other)[0]


@pytest.mark.parametrize("like", ["prepared", "model"])
def test_new_pairs_like_a_folder_train_on_from_a_model_folder(root, tmp_path, like, caplog):
    pairs = save(tmp_path / "new.csv", table([*PAIRS[500:540], ("Мой dad", "My father.")] * 2))
    data = prepare("pairs", pairs, tmp_path / "data", "--like", root / like, "--split", "random")
    assert "the commonest is 'мой'" in caplog.text
    assert load_pipeline(data) == load_pipeline(root / "prepared")
    assert lines(data / "bin/dict.tgt.txt") == lines(root / "prepared/bin/dict.tgt.txt")
    assert "".join(lines(data / "text/train.tgt")).islower()
    train(data, tmp_path, f"--finetune-from-model {root / 'model'} --lr 0 --seed 2")
    start, end = (
        load_file(root / "model/model.safetensors"),
        torch.load(tmp_path / "checkpoint_last.pt"),
    )
    torch.testing.assert_close(start, {name: end["model"][name] for name in start})


@pytest.mark.parametrize("option", [["--words"], ["--bpe-size", 99], ["--tokenizer", "space"]])
def test_like_takes_no_option_that_would_change_the_pipeline(root, tmp_path, option):
    with pytest.raises(UserError, match=f"leave out {option[0]}"):
        prepare("pairs", root / "pairs.tsv", tmp_path / "out", "--like", root / "model", *option)


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (
            f"{MODEL} --encoder-attention-heads 2",
            "--arch transformer_small --encoder-attention-heads 4",
        ),
        ("--arch transeq_seq --encoder-embed-dim 16", "give --arch transformer_small"),
    ],
)
def test_a_model_folder_of_another_shape_names_the_flags(root, tmp_path, model, remedy):
    flags = f"--finetune-from-model {root / 'model'}"
    assert remedy in refusal(train(root / "prepared", tmp_path, flags, model, check=False))


def test_raw_text_reaches_fairseqs_own_tools_as_the_tokens_of_training(root):
    raw, data = "My DAD can't fix the TV, lol.", root / "prepared"
    tokens, dictionary = load_pipeline(data).encode(raw), lines(data / "bin/dict.src.txt")
    known = {row.split()[0] for row in dictionary}
    expected = " ".join(token if token in known else "<unk>" for token in tokens.split())
    log = fairseq(
        "interactive", data / "bin", "--path", root / "run/checkpoint_last.pt", "--max-len-b", 3,
        "--tokenizer", "prepared", "--prepared", data, stdin=f"{raw}\n",
    ).stdout  # fmt: skip
    assert f"\nS-0\t{expected}\n" in log
    hub = TransformerModel.from_pretrained(
        str(root / "run"),
        "checkpoint_last.pt",
        str(data / "bin"),
        tokenizer="prepared",
        prepared=str(root / "model"),
    )
    assert hub.src_dict.string(hub.encode(raw)) == expected
    assert hub.decode(hub.encode("My father, the singer.")) == "my father, the singer."


@pytest.mark.parametrize("arch", [MODEL, "--arch transeq_seq --encoder-embed-dim 16"])
def test_a_dictionary_that_overwrites_symbols_trains(tmp_path, arch):
    marked = "".join(f"{symbol} 0 #fairseq:overwrite\n" for symbol in ("<unk>", "<s>", "</s>"))
    save(tmp_path / "dict.txt", f"{marked}a -0\nb -1\nc -2\n")
    for side, text in {"src": "a b\nb c\n", "tgt": "b a\nc d\n"}.items():
        save(tmp_path / f"t.{side}", text)
    flags = "-s src -t tgt --trainpref t --validpref t --srcdict dict.txt --joined-dictionary"
    task = "--task curriculum_translation"
    in_process("preprocess", *f"{flags} {task} --destdir bin".split(), cwd=tmp_path)
    assert read_symbols(tmp_path / "bin/dict.tgt.txt")[4:] == ["<unk>", "<s>", "</s>", *"abc"]
    train(tmp_path, tmp_path, f"{task} --competence-steps 1", arch)


def test_the_pipeline_of_a_folder_with_other_dictionaries_is_refused(root):
    data, other = root / "prepared/bin", root / "same-size"
    flags = ("--path", root / "run/checkpoint_last.pt", "--tokenizer", "prepared", "--prepared")
    result = fairseq("interactive", data, *flags, other, stdin="Hello.\n", check=False)
    assert "same-size has other dictionaries" in refusal(result)
    where = str(root / "run"), "checkpoint_last.pt", str(data)
    with pytest.raises(UserError, match="same-size has other dictionaries"):
        TransformerModel.from_pretrained(*where, tokenizer="prepared", prepared=str(other))
