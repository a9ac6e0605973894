"""How a pretrained model meets its prepared folder, and its forms for other tools."""

import copy
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.family import Family, NoCTranslate2Error, Settings
from fairseq_curriculum.models.pretrained.model import Pretrained
from fairseq_curriculum.storage.hub import import_transformers
from fairseq_curriculum.storage.paths import expanded
from fairseq_curriculum.text.pretrained.base_model import FLAG, full_name, is_in
from fairseq_curriculum.text.pretrained.pipeline import PRETRAINED, PretrainedPipeline
from fairseq_curriculum.text.pretrained.sharing import shared_base, shared_tokenizer
from fairseq_curriculum.text.symbols import BOS, EOS, PAD, RESERVED, UNK

# CTranslate2 reads this from the configuration, where only the first such models state it.
_NORMALISES_BEFORE = {"bart": False, "mbart": True}


class _PretrainedModels(Family):
    def architecture(self, given: Settings) -> dict[str, Any]:
        return {"base_model": json.dumps(shared_base(json.loads(given["base_model"])))}

    def shared(self, pipeline: Any) -> Any:
        base, files = shared_base(pipeline.base), shared_tokenizer(pipeline.files)
        return replace(pipeline, base=base, files=files)

    def bind_to_data(self, cfg: Any, data: Path) -> None:
        """Sets a new model's `base_model`, and refuses data that was prepared for another."""
        if cfg.base_model:
            return
        folder, given = PreparedFolder.around(data), cfg.pretrained_model
        remedy = f"the bin folder of `fairseq-curriculum prepare ... {FLAG} {given or 'NAME'}`"
        if not (folder and isinstance(folder.pipeline, PretrainedPipeline)):
            raise UserError(f"{data} does not hold a pretrained model's tokens; train on {remedy}")
        base = folder.pipeline.base.copy()
        if given and base["name"] not in (given, str(expanded(given).resolve())):
            if not is_in(base, full_name(given)):
                raise UserError(
                    f"{data} was prepared for {base['name']}, and not for {given}; give {FLAG} "
                    f"{base['name']}, or train on {remedy}"
                )
            base["name"] = full_name(given)
        cfg.base_model = json.dumps(base)

    def check_start(self, path: Path, stored: Settings, given: Settings) -> None:
        old, new = (json.loads(settings["base_model"]) for settings in (stored, given))
        if old["revision"] != new["revision"]:  # their names may differ, since a folder can move
            remedy = "give a new --save-dir, or the data that the checkpoint was trained on"
            raise UserError(
                f"{path} began as {old['name']}, but the data was prepared for other weights, "
                f"those of {new['name']}; "
                + (f"prepare the pairs with --like {path}" if path.is_dir() else remedy)
            )

    def stored(self, model: Pretrained) -> Any:
        return model.network

    def write_own_files(self, model: Any, folder: Path, never: Sequence[str], longest: int) -> None:
        """Without the base model's settings for search: BART's would forbid a repeated phrase."""
        config, base = copy.deepcopy(model.network.config), model.base
        config.architectures, config.task_specific_params = [type(model.network).__name__], None
        config.tie_word_embeddings = base["tied"]  # transformers 4 would discard an output layer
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
        ).save_pretrained(folder)

    def write_search(self, folder: Path, beam: int, length_penalty: float) -> None:
        search = import_transformers("export").GenerationConfig.from_pretrained(folder)
        if beam > 1:  # transformers refuses these settings for a greedy search
            search.update(num_beams=beam, length_penalty=length_penalty, early_stopping=True)
        search.save_pretrained(folder)

    def ctranslate2_spec(self, model: Pretrained) -> Any:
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
        if kind == "mt5":  # it never scales, but the converter takes it for a tied T5
            network.config.scale_decoder_outputs = False
        with TemporaryDirectory() as folder:
            network.config.save_pretrained(folder)
            converter = TransformersConverter(folder)
            converter.load_model = lambda *_, **__: network
            converter.load_tokenizer = lambda *_, **__: tokenizer
            try:
                spec = converter._load()
            except (AttributeError, KeyError, ValueError) as error:
                raise NoCTranslate2Error(f"it cannot convert this {kind} model") from error
        spec.config.add_source_bos = spec.config.add_source_eos = False  # the engine adds the frame
        spec.config.decoder_start_token = tokenizer.convert_ids_to_tokens(model.base["opening"][0])
        return spec


FAMILY = _PretrainedModels(
    models=[PRETRAINED],
    settings=["base_model"],
    adjustable=["base_model"],  # `check_start` compares what matters in it
    gains_from_int8=True,
)
