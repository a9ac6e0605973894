"""What was compared, on what, in words that need no manual."""

import re
from collections.abc import Iterator

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.experiments.recipe.loading import Arm
from fairseq_curriculum.experiments.report.document import Block, Heading, Table, Text
from fairseq_curriculum.experiments.report.results import Results

_CORPORA = {"quora": "Quora's duplicate questions", "gyafc": "GYAFC", "mscoco": "MSCOCO's captions"}
# What a curriculum begins with: easy first, and hard first.
_BEGINNINGS = {
    "edit-distance": ("need the fewest edits from source to target", "need the most edits"),
    "length": ("have the shortest sources", "have the longest sources"),
    "rarity": ("have the fewest and commonest source words", "have the most and rarest words"),
    "loss": ("a trained model finds easiest", "a trained model finds hardest"),
}


def description(text: str) -> list[Block]:
    """The user's own words. As in Markdown, only a blank line starts a paragraph."""
    return [Text(" ".join(part.split())) for part in re.split(r"\n\s*\n", text) if part.strip()]


def subject(results: Results) -> str:
    """The corpus and the direction of rewriting."""
    folder, flags = results.prepared, results.recipe["prepare"]
    file = results.input.resolve().name
    place = f"in the {'folder' if results.input.is_dir() else 'file'} “{file}”"
    corpus = f"{_CORPORA[folder.corpus]} ({file})" if folder.corpus in _CORPORA else place
    sentences = [f"The corpus is {corpus}."]
    if folder.styles:
        sentences.append(f"Each source is rewritten into one of: {', '.join(folder.styles)}.")
    elif "source-column" in flags and "target-column" in flags:
        sentences.append(
            f"The direction is from its column {flags['source-column']} to "
            f"{flags['target-column']}."
        )
    if pair := folder.manifest.get("first_pair"):
        source, target = (text if len(text) <= 200 else f"{text[:200]}…" for text in pair[:2])
        sentences.append(f"A model learns to rewrite a source such as “{source}” as “{target}”")
    return " ".join(sentences)


def terms(results: Results) -> Iterator[Block]:
    recipe = results.recipe
    yield Heading("What was compared", 2)
    yield Text(
        "An arm is one way of training, and each arm is trained once for each seed, which sets "
        f"its random choices. The others are compared with {recipe.baseline.label}. The copy row "
        "scores the unchanged source: a model is useful only if it does better."
    )
    if any(arm.has_curriculum for arm in recipe.arms):
        yield Text(
            "A curriculum sorts the training pairs by a difficulty, and starts with a small share "
            "of them. That share, the competence, grows with each update of the weights. T is the "
            "update from which all pairs are admitted."
        )
    flags = {run.arm.name: run.train.flags for run in results.part.runs}
    rows = [[arm.label, _model(flags[arm.name]), _order(arm)] for arm in recipe.baseline_first]
    yield Table(["arm", "model", "training"], rows, labels=3)


def _model(flags: Flags) -> str:
    return str(flags.get("pretrained-model") or flags.get("arch", ""))


def _order(arm: Arm) -> str:
    difficulty = str(arm.train["difficulty"])
    if not arm.has_curriculum:
        return "all pairs from the start, with no curriculum"
    if difficulty == "random":
        return "admits pairs at a curriculum's pace, but in a random order"
    hard = arm.train.get("difficulty-order") == "hard-first"
    by_name = (f"have the lowest {difficulty}", f"have the highest {difficulty}")
    return f"begins with the pairs that {_BEGINNINGS.get(difficulty, by_name)[hard]}"
