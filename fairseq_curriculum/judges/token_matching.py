"""BERTScore (Zhang et al. 2020): each token is matched with the nearest one in the other sentence.

The bert-score package is not used: with transformers 5 it fails on an empty sentence, and no longer
gives RoBERTa the leading space that the published scores rest on.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.judges.judge import Judge

# The layers that the metric's authors found best, by the last part of a model's name.
LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "distilroberta-base": 5,
    "distilbert-base-uncased": 5,
    "distilbert-base-multilingual-cased": 5,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "bert-base-chinese": 8,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
    "deberta-xlarge-mnli": 40,
}
# Token vectors take some 4 kB each, so only this much text is encoded before it is matched.
_CHUNK_CHARACTERS = 400_000

Group = tuple[Sequence[str], Sequence[str]]
"""One sentence's outputs, and its references."""


class Embedded(NamedTuple):
    units: NDArray[np.float32]
    """(tokens, width)"""
    counted: NDArray[np.bool_]
    """False for the symbols that start and end a sentence, which can only be matched."""


def f1(output: Embedded, reference: Embedded) -> float:
    if not (output.counted.any() and reference.counted.any()):
        return 0.0
    cosines = output.units @ reference.units.T
    precision = float(cosines.max(axis=1)[output.counted].mean())
    recall = float(cosines.max(axis=0)[reference.counted].mean())
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


class TokenMatching(Judge):
    typed_symbols = True

    def __init__(self, name: str, layer: int | None = None, *, device: str | None = None) -> None:
        super().__init__(name, device=device)
        depth = self.config.num_hidden_layers
        if layer is None and (layer := LAYERS.get(name.rstrip("/").rpartition("/")[2])) is None:
            raise UserError(
                f"BERTScore's best layer of {name} is not known; choose one from 1 to {depth} "
                "with --bertscore-layer"
            )
        if not 1 <= layer <= depth:
            raise UserError(f"{name} has no layer {layer}; give --bertscore-layer 1 to {depth}")
        self.layer = self.config.num_hidden_layers = layer  # the later ones are never loaded
        kinds = (self.transformers.RobertaTokenizer, self.transformers.GPT2Tokenizer)
        self.space = " " if isinstance(self.tokenizer, kinds) else ""
        """These tokenisers would spell a sentence's first word unlike any other."""

    def best_f1(self, groups: Sequence[Group], *, title: str | None = None) -> NDArray[np.float64]:
        """Each output against its best reference, as (groups, outputs). An empty output gets 0."""
        last_use = {text: n for n, group in enumerate(groups) for text in _texts(group)}
        held: dict[str, Embedded] = {}
        found = []
        ends = np.cumsum([sum(map(len, _texts(group))) for group in groups])
        with self.progress(title, len(last_use)) as bar:
            for _, chunk in groupby(range(len(groups)), lambda n: ends[n] // _CHUNK_CHARACTERS):
                numbers = list(chunk)
                texts = dict.fromkeys(text for n in numbers for text in _texts(groups[n]))
                for text, embedded in self._embed([text for text in texts if text not in held]):
                    held[text] = embedded
                    bar.update()
                for outputs, references in (groups[number] for number in numbers):
                    best = {
                        output: max(f1(held[output], held[text]) for text in references)
                        for output in set(filter(None, outputs))
                    }
                    found.append([best.get(output, 0.0) for output in outputs])
                held = {text: own for text, own in held.items() if last_use[text] > numbers[-1]}
        return np.array(found)

    @torch.inference_mode()
    def _embed(self, texts: list[str]) -> Iterator[tuple[str, Embedded]]:
        ends = [self.tokenizer.cls_token_id, self.tokenizer.sep_token_id]
        for places, batch in self.batches([self.space + text for text in texts]):
            units = normalize(self.model(**batch).last_hidden_state, dim=-1).cpu().numpy()
            real = batch["attention_mask"].bool().cpu().numpy()
            counted = ~np.isin(batch["input_ids"].cpu().numpy(), [e for e in ends if e is not None])
            for row, place in enumerate(places):
                yield texts[place], Embedded(units[row, real[row]], counted[row, real[row]])


def _texts(group: Group) -> list[str]:
    return [text for side in group for text in side if text]
