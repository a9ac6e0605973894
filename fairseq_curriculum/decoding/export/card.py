"""README.md of an exported pretrained model: a model card as the Hugging Face hub shows it."""

import json
import logging
from itertools import islice
from pathlib import Path
from typing import Any

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.folder import CARD_FILE, ModelFolder
from fairseq_curriculum.decoding.paraphraser import Paraphraser
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.storage.lines import LineReader
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.text.pretrained.base_model import BaseModel, is_on_hub
from fairseq_curriculum.text.scripts import unspaced_tokeniser
from fairseq_curriculum.text.symbols import style_tag

logger = logging.getLogger(__name__)

_DEV_SENTENCES = 500
_CARD = """\
---
{header}
---

# A model that rewrites sentences

It is a pretrained model, fine-tuned on pairs of sentences with fairseq-curriculum. The terms of
the base model and of the data apply to it.

## Base model

{base}

## Data

{data}

## Training

{training}

## Scores

{scores}

## Use

With fairseq-curriculum:

    fairseq-curriculum paraphrase MODEL_DIR < sentences.txt

With transformers:

    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("MODEL_DIR")
    model = AutoModelForSeq2SeqLM.from_pretrained("MODEL_DIR")
    output = model.generate(**tokenizer("A sentence to rewrite.", return_tensors="pt"))
    print(tokenizer.decode(output[0], skip_special_tokens=True))
{advice}"""


def write_card(folder: ModelFolder, data: PreparedFolder) -> None:
    base: BaseModel = json.loads(folder.settings["architecture"]["base_model"])
    name, pipeline = base["name"] if is_on_hub(base) else Path(base["name"]).name, folder.pipeline
    header = {"library_name": "transformers", "language": pipeline.language, "tags": ["paraphrase"]}
    header |= {"base_model": name} if is_on_hub(base) else {}
    tags = {"tags": list(map(style_tag, pipeline.styles))} if pipeline.styles else {}
    pairs = {f"{split} pairs": data.counts(split)["pairs"] for split in data.splits}
    advice = ["\nWith transformers, lower-case the sentence first.\n"] * pipeline.lowercase
    advice += ["\nBegin the sentence with one of the tags under Data, and a space.\n"] * bool(tags)
    card = _CARD.format(
        header="\n".join(f"{key}: {json.dumps(value)}" for key, value in header.items()),
        base=_block({"name": name, "revision": base["revision"]}),
        data=_block({"corpus": data.corpus, **pairs, **tags}),
        training=_block({k: v for k, v in folder.settings["training"].items() if v is not None}),
        scores=_scores(folder, data),
        advice="".join(advice),
    )
    write_text(folder.path / CARD_FILE, card)


def _block(facts: dict[str, Any]) -> str:
    """Indented, so that no name is read as Markdown."""
    return "\n".join(
        f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()
    )


def _scores(folder: ModelFolder, data: PreparedFolder) -> str:
    if "valid" not in data.splits or not data.source("valid").is_file():
        return "The prepared folder has no dev sentences."
    sources, *references = map(_first_lines, [data.source("valid"), *data.references("valid")])
    logger.info(f"scoring {len(sources):,} dev sentences for the model card")
    lines, paraphraser = sources, Paraphraser.load(folder.path)
    if styles := data.style("valid"):
        asked = zip(_first_lines(styles), sources, strict=True)
        lines = [f"{style_tag(style)} {line}" if style else line for style, line in asked]
    style = None if folder.pipeline.untagged else next(iter(paraphraser.styles), None)
    outputs = [texts[0] for texts in paraphraser(lines, mode="rewrite", style=style)]
    report = score(
        {"model": outputs},
        source=sources,
        references=[lines for lines in references if any(lines)],
        metrics=["bleu", "self-bleu", "copy-rate"],
        tokenize=unspaced_tokeniser(folder.pipeline.language),
    )
    return (
        f"On the first {len(sources):,} dev sentences, from `paraphrase --mode rewrite`. The row "
        f"named copy scores the unchanged source.\n\n{report.render('markdown')}"
    )


def _first_lines(path: Path) -> list[str]:
    return list(islice(LineReader().lines(path), _DEV_SENTENCES))
