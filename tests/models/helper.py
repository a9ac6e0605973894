"""Tiny models built as fairseq-train builds them, and a task that they can master."""

import itertools
import random
from argparse import Namespace

import torch
from fairseq import models, options
from fairseq.data import Dictionary
from fairseq.data.data_utils import collate_tokens

from training.in_process import in_process

PAD, EOS = 1, 2
WORDS = list("abcdefgh")
TINY = "--encoder-embed-dim 16 --encoder-layers 2 --encoder-attention-heads 2 "
TINY += "--encoder-ffn-embed-dim 32"
VARIANTS = [
    "transeq",
    "transeq_trans",
    "transeq_seq",
    "transeq --decoder-attention",
    "transeq --copy-gate --share-all-embeddings",
    "transeq_trans --copy-gate --gru-dim 24 --decoder-embed-dim 8",
    "transeq_seq --copy-tracking --bidirectional-gru --gru-dim 9",
    "transeq_small",
]


def dictionary(words=WORDS):
    result = Dictionary()
    for word in words:
        result.add_symbol(word)
    return result


def build(flags, source=None, target=None, *, sizes=TINY, seed=1):
    arch, *rest = flags.split()
    arguments = ["data", "--arch", arch, *sizes.split(), *rest]
    args = options.parse_args_and_arch(options.get_training_parser(), arguments)
    source = source or dictionary()
    torch.manual_seed(seed)
    task = Namespace(source_dictionary=source, target_dictionary=target or source)
    return models.build_model(args, task).eval()


def build_as_if_trained(flags, **options):
    return with_random_blocks(build(flags, **options))


def with_random_blocks(model):
    """A new TRANSEQ's blocks add nothing, which would hide any fault in them."""
    for name, parameter in model.named_parameters():
        if name.startswith("encoder.transformer.layers.") and not parameter.any():
            torch.nn.init.normal_(parameter, std=0.25)
    return model


def batch(sources, targets, *, left_source=True, left_target=False, columns=None):
    """The model's inputs for sentences of token ids."""

    def collated(rows, left, **others):
        rows = [torch.tensor([*row, EOS]) for row in rows]
        return collate_tokens(rows, PAD, EOS, left, pad_to_length=columns, **others)

    return {
        "src_tokens": collated(sources, left_source),
        "src_lengths": torch.tensor([len(row) + 1 for row in sources]),
        "prev_output_tokens": collated(targets, left_target, move_eos_to_beginning=True),
    }


def log_probs(model, inputs):
    return model.get_normalized_probs(model(**inputs), log_probs=True)


def reversal_data(folder):
    """Binarises a task of reversing three letters. No held-out source is in training."""
    rows = list(itertools.product(WORDS, repeat=3))
    random.Random(1).shuffle(rows)
    for split, part in {"test": rows[:50], "valid": rows[50:100], "train": rows[100:] * 8}.items():
        for side, step in [("src", 1), ("tgt", -1)]:
            text = "".join(" ".join(row[::step]) + "\n" for row in part)
            (folder / f"{split}.{side}").write_text(text)
    in_process(
        "preprocess", "-s", "src", "-t", "tgt", "--trainpref", "train", "--validpref", "valid",
        "--testpref", "test", "--joined-dictionary", "--destdir", "bin", cwd=folder,
    )  # fmt: skip
    return folder / "bin"


def training_flags(data, folder, flags, updates):
    common = (
        "--encoder-embed-dim 48 --encoder-layers 1 --encoder-attention-heads 2 "
        "--encoder-ffn-embed-dim 64 --dropout 0 --optimizer adam --lr 0.01 --clip-norm 1 "
        "--batch-size 32 --num-workers 0 --no-epoch-checkpoints --log-format simple "
        "--save-interval 100 --disable-validation --lr-scheduler polynomial_decay "
        f"--total-num-update {updates} --warmup-updates {updates // 10}"
    )
    return [data, *common.split(), "--save-dir", folder, "--max-update", updates,
            "--arch", *flags.split()]  # fmt: skip


def train(data, folder, flags, updates, **options):
    return in_process("train", *training_flags(data, folder, flags, updates), **options)


def generate(data, folder, *flags):
    """{id: {"T": [reference], "H": [score, hypothesis], ...}} from fairseq-generate."""
    log = in_process("generate", data, "--path", folder / "checkpoint_last.pt", *flags).stdout
    rows = {}
    for line in log.splitlines():
        if line[1:2] == "-":
            label, *fields = line.split("\t")
            rows.setdefault(int(label[2:]), {})[label[0]] = fields
    assert len(rows) == 50
    return rows


def accuracy(rows):
    return sum(row["H"][1] == row["T"][0] for row in rows.values()) / len(rows)


def weights(folder):
    return torch.load(folder / "checkpoint_last.pt", map_location="cpu")["model"]
