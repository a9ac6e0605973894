"""Tiny models with random weights, and the way to the real ones."""

import json
from contextlib import contextmanager

import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from evaluation.helpers import sentences
from fairseq_curriculum.errors import UserError

LIMIT = 64
NLI = ["contradiction", "ENTAILMENT", "neutral"]
_SHAPE = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.3,  # large enough that sentences differ
}


def _save(folder, kind, config, tokenizer):
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def bert(folder, labels=None, **settings):
    words = sorted({word.strip(".,").lower() for line in sentences(50) for word in line.split()})
    symbols = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"[].,'", "sep", *words]
    vocabulary = {symbol: number for number, symbol in enumerate(symbols)}
    tokenizer = transformers.BertTokenizer(vocab=vocabulary, model_max_length=LIMIT)
    if labels:
        settings["id2label"] = dict(enumerate(labels))
    config = transformers.BertConfig(vocab_size=len(symbols), **_SHAPE | settings)
    kind = transformers.BertForSequenceClassification if labels else transformers.BertModel
    return _save(folder, kind, config, tokenizer)


def roberta(folder, **tokenising):
    """It spells text in bytes. Its weights do not depend on `tokenising`."""
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    vocabulary = {symbol: number for number, symbol in enumerate(symbols)}
    tokenizer = transformers.RobertaTokenizer(vocab=vocabulary, merges=[], **tokenising)
    config = transformers.RobertaConfig(
        vocab_size=len(symbols), max_position_embeddings=LIMIT + 2, **_SHAPE
    )
    return _save(folder, transformers.RobertaModel, config, tokenizer)


def sentence_transformer(folder, steps, *, inside="", **settings):
    """A BERT with sentence-transformers' files. `steps` maps each kind to its settings."""
    bert(folder / inside)
    (folder / inside / "sentence_bert_config.json").write_text(json.dumps(settings))
    modules = [{"name": "0", "path": inside, "type": "sentence_transformers.models.Transformer"}]
    for kind, own in steps.items():
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(own))
        modules.append({"name": kind, "path": kind, "type": f"sentence_transformers.models.{kind}"})
    (folder / "modules.json").write_text(json.dumps(modules))
    return str(folder)


def pooling(**modes):
    return {"Pooling": {"word_embedding_dimension": 16, **modes}}


def alone(name, kind, *texts):
    """What transformers gives for one text or pair, with no batch and no padding."""
    inputs = transformers.AutoTokenizer.from_pretrained(name)(*texts, return_tensors="pt")
    with torch.no_grad():
        return getattr(transformers, kind).from_pretrained(name)(**inputs)[0][0]


@contextmanager
def skipped_without_the_hub():
    try:
        yield
    except UserError as error:
        if "cannot load the model" not in str(error) or "name a whole" in str(error):
            raise
        pytest.skip(str(error))
