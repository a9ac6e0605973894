"""`prepare --pretrained-model`, against the model's own tokeniser."""

import io
import json
import shutil
import sys

import pytest
import sentencepiece
import transformers
from hypothesis import given
from hypothesis import strategies as st

from fairseq_curriculum.corpora.text_options import TextOptions
from fairseq_curriculum.curriculum.difficulty import Difficulties
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.formats.binarised import BinarisedPairs
from fairseq_curriculum.text.cleaning import clean
from fairseq_curriculum.text.pieces import has_marks, join_pieces
from fairseq_curriculum.text.pretrained.base_model import describe, dictionary_rows
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.text.pretrained.sharing import shared_base, shared_tokenizer
from fairseq_curriculum.text.stored import load_pipeline
from fairseq_curriculum.text.symbols import RESERVED
from pretrained.tiny import PAIRS, TEXT, edit, prepare, real_model, save_model

pytestmark = pytest.mark.slow

REAL = ["google-t5/t5-small", "facebook/bart-base"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    kinds = ("t5", "flan", "bart", "byt5")
    return {kind: str(save_model(kind, tmp_path_factory.mktemp(kind))) for kind in kinds}


def pipeline_of(name, styles=()):
    base, files = describe(name, styles)
    return PretrainedPipeline(base=base, files=files, styles=styles)


@pytest.fixture(scope="module")
def bart(models):
    return pipeline_of(models["bart"])


@pytest.mark.parametrize("kind", ["t5", "flan", "bart", "byt5", *REAL])
def test_text_is_spelt_as_the_models_tokeniser_spells_it(models, kind):
    name = models.get(kind) or real_model(kind)
    pipeline, tokenizer = pipeline_of(name), transformers.AutoTokenizer.from_pretrained(name)
    rows = dict(zip(pipeline.symbols, dictionary_rows(pipeline.base), strict=True))
    assert sorted(rows.values()) == list(range(pipeline.base["rows"]))
    for text in ("The bobcat saw a cat.", "Why ? Is n't it , Z"):
        tokens, (before, after, _) = pipeline.encode(text), pipeline.frame
        assert [rows[t] for t in [*before, *tokens.split(), *after]] == tokenizer(text).input_ids
        assert pipeline.decode(tokens) == text
    for typed in ("</s>", "<pad>", "<s>", "<extra_id_0>", "<mask>"):
        tokens = pipeline.encode(f"a {typed} cat").split()
        assert not {*RESERVED[:3], *pipeline.never_generated(pipeline.symbols)} & set(tokens)
        assert "<unk>" in tokens or pipeline.decode(" ".join(tokens)) == f"a {typed} cat"


@given(st.text())
def test_bytes_lose_nothing(bart, text):
    tokens = bart.encode(text)
    assert bart.decode(tokens) == clean(text)
    assert set(tokens.split()) <= set(bart.symbols[len(RESERVED) :])


def test_byte_level_pieces_are_known_without_a_pipeline(bart):
    tokens = bart.encode("The cat saw a dog")
    assert join_pieces(tokens.split()) == ["The", "cat", "saw", "a", "dog"]
    assert has_marks(tokens) and bart.can_decode([tokens])
    assert not has_marks("Ġużeppi mar id-dar") and not bart.can_decode(["The cat saw a dog"])


@pytest.mark.parametrize(("kind", "lost"), [("t5", "2, most often { ~"), ("bart", "0")])
def test_the_summary_counts_what_cannot_be_written(models, kind, lost, tmp_path):
    pairs = [("The bobcat saw a cat", "A dog saw a cat"), ("a {", "a ~"), ("a cat", "a {")]
    summary = prepare(tmp_path, pairs, "--pretrained-model", models[kind], held_out=PAIRS[:1])
    assert f"the model cannot write: {lost}\n" in summary
    difficulties = Difficulties(BinarisedPairs.find(tmp_path / "data"))
    assert difficulties.compute("edit-distance-word")[0] == 2
    (tmp_path / "data/tokenizer.json").write_text("{}")
    with pytest.raises(UserError, match=r"tokenizer\.json is damaged"):
        load_pipeline(tmp_path / "data")


def test_options_for_learning_a_vocabulary_are_refused():
    with pytest.raises(UserError, match="its own tokeniser; leave out --bpe-size"):
        TextOptions.of({"pretrained_model": "any", "bpe_size": 500}).resolved()


def test_each_unusable_model_gets_one_message(models, tmp_path, monkeypatch):
    def refused(name, message):
        with pytest.raises(UserError, match=message) as error:
            describe(str(name), ())
        assert "\n" not in str(error.value)

    refused(tmp_path / "absent", "there is no such folder")
    refused(tmp_path, "cannot load the model .*config.json")
    transformers.GPT2Config().save_pretrained(tmp_path / "gpt2")
    refused(tmp_path / "gpt2", "is a gpt2 model, and not an encoder-decoder")
    transformers.T5EncoderModel.from_pretrained(models["t5"]).save_pretrained(tmp_path / "half")
    refused(tmp_path / "half", "encoder-decoder")
    whole = transformers.AutoModelForSeq2SeqLM.from_pretrained(models["t5"])
    whole.save_pretrained(tmp_path / "bare")
    refused(tmp_path / "bare", "holds no tokeniser")
    (tmp_path / "bare/model.safetensors").write_text("cut short")
    refused(tmp_path / "bare", "cannot load the model")

    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "config.json").write_text(
        '{"model_type": "x", "auto_map": {"AutoConfig": "own.C"}}'
    )
    refused(tmp_path, "needs code from its own repository")
    assert not (tmp_path / "ran").exists()
    monkeypatch.setitem(sys.modules, "transformers", None)
    refused(models["t5"], r"pip install (?!.*fairseq-curriculum\[).*'transformers<")


def test_without_a_network_the_message_names_it(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match="check its spelling and the network"):
        describe("someone/not-in-the-cache", ())


@pytest.mark.parametrize("kind", ["switch_transformers", "prophetnet", "t5gemma", "fsmt"])
def test_a_kind_that_would_fail_in_training_is_refused_before_its_weights_are_read(kind, tmp_path):
    transformers.AutoConfig.for_model(kind).save_pretrained(tmp_path)
    with pytest.raises(UserError, match=f"is a {kind} model, .* google-t5/t5-small"):
        describe(str(tmp_path), ())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"d_model": "16"}, "'d_model'.* expected int"),
        ({"d_ff": 8}, "that its config.json describes, such as .*DenseReluDense"),
        ({"decoder_start_token_id": 999}, "mend decoder_start_token_id"),
    ],
)
def test_a_wrong_setting_is_named(models, changes, message, tmp_path):
    folder = shutil.copytree(models["t5"], tmp_path / "base")
    (folder / "generation_config.json").unlink()
    edit(folder / "config.json", **changes)
    with pytest.raises(UserError, match=message):
        describe(str(folder), ())


@pytest.mark.parametrize(
    ("of_model", "of_search", "start"), [(None, 5, 5), (0, 5, 5), (5, None, 5), (None, None, 0)]
)
def test_the_decoder_starts_as_it_does_in_generate(models, of_model, of_search, start, tmp_path):
    folder = shutil.copytree(models["t5"], tmp_path / "base")
    edit(folder / "config.json", decoder_start_token_id=of_model)
    edit(folder / "generation_config.json", decoder_start_token_id=of_search)
    base, _ = describe(str(folder), ())
    assert base["opening"] == [base["config"]["decoder_start_token_id"]] == [start]


def test_a_tokeniser_that_is_only_a_sentencepiece_model_is_read(models, tmp_path):
    folder = tmp_path / "base"
    shutil.copytree(models["t5"], folder, ignore=shutil.ignore_patterns("tokenizer*"))
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXT), model_writer=(model := io.BytesIO()), vocab_size=40,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, minloglevel=2, num_threads=1,
    )  # fmt: skip
    (folder / "spiece.model").write_bytes(model.getvalue())
    theirs = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    assert pipeline_of(str(folder)).encode(TEXT[0]).split() == theirs.encode(TEXT[0], out_type=str)


def test_paths_that_came_with_the_base_model_are_not_passed_on(models, tmp_path):
    folder = shutil.copytree(models["t5"], tmp_path / "base")
    for name in ("config.json", "tokenizer_config.json"):
        edit(folder / name, read_from=str(tmp_path / "private"))
    base, files = describe(str(folder), ())
    assert str(tmp_path) not in json.dumps(shared_base(base)) + str(shared_tokenizer(files))


def test_characters_that_the_model_lacks_are_refused_where_they_are_common(models, tmp_path):
    foreign = [(f"The cat saw a кот{'а' * n}.", "A cat.") for n in range(8)]
    with pytest.raises(AssertionError):  # that the command succeeded
        prepare(tmp_path, PAIRS + foreign, "--pretrained-model", models["t5"])
    assert not (tmp_path / "data").exists()
    pipeline, lost = pipeline_of(models["t5"]), [{"к", "о", "т"}] * 60
    with pytest.raises(UserError, match=r"60 of the 1,000 .* к о т; give .*bart-base"):
        pipeline.require_writable(lost, 1000)
    pipeline.require_writable(lost, 10_000)


def test_a_rare_target_that_the_model_cannot_write_is_not_trained_on(models, tmp_path):
    stray = [("The cat saw a dog!", "A кот."), ("The кот saw a dog.", "A dog.")]
    prepare(tmp_path, PAIRS + stray, "--pretrained-model", models["t5"])
    targets = (tmp_path / "data/text/train.tgt").read_text().splitlines()
    assert targets == [target for _, target in [*PAIRS, stray[1]]]
