"""Tiny Hugging Face models with random weights, and real ones where the hub delivers them."""

import contextlib
import io
import json
import shutil
from types import SimpleNamespace
from unittest import mock

import pytest
import tokenizers
import torch
import transformers

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.corpora import preparation
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.hub import loading
from support import built_once, export
from training.in_process import in_process

NOUNS = ["cat", "bobcat", "dog", "river", "teacher", "garden", "window", "story"]
PAIRS = [
    (f"The {one} saw a {other}{' again' * (i % 4)}.", f"A {other} was seen by the {one}.")
    for i, (one, other) in enumerate((one, other) for one in NOUNS for other in NOUNS)
]
TEXT = [sentence for pair in PAIRS for sentence in pair] + ["Why? Is n't it, / Z"]
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
BART = {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.3} | {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}


def _t5_tokenizer():
    words = sorted({f"▁{word.strip('.')}" for line in TEXT for word in line.split()} - {"▁bobcat"})
    letters = sorted(set("▁".join(TEXT)) - {" "})
    vocab = [(s, 0.0) for s in ("<pad>", "</s>", "<unk>")] + [(word, -2.0) for word in words]
    return transformers.T5Tokenizer(vocab=vocab + [(c, -5.0) for c in letters], extra_ids=2)


def _bart_tokenizer():
    learner = tokenizers.ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    learner.train_from_iterator(TEXT, vocab_size=310, special_tokens=special, show_progress=False)
    model = json.loads(learner.to_str())["model"]
    return transformers.RobertaTokenizer(model["vocab"], list(map(tuple, model["merges"])))


def save_model(kind, folder, seed=0):
    """T5 has spare rows, as the real one does. Flan's output layer is a tensor of its own."""
    torch.manual_seed(seed)
    tokenizer = {"bart": _bart_tokenizer, "byt5": transformers.ByT5Tokenizer}.get(
        kind, _t5_tokenizer
    )()
    if kind == "bart":
        config = transformers.BartConfig(vocab_size=len(tokenizer), **BART)
    else:
        flan = {"tie_word_embeddings": False, "feed_forward_proj": "gated-gelu"}
        config = transformers.T5Config(
            vocab_size=len(tokenizer) + 3 * (kind == "t5"),
            decoder_start_token_id=0,
            **T5 | (flan if kind == "flan" else {}),
        )
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    if kind == "flan":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 4)
    if kind == "bart":
        model.final_logits_bias.normal_()
        model.generation_config.no_repeat_ngram_size = 3
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_relative(kind, folder):
    """Another kind of encoder-decoder, with BART's tokeniser."""
    torch.manual_seed(0)
    tokenizer = _bart_tokenizer()
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 2}
    sizes = (T5 if "t5" in kind else BART) | ids | {"vocab_size": len(tokenizer)}
    if kind == "led":
        sizes |= {"max_encoder_position_embeddings": 48, "max_decoder_position_embeddings": 32}
        sizes |= {"attention_window": 4}
        del sizes["max_position_embeddings"]
    config = transformers.AutoConfig.for_model(kind, **sizes)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def real_model(name):
    try:
        with loading(name):
            transformers.utils.cached_file(name, "model.safetensors")
    except UserError as error:
        pytest.skip(f"needs the hub: {error}")
    return name


def _preprocess(command, cwd):
    in_process(command.tool, *command.words, cwd=cwd)


def prepare(folder, pairs, *options, held_out=PAIRS[:6]):
    """Returns the summary, and writes `folder`/data."""
    for name, rows in {"train": pairs, "held": held_out}.items():
        lines = "".join(json.dumps({"source": s, "target": t}) + "\n" for s, t in rows)
        (folder / f"{name}.jsonl").write_text(lines)
    held = [
        "--split",
        "random",
        "--valid",
        folder / "held.jsonl",
        "--test",
        folder / "held.jsonl",
        "--workers",
        1,
    ]
    arguments = ["prepare", "pairs", folder / "train.jsonl", folder / "data", *held, *options]
    here = mock.patch.object(preparation, "run_preprocess", _preprocess)
    with here, contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(list(map(str, arguments))) == 0
    return out.getvalue()


def train_flags(folder, flags, save="checkpoints"):
    return [
        folder / "data/bin", "--task", "curriculum_translation", "--arch", "pretrained",
        "--criterion", "fused_cross_entropy", "--optimizer", "fused_adam", "--lr", 0.02,
        "--batch-size", 16, "--competence-steps", 6, "--num-workers", 0, "--log-format", "json",
        "--validate-interval", 1000, "--save-interval", 1000, "--no-epoch-checkpoints",
        "--save-dir", folder / save, *flags.split(),
    ]  # fmt: skip


def train(folder, flags, save="checkpoints", **options):
    return in_process("train", *train_flags(folder, flags, save), "--cpu", **options)


def weights(folder, save="checkpoints"):
    return torch.load(folder / save / "checkpoint_last.pt", weights_only=False)["model"]


def fine_tuned(kind):
    """And exported in float32. The base model is deleted once the first update has read it."""

    def build(folder):
        base = save_model(kind, folder / "base")
        prepare(folder, PAIRS, "--pretrained-model", base)
        train(folder, f"--pretrained-model {base} --max-update 1")
        shutil.rmtree(base)
        flags = '--max-update 60 --eval-bleu --eval-bleu-print-samples --eval-bleu-args {"beam":1}'
        log = train(folder, f"--pretrained-model {base} {flags}").stdout
        checkpoint, model = folder / "checkpoints/checkpoint_last.pt", folder / "model"
        export(checkpoint, folder / "data", model, ctranslate2=True, int8=False, mode="paraphrase")
        return SimpleNamespace(
            kind=kind, folder=folder, checkpoint=checkpoint, model=model, log=log
        )

    return built_once(f"tuned-{kind}", build)
