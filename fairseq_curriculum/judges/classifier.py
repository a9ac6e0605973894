"""Any Hugging Face text classifier, asked about one of its labels."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.judges.judge import Input, Judge


class Classifier(Judge):
    head = "AutoModelForSequenceClassification"
    fix = "choose from {}"
    """What to do if the label is none of the model's."""

    def __init__(self, name: str, label: str, *, device: str | None = None) -> None:
        super().__init__(name, device=device)
        kinds = self.config.architectures or []
        if kinds and not any(kind.endswith("ForSequenceClassification") for kind in kinds):
            raise UserError(f"{name} is a {kinds[0]}; name a model that classifies whole texts")
        if self.config.problem_type == "regression":
            raise UserError(f"{name} predicts a number; name a model that predicts labels")
        labels: dict[int, str] = self.config.id2label
        found = [index for index, own in labels.items() if own == label]
        found += [index for index, own in labels.items() if own.lower() == label.lower()]
        if not found:
            fix = self.fix.format(", ".join(labels.values()))
            raise UserError(f"{name} has no label {label!r}; {fix}")
        self._index, self.label = found[0], labels[found[0]]
        self._independent = (
            len(labels) == 1 or self.config.problem_type == "multi_label_classification"
        )

    @torch.inference_mode()
    def classify(
        self, inputs: Sequence[Input], *, title: str | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """For each text or pair: the label's probability, and whether the model gives that label.

        A model gives its likeliest label. One whose labels are independent, as in detectors of
        several kinds of toxicity, gives every label that has a probability above one half.
        """
        rows = {given: row for row, given in enumerate(dict.fromkeys(inputs))}
        logits = torch.empty(len(rows), self.config.num_labels)
        unit = "pairs" if inputs and isinstance(inputs[0], tuple) else "sentences"
        with self.progress(title, len(rows), unit) as bar:
            for places, batch in self.batches(list(rows)):
                logits[places] = self.model(**batch).logits.cpu()
                bar.update(len(places))
        logits = logits[[rows[given] for given in inputs]].double()
        if self._independent:
            own = logits[:, self._index]
            return own.sigmoid().numpy(), (own > 0).numpy()
        return logits.softmax(1)[:, self._index].numpy(), (logits.argmax(1) == self._index).numpy()
