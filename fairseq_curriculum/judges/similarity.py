"""The cosine between sentence embeddings (Reimers and Gurevych 2019), by sentence-transformers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.judges.judge import WEIGHTS_ONLY, Judge, require_weights
from fairseq_curriculum.storage import hub


class Similarity(Judge):
    """The library builds the model from its files. Our own batches hold less padding than its."""

    def _open(self) -> tuple[Any, Any]:
        hub.require_extra("sentence_transformers", f"the model {self.name}")
        from sentence_transformers import SentenceTransformer, SentenceTransformerModelCardData

        # Or it would ask the hub about the name, even of a folder.
        card = SentenceTransformerModelCardData(local_files_only=True)
        with hub.loading(self.name):
            self.model = SentenceTransformer(
                self.name,
                device=str(self.device),
                model_kwargs=dict(WEIGHTS_ONLY),
                model_card_data=card,
                trust_remote_code=False,
            ).eval()
        modes = [step.pooling_mode for step in self.model if hasattr(step, "pooling_mode")]
        if not modes or (encoder := self.model.transformers_model) is None:
            raise UserError(f"{self.name} is not a transformer with pooling; name a model that is")
        require_weights(self.name, encoder)
        self.pooling = "+".join(np.ravel(modes[0]))
        # The library's default limit includes the two positions that RoBERTa keeps for itself.
        if hasattr(getattr(encoder, "embeddings", None), "padding_idx"):
            usable = encoder.config.max_position_embeddings - 2
            self.model.max_seq_length = min(self.model.max_seq_length, usable)
        return encoder.config, self.model.tokenizer

    @torch.inference_mode()
    def cosines(
        self, pairs: Sequence[tuple[str, str]], *, title: str | None = None
    ) -> NDArray[np.float64]:
        """Equal sentences get 1, and an empty one gets 0 with any other, without the model."""
        found = np.array([first == second for first, second in pairs], np.float64)
        asked = [place for place, pair in enumerate(pairs) if all(pair) and not found[place]]
        distinct = list(dict.fromkeys(sentence for place in asked for sentence in pairs[place]))
        vectors: dict[str, NDArray[np.float32]] = {}
        with self.progress(title, len(distinct)) as bar:
            for places, batch in self.batches(distinct):
                embedded = self.model(batch)["sentence_embedding"][:, : self.model.truncate_dim]
                units = normalize(embedded).cpu().numpy()
                vectors.update(zip((distinct[place] for place in places), units, strict=True))
                bar.update(len(places))
        found[asked] = [vectors[pairs[place][0]] @ vectors[pairs[place][1]] for place in asked]
        return found.clip(-1, 1)
