"""Fine-tuning through fairseq's commands, and the exported folder in our tools and others'."""

import json
import runpy
import shutil
import sys

import pytest
import torch
import transformers
from fairseq.checkpoint_utils import load_checkpoint_to_cpu

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.text.words import change, words_of
from pretrained.tiny import PAIRS, prepare, save_model, train, train_flags, weights
from support import built_once, export, run, torchrun
from training.in_process import in_process

SOURCES = [source for source, _ in PAIRS[:6]]


def standard(folder):
    loaders = transformers.AutoModelForSeq2SeqLM, transformers.AutoTokenizer
    return [loader.from_pretrained(folder) for loader in loaders]


@torch.no_grad()
def their_score(model, tokenizer, source, target, without=()):
    """The mean log-probability, without BART's first token, which is always <s>."""
    inputs = tokenizer(source, text_target=target, return_tensors="pt")
    logits = model(**inputs).logits
    logits[..., list(without)] = -torch.inf
    scores = logits.log_softmax(dim=2).gather(2, inputs.labels[..., None])
    return float(scores[0, int(model.config.model_type == "bart") :].mean())


def test_score_reference_is_what_transformers_gives_and_its_log_is_scored_as_text(tuned, tmp_path):
    data, log = tuned.folder / "data", tmp_path / "generate-test.txt"
    flags = ["--path", tuned.checkpoint, "--cpu", "--score-reference", "--results-path", tmp_path]
    in_process("generate", data / "bin", *flags, "--batch-size", 4, "--num-workers", 0)
    lines, theirs = log.read_text().splitlines(), standard(tuned.model)
    ours = {int(x[2:].split()[0]): float(x.split()[1]) for x in lines if x.startswith("H-")}
    expected = [their_score(*theirs, *pair) for pair in PAIRS[:6]]
    natural = [ours[i] * torch.tensor(2.0).log().item() for i in range(6)]
    assert natural == pytest.approx(expected, abs=1e-3)
    report = score({"references": log}, prepared=data, metrics=["bleu"])
    assert report.systems["references"]["bleu"].score == pytest.approx(100)


def test_dev_bleu_reads_whole_sentences(tuned):
    references = [x.partition("example reference: ")[2] for x in tuned.log.splitlines()]
    assert set(filter(None, references)) <= {target for _, target in PAIRS} and any(references)


@pytest.mark.parametrize("engine", ["ctranslate2", "fairseq"])
def test_each_engine_scores_its_outputs_as_transformers_does(tuned, engine):
    model, tokenizer = standard(tuned.model)
    # CTranslate2 shares out the probability of suppressed tokens, and fairseq does not.
    barred = [*model.generation_config.suppress_tokens, 0] * (engine == "ctranslate2")
    paraphraser = Paraphraser.load(tuned.model, engine=engine, device="cpu")
    gaps = [
        abs(their_score(model, tokenizer, result.source, one.text, barred) - one.score)
        for result in paraphraser.stream(SOURCES, mode="rewrite", n=3)
        for one in result.paraphrases
    ]
    # A model may spell a text otherwise than its tokeniser does, so not every score need match.
    assert sum(gap < 2e-3 for gap in gaps) >= len(SOURCES)


def test_generate_has_no_short_limit_and_none_of_the_base_models_settings(tuned):
    model, tokenizer = standard(tuned.model)
    settings = model.generation_config
    assert not settings.no_repeat_ngram_size
    inputs = tokenizer(SOURCES[0], return_tensors="pt")
    (output,) = model.generate(**inputs, min_length=30, num_beams=1)
    assert len(output) >= 30 and not set(output[1:].tolist()) & set(settings.suppress_tokens)
    assert tuned.kind != "bart" or output[:2].tolist() == [2, 0]


def test_the_card_names_base_data_training_and_scores_and_may_be_edited(t5, tmp_path):
    card = (t5.model / "README.md").read_text()
    for fact in ('base model: "base"', "revision: ", "pairs: 64", "updates: 60", "| copy "):
        assert fact in card
    copy = shutil.copytree(t5.model, tmp_path / "copy")
    (copy / "README.md").write_text("Mine.")
    assert ModelFolder.open(copy).verify()


def test_no_file_holds_a_path_of_this_machine(tuned):
    files = [path for path in tuned.model.rglob("*") if path.is_file()]
    assert not [path for path in files if str(tuned.folder.parent).encode() in path.read_bytes()]


def test_the_settings_are_those_that_transformers_4_understands(tuned):
    """check_transformers4.py runs it."""
    names = "config.json", "tokenizer_config.json"
    config, tokenizer = (json.loads((tuned.model / name).read_text()) for name in names)
    assert config["tie_word_embeddings"] == (tuned.kind != "flan")
    assert not isinstance(tokenizer.get("extra_special_tokens"), list)


def test_every_option_of_paraphrase_holds(tuned):
    paraphraser, source = Paraphraser.load(tuned.model, device="cpu"), "The cat saw a bobcat."
    kept = paraphraser(source, n=3, keep=["bobcat"])
    assert source not in kept and all("bobcat" in words_of(text) for text in kept)
    avoided = paraphraser(source, n=3, avoid=["BOBCAT", "teacher"])
    assert not {"bobcat", "teacher"} & set(words_of(" ".join(avoided)))
    (text,) = paraphraser(source, min_change=0.9)
    assert change(words_of(source), words_of(text)) >= 0.9


def test_paraphrase_imports_neither_torch_nor_transformers(tuned):
    code = (
        f"import sys, fairseq_curriculum as f; f.Paraphraser.load({str(tuned.model)!r})('A cat.');"
        "print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert run("python", "-c", code).stdout == "set()\n"


def prepare_tagged(folder):
    tagged = [(f"<2passive> {s}", t) for s, t in PAIRS] + [(f"<2active> {t}", s) for s, t in PAIRS]
    base = save_model("t5", folder / "base")
    prepare(folder, tagged, "--pretrained-model", base, held_out=tagged[::30])
    return folder


@pytest.fixture(scope="module")
def folder():
    """Prepared for a tiny T5, with style tags. Each test saves its runs under names of its own."""
    return built_once("tagged-t5", prepare_tagged)


@pytest.mark.parametrize("precision", ["off", "bf16"])
def test_a_resumed_run_ends_like_a_whole_one_and_frozen_embeddings_stay(folder, precision):
    flags = f"--freeze-embeddings --mixed-precision {precision} --disable-validation --max-update"
    train(folder, f"{flags} 10", f"whole-{precision}")
    for updates in (3, 10):
        train(folder, f"{flags} {updates}", f"parts-{precision}")
    whole, parts = (weights(folder, f"{name}-{precision}") for name in ("whole", "parts"))
    torch.testing.assert_close(whole, parts, rtol=0, atol=0)
    base = standard(folder / "base")[0].state_dict()
    same = [key for key in base if torch.equal(base[key][:9], whole[f"network.{key}"][:9])]
    assert {key.split(".")[-2] for key in same} == {"shared", "embed_tokens", "lm_head"}


def test_two_ranks_train_as_one_does_with_twice_the_batches(folder):
    flags = "--max-update 3 --difficulty none --dropout 0 --disable-validation --optimizer sgd"
    torchrun(*train_flags(folder, flags, "two"))
    train(folder, f"{flags} --update-freq 2", "one")
    torch.testing.assert_close(weights(folder, "two"), weights(folder, "one"))


def test_tags_reach_the_exported_model_and_its_folder_starts_another_run(folder, tmp_path):
    train(folder, "--max-update 40 --disable-validation", "tags")
    model = export(folder / "tags/checkpoint_last.pt", folder / "data", tmp_path / "model").path
    theirs, tokenizer = standard(model)
    source, target = PAIRS[1]
    scores = [
        their_score(theirs, tokenizer, f"<2{s}> {source}", target) for s in ("active", "passive")
    ]
    assert scores[0] != pytest.approx(scores[1])
    pipeline = ModelFolder.open(model).pipeline
    ours = pipeline.encode(f"<2active> {source}").split()
    assert tokenizer(f"<2active> {source}").input_ids[:-1] == tokenizer.convert_tokens_to_ids(ours)
    assert "<2" not in Paraphraser.load(model)(source, style="passive")[0]

    tagged = [(f"<2passive> {s}", t) for s, t in PAIRS]
    prepare(tmp_path, tagged, "--like", model, held_out=tagged[:2])
    train(tmp_path, f"--finetune-from-model {model} --lr 0 --stop-min-lr -1 --max-update 1")
    torch.testing.assert_close(weights(tmp_path), weights(folder, "tags"))


def test_another_model_and_float16_are_refused(folder, tmp_path):
    def refusal(flags, where=folder):
        result = train(where, f"--max-update 1 {flags}", "refused", check=False)
        assert result.returncode and "Traceback" not in result.stderr
        return result.stderr

    other = save_model("t5", tmp_path / "other", seed=1)
    assert f"was prepared for {folder / 'base'}, and not" in refusal(f"--pretrained-model {other}")
    assert all("--mixed-precision bf16" in refusal(flag) for flag in ("--fp16", "--amp"))
    assert (
        "needs --task curriculum_translation"
        in in_process(
            "train", folder / "data/bin", "--arch", "pretrained", "--batch-size", 2, check=False
        ).stderr
    )
    prepare(tmp_path, PAIRS, "--tokenizer", "sentencepiece")
    assert "does not hold a pretrained model's tokens" in refusal("", tmp_path)

    moved = shutil.copytree(folder / "base", tmp_path / "moved")
    train(folder, f"--pretrained-model {moved} --max-update 1 --disable-validation", "moved")
    stored = torch.load(folder / "moved/checkpoint_last.pt", weights_only=False)["cfg"]["model"]
    assert json.loads(stored["base_model"])["name"] == str(moved)


def test_a_tokeniser_that_only_transformers_has_goes_all_the_way(tmp_path):
    prepare(
        tmp_path,
        PAIRS,
        "--pretrained-model",
        save_model("byt5", tmp_path / "base"),
        held_out=PAIRS[:1],
    )
    train(tmp_path, "--max-update 2 --disable-validation")
    model = export(tmp_path / "checkpoints/checkpoint_last.pt", tmp_path / "data", tmp_path / "m")
    assert model.pipeline.decode(model.pipeline.encode("Ein Bär.")) == "Ein Bär."
    assert model.settings["ctranslate2"] and len(Paraphraser.load(model.path)("A cat.")) == 1


def test_a_checkpoint_of_other_weights_or_other_frozen_ones_is_not_resumed(folder, tmp_path):
    save, flags = tmp_path / "saved", "--disable-validation --max-update"
    train(folder, f"{flags} 1", save)
    frozen = train(folder, f"{flags} 2 --freeze-embeddings", save, check=False).stderr
    assert "was trained without --freeze-embeddings" in frozen and "Traceback" not in frozen
    train(folder, f"{flags} 2 --freeze-embeddings --reset-optimizer", save)

    tagged = [(f"<2{style}> {s}", t) for style in ("active", "passive") for s, t in PAIRS]
    other = save_model("t5", tmp_path / "other", seed=1)
    prepare(tmp_path, tagged, "--pretrained-model", other, held_out=tagged[:2])
    assert "prepared for other weights" in train(tmp_path, f"{flags} 3", save, check=False).stderr
    model = export(save / "checkpoint_last.pt", folder / "data", tmp_path / "m", int8=False).path
    result = train(tmp_path, f"{flags} 1 --finetune-from-model {model}", check=False)
    assert f"prepare the pairs with --like {model}" in result.stderr


def test_a_checkpoint_without_its_optimiser_is_exported_and_starts_a_run_after_a_move(
    folder, tmp_path, monkeypatch
):
    moved = shutil.copytree(folder / "base", tmp_path / "moved")
    flags = "--max-update 1 --disable-validation"
    train(folder, f"--pretrained-model {moved} {flags}", tmp_path / "first")
    checkpoint = tmp_path / "first/checkpoint_last.pt"
    monkeypatch.setattr(sys, "argv", ["strip_optimizer", str(checkpoint)])
    runpy.run_module("fairseq_curriculum.training.strip_optimizer", run_name="__main__")
    assert "last_optimizer_state" not in load_checkpoint_to_cpu(str(checkpoint))
    model = export(checkpoint, folder / "data", tmp_path / "model", ctranslate2=False).path
    log = train(folder, f"--finetune-from-model {model} {flags}", tmp_path / "second").stdout
    assert f"starting from the weights of {model}" in log
