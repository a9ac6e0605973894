"""The cosine between sentence embeddings (Reimers and Gurevych 2019)."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from fairseq_curriculum.judges.judge import Judge
from fairseq_curriculum.judges.pooling import Pooling


class Similarity(Judge):
    def __init__(self, name: str, *, device: str | None = None) -> None:
        super().__init__(name, device=device)
        self.pooling = Pooling(name)
        self.limit = min(self.limit, self.pooling.limit or self.limit)

    @torch.inference_mode()
    def cosines(
        self, pairs: Sequence[tuple[str, str]], *, title: str | None = None
    ) -> NDArray[np.float64]:
        """Equal sentences get 1, and an empty one gets 0 with any other, without the model."""
        found = np.array([first == second for first, second in pairs], np.float64)
        asked = [place for place, pair in enumerate(pairs) if all(pair) and not found[place]]
        distinct = list(dict.fromkeys(sentence for place in asked for sentence in pairs[place]))
        texts = [text.lower() for text in distinct] if self.pooling.lowercase else distinct
        vectors: dict[str, NDArray[np.float32]] = {}
        with self.progress(title, len(distinct)) as bar:
            for places, batch in self.batches(texts):
                states = self.model(**batch).last_hidden_state
                units = normalize(self.pooling(states, batch["attention_mask"])).cpu().numpy()
                vectors.update(zip((distinct[place] for place in places), units, strict=True))
                bar.update(len(places))
        found[asked] = [vectors[pairs[place][0]] @ vectors[pairs[place][1]] for place in asked]
        return found.clip(-1, 1)
