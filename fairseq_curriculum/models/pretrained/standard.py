"""The fine-tuned network in the forms of transformers and of CTranslate2."""

import copy
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from fairseq_curriculum.models.pretrained.model import Pretrained
from fairseq_curriculum.storage.hub import import_transformers
from fairseq_curriculum.text.symbols import BOS, EOS, PAD, RESERVED, UNK

_BEAM = 5  # as in fairseq-generate and paraphrase
# CTranslate2 reads this from the configuration, where only the first such models state it.
_NORMALISES_BEFORE = {"bart": False, "mbart": True}


def write_configuration(
    model: Pretrained, folder: Path, *, never: Sequence[str], longest: int
) -> None:
    """The base model's settings for search are dropped: BART's would forbid a repeated phrase."""
    config, base = copy.deepcopy(model.network.config), model.base
    config.architectures, config.task_specific_params = [type(model.network).__name__], None
    config.tie_word_embeddings &= base["tied"] or "t5" in config.model_type
    config.save_pretrained(folder)
    start, *forced = base["opening"]
    rows = model.decoder.rows[[*map(model.decoder.dictionary.index, never), UNK]].tolist()
    import_transformers("export").GenerationConfig(
        decoder_start_token_id=start,
        forced_bos_token_id=forced[0] if forced else None,
        eos_token_id=base["reserved"][EOS],
        pad_token_id=base["reserved"][PAD],
        suppress_tokens=sorted(set(rows) - set(forced)),
        max_length=len(base["opening"]) + longest,
        num_beams=_BEAM,
        early_stopping=True,
    ).save_pretrained(folder)


def ctranslate2_spec(model: Pretrained) -> Any:
    """By CTranslate2's own converter, with fairseq's symbols for a vocabulary."""
    from ctranslate2.converters import TransformersConverter

    network, symbols = model.network, model.decoder.dictionary.symbols
    rows = dict(zip(symbols, model.decoder.rows.tolist(), strict=True))
    tokenizer = SimpleNamespace(
        get_vocab=lambda: rows,
        convert_ids_to_tokens={row: symbol for symbol, row in rows.items()}.get,
        bos_token=RESERVED[BOS],
        pad_token=RESERVED[PAD],
        eos_token=RESERVED[EOS],
        unk_token=RESERVED[UNK],
    )
    if (kind := network.config.model_type) in _NORMALISES_BEFORE:
        network.config.normalize_before = _NORMALISES_BEFORE[kind]
    with TemporaryDirectory() as folder:
        network.config.save_pretrained(folder)
        converter = TransformersConverter(folder)
        converter.load_model = lambda *_, **__: network
        converter.load_tokenizer = lambda *_, **__: tokenizer
        spec = converter._load()
    spec.config.add_source_bos = spec.config.add_source_eos = False  # the engine adds the frame
    spec.config.decoder_start_token = tokenizer.convert_ids_to_tokens(model.base["opening"][0])
    return spec
