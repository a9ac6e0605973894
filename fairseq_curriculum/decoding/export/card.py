"""A model folder's README.md: a model card, as the Hugging Face hub shows it.

It holds no path and no sentence of the pairs, so the folder can be shared.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairseq_curriculum.decoding.corrections import CORRECTIONS_FILE
from fairseq_curriculum.decoding.export.mode import MODE_MEANINGS
from fairseq_curriculum.decoding.folder import (
    CARD_FILE,
    SETTINGS,
    SETTINGS_FILE,
    UNTUNED,
    ModelFolder,
    Scores,
    checksums,
)
from fairseq_curriculum.evaluation.markup import table
from fairseq_curriculum.evaluation.metrics import BY_NAME
from fairseq_curriculum.evaluation.report import Report
from fairseq_curriculum.storage.staging import write_text
from fairseq_curriculum.text.languages import UNDETERMINED
from fairseq_curriculum.text.pretrained.base_model import is_on_hub
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.text.symbols import style_tag

METRICS = ["bleu", "ibleu", "self-bleu", "copy-rate"]

_CARD = """\
---
{header}
---

# A model that {verb} sentences

It was {origin} on {pairs:,} pairs of sentences with fairseq-curriculum. The terms of {owners}
apply to it. Its mode is {mode}: {meaning}.

{facts}

## Scores

{scores}

## Use

    fairseq-curriculum paraphrase MODEL_DIR < sentences.txt
    fairseq-curriculum serve MODEL_DIR

In Python:

    from fairseq_curriculum import Paraphraser

    Paraphraser.load("MODEL_DIR").paraphrase("A sentence to rewrite.")
{advice}
## Training

{training}
"""
_WITH_TRANSFORMERS = """
With transformers:

    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("MODEL_DIR")
    model = AutoModelForSeq2SeqLM.from_pretrained("MODEL_DIR")
    output = model.generate(**tokenizer("A sentence to rewrite.", return_tensors="pt"))
    print(tokenizer.decode(output[0], skip_special_tokens=True))
"""
_ROWS = {
    "copy": "The row named copy scores the unchanged source.",
    "lookup": "The lookup replaces each word by its commonest rewrite in the training pairs.",
    "old": "The row named old is the parent, from which training went on.",
}


def stored_scores(report: Report, splits: Sequence[str]) -> Scores:
    return Scores(
        split="dev" if list(splits) == ["valid"] else "test",
        sentences=report.sentences,
        systems={
            system: {metric: round(score.score, 2) for metric, score in row.items()}
            for system, row in report.systems.items()
        },
    )


def record_scores(folder: ModelFolder, scores: Scores) -> None:
    """In a finished folder. A card that the user has edited stays as it is."""
    settings, stored = folder.settings, folder.settings.get("checksums", {})
    if settings.get("scores") == scores or "scores" not in settings:  # as in release 0.1.0
        return
    settings["scores"] = scores
    was_edited = not SETTINGS.is_as_written(folder.path / SETTINGS_FILE)
    if not was_edited and checksums(folder.path, [CARD_FILE]).get(CARD_FILE) == stored[CARD_FILE]:
        write_card(folder.path, folder)
        stored |= checksums(folder.path, [CARD_FILE])
    if not was_edited:
        SETTINGS.write(folder.path / SETTINGS_FILE, settings)


def write_card(path: Path, folder: ModelFolder) -> None:
    settings, pipeline, training = folder.settings, folder.pipeline, folder.settings["training"]
    language = None if pipeline.language == UNDETERMINED else pipeline.language
    header: dict[str, Any] = {"language": language, "tags": ["paraphrase"]}
    facts = {
        "language": language or "not stated",
        "tags": list(map(style_tag, pipeline.styles)) or None,
        "answers by the word lookup": settings.get("decoding", UNTUNED)["lookup"] or None,
        "answers some sources by a stored correction": (path / CORRECTIONS_FILE).is_file() or None,
        "parameters": settings["parameters"],
        "fingerprint": folder.fingerprint,
        "parent's fingerprint": training.get("parent"),
    }
    origin, owners, advice = "trained", "the data", ""
    if isinstance(pipeline, PretrainedPipeline):
        base = pipeline.base
        origin, owners, advice = "fine-tuned", "the base model and the data", _WITH_TRANSFORMERS
        header = {"library_name": "transformers"} | header
        header["base_model"] = base["name"] if is_on_hub(base) else None
        facts |= {"base model": base["name"], "revision": base["revision"]}
        if pipeline.lowercase:
            advice += "\nWith transformers, lower-case the sentence first.\n"
    if pipeline.styles:
        advice += "\nBegin the sentence with one of the tags above, and a space.\n"
    card = _CARD.format(
        header=_lines(header),
        verb=f"{settings['mode']}s",
        origin=origin,
        pairs=training["pairs"],
        owners=owners,
        mode=settings["mode"],
        meaning=MODE_MEANINGS[settings["mode"]],
        facts=_lines(facts, indent=4),
        scores=_scores(settings.get("scores")),
        advice=advice,
        training=_lines({key: training[key] for key in training if key != "parent"}, indent=4),
    )
    write_text(path / CARD_FILE, card)


def _scores(scores: Scores | None) -> str:
    if not scores:
        return "It was not scored on held-out pairs."
    systems = scores["systems"]
    head = ["system", *(BY_NAME[name].heading for name in systems["copy"])]
    rows = [[name, *(f"{score:z.2f}" for score in row.values())] for name, row in systems.items()]
    about = (
        f"Out of 100, on {scores['sentences']:,} {scores['split']} sentences that it did not learn."
    )
    notes = [about, *(note for name, note in _ROWS.items() if name in systems)]
    if scores["split"] == "dev":
        notes.append("Dev scores flatter a model that was chosen on them.")
    return "\n".join([*notes, "", table(head, rows, "markdown")])


def _lines(facts: Mapping[str, Any], indent: int = 0) -> str:
    """Indented, no name is read as Markdown."""
    return "\n".join(
        f"{' ' * indent}{key}: {json.dumps(value, ensure_ascii=False)}"
        for key, value in facts.items()
        if value is not None
    )
