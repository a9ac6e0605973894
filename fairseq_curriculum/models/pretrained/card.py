"""README.md of an exported pretrained model: a model card as the Hugging Face hub shows it."""

import json
from typing import Any

from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.models.family import Settings
from fairseq_curriculum.text.pretrained.base_model import BaseModel, is_on_hub
from fairseq_curriculum.text.symbols import style_tag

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


def card(settings: Settings, data: PreparedFolder, dev: Report | None) -> str:
    """`settings` are those of model.json, and `dev` scores the model on some dev sentences."""
    base: BaseModel = json.loads(settings["architecture"]["base_model"])
    name, pipeline = base["name"], data.pipeline
    header = {"library_name": "transformers", "language": pipeline.language, "tags": ["paraphrase"]}
    header |= {"base_model": name} if is_on_hub(base) else {}
    tags = {"tags": list(map(style_tag, pipeline.styles))} if pipeline.styles else {}
    pairs = {f"{split} pairs": data.counts(split)["pairs"] for split in data.splits}
    advice = "\nWith transformers, lower-case the sentence first.\n" if pipeline.lowercase else ""
    advice += "\nBegin the sentence with one of the tags under Data, and a space.\n" if tags else ""
    scores = "The prepared folder has no dev sentences."
    if dev:
        scores = (
            f"On {dev.sentences:,} dev sentences, from `paraphrase --mode rewrite --no-lookup`. "
            f"The row named copy scores the unchanged source.\n\n{dev.render('markdown')}"
        )
    return _CARD.format(
        header="\n".join(f"{key}: {json.dumps(value)}" for key, value in header.items()),
        base=_block({"name": name, "revision": base["revision"]}),
        data=_block({"corpus": data.corpus, **pairs, **tags}),
        training=_block({k: v for k, v in settings["training"].items() if v is not None}),
        scores=scores,
        advice=advice,
    )


def _block(facts: dict[str, Any]) -> str:
    """Indented, so that no name is read as Markdown."""
    return "\n".join(
        f"    {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in facts.items()
    )
