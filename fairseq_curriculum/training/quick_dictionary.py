"""fairseq's dictionary, with a quicker way of encoding a line."""

from collections.abc import Callable

import numpy as np
import torch
from fairseq.data import Dictionary
from fairseq.tokenizer import tokenize_line


class QuickDictionary(Dictionary):
    """fairseq fills a tensor id by id, which is where most of fairseq-preprocess's time goes."""

    def encode_line(
        self,
        line: str,
        line_tokenizer: Callable[[str], list[str]] = tokenize_line,
        add_if_not_exist: bool = True,
        consumer: Callable[[str, int], None] | None = None,
        append_eos: bool = True,
        reverse_order: bool = False,
    ) -> torch.Tensor:
        words = line_tokenizer(line)[:: -1 if reverse_order else 1]
        ids = list(map(self.add_symbol if add_if_not_exist else self.index, words))
        if consumer is not None:
            for word, index in zip(words, ids, strict=True):
                consumer(word, index)
        return torch.from_numpy(np.array([*ids, self.eos_index] if append_eos else ids, np.int32))
