"""Whether two sentences say the same: each must follow from the other, by a model of inference."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.judges.classifier import Classifier

Pairs = Sequence[tuple[str, str]]


class Entailment(Classifier):
    """Equal sentences entail each other, and an empty one entails no other, unasked."""

    fix = "name a model of natural language inference (NLI), in place of one with {}"
    threshold = 0.5
    """A sentence follows from another if the probability of that is above this."""

    def __init__(self, name: str, *, device: str | None = None) -> None:
        super().__init__(name, "entailment", device=device)

    def entails(self, pairs: Pairs, *, title: str | None = None) -> NDArray[np.float64]:
        """The probability that the second sentence of each pair follows from the first."""
        found = np.array([first == second for first, second in pairs], np.float64)
        asked = [place for place, pair in enumerate(pairs) if all(pair) and not found[place]]
        found[asked] = self.classify([pairs[place] for place in asked], title=title)[0]
        return found

    def mutual(self, pairs: Pairs, *, title: str | None = None) -> NDArray[np.float64]:
        """The smaller of the two directions' probabilities."""
        both = self.entails([*pairs, *((second, first) for first, second in pairs)], title=title)
        return np.asarray(both.reshape(2, -1).min(axis=0))

    def agreement(self, pairs: Pairs) -> NDArray[np.float64]:
        """`mutual`, except that where the first direction fails, the second is not asked for."""
        found = self.entails(pairs)
        passed = found > self.threshold
        backwards = [(second, first) for first, second in compress(pairs, passed)]
        found[passed] = np.minimum(found[passed], self.entails(backwards))
        return found

    def faithful(self, pairs: Pairs) -> NDArray[np.bool_]:
        return self.agreement(pairs) > self.threshold
