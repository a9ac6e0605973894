"""What every judge does: load a Hugging Face model, and run it on texts of similar lengths."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage import hub
from fairseq_curriculum.text.cleaning import printable

logger = logging.getLogger(__name__)

Input = str | tuple[str, str]

# On a CPU, larger batches are no quicker for each token, and hold more padding.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
_UNSTATED_LIMIT = 512
# A model's own files could set these, to have code run from a repository or from a pickle.
WEIGHTS_ONLY = {
    "attn_implementation": None,
    "experts_implementation": None,
    "kernel_config": None,
    "use_kernels": False,
    "weights_only": True,
    "dtype": torch.float32,
}


class Judge:
    """Building one checks its name and settings. The weights are read when first needed."""

    head = "AutoModel"
    """The class of transformers that loads the weights."""
    typed_symbols = False
    """Whether a `</s>` or `[SEP]` in the text is that symbol, and not its characters."""

    def __init__(self, name: str, *, device: str | None = None) -> None:
        self.name = name
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.transformers = hub.import_transformers(f"the model {name}")
        self.config, self.tokenizer = self._open()
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids):
            raise UserError(f"{name} has no tokeniser; save the model's tokeniser beside it")
        # Padding on the left would shift the positions, but XLNet classifies by the last one.
        by_last = getattr(self.config, "summary_type", None) == "last"
        self.tokenizer.padding_side = "left" if by_last else "right"
        self.limit = _limit(self.config, self.tokenizer)
        """The most tokens that the model reads."""
        self.read = self.cut = 0
        """How many inputs the model has read, and how many of them were past its limit."""

    def _open(self) -> tuple[Any, Any]:
        return self._load("AutoConfig"), self._load("AutoTokenizer")

    def _load(self, kind: str, **options: Any) -> Any:
        with hub.loading(self.name):
            loader = getattr(self.transformers, kind)
            return loader.from_pretrained(self.name, **hub.NO_CODE, **options)

    @cached_property
    def model(self) -> Any:
        logger.info("loading %s", printable(self.name))  # the first time, that is a download
        model = self._load(self.head, config=self.config, **WEIGHTS_ONLY)
        # T5's encoder, saved alone, denies having a decoder, but is still loaded with one.
        both = self.config.is_encoder_decoder or hasattr(model, "decoder")
        if self.head == "AutoModel" and both:
            model = model.get_encoder()
        require_weights(self.name, model)
        return model.to(self.device).eval()

    def progress(self, title: str | None, total: int, unit: str = "sentences") -> Any:
        """A bar, shown on a terminal if it has a title."""
        if total:
            _ = self.model  # or the time left would count the loading
        hidden = None if title and total else True
        return tqdm(total=total, desc=title, unit=f" {unit}", disable=hidden, leave=False)

    def batches(self, inputs: Sequence[Input]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
        """The places of some inputs, and the model's arguments for them. The longest come first."""
        rows = self._tokenise(inputs)
        lengths = [len(row["input_ids"]) for row in rows]
        order = sorted(range(len(rows)), key=lengths.__getitem__, reverse=True)
        # A decoder's classifier finds the last token by the model's id for padding, which some
        # lack, and which need not be the tokeniser's.
        padding = getattr(self.config, "pad_token_id", self.tokenizer.pad_token_id)
        pads = None not in (self.tokenizer.pad_token_id, padding)
        pads = pads and 0 <= padding < len(self.tokenizer)
        budget = _BATCH_TOKENS.get(self.device.type, _BATCH_TOKENS["cpu"]) if pads else 0
        start = 0
        while start < len(order):
            places = order[start : start + max(1, budget // max(1, lengths[order[start]]))]
            batch = self.tokenizer.pad([rows[place] for place in places], padding=pads)
            tensors = {key: torch.tensor(batch[key], device=self.device) for key in batch}
            if pads:
                tensors["input_ids"].masked_fill_(tensors["attention_mask"] == 0, padding)
            yield places, tensors
            start += len(places)

    def _tokenise(self, inputs: Sequence[Input]) -> list[dict[str, list[int]]]:
        def encode(some: Sequence[Input], **options: Any) -> list[dict[str, list[int]]]:
            if not some:
                return []
            options |= {"split_special_tokens": not self.typed_symbols, "verbose": False}
            columns = self.tokenizer(list(some), return_attention_mask=True, **options)
            return [{key: columns[key][row] for key in columns} for row in range(len(some))]

        rows = encode(inputs, truncation=False)
        long = [place for place, row in enumerate(rows) if len(row["input_ids"]) > self.limit]
        shortened = encode([inputs[p] for p in long], truncation=True, max_length=self.limit)
        for place, row in zip(long, shortened, strict=True):
            rows[place] = row
        self.read, self.cut = self.read + len(rows), self.cut + len(long)
        return rows


def require_weights(name: str, model: Any) -> None:
    """transformers fills missing weights with random numbers. It marks those that it has read."""
    for key, weight in model.named_parameters():
        if not (key.startswith("pooler.") or hasattr(weight, "_is_hf_initialized")):
            raise UserError(f"{name} has no weights for {key}; name a model trained for this use")


def _limit(config: Any, tokenizer: Any) -> int:
    stated: int = tokenizer.model_max_length  # enormous where the tokeniser's files give none
    positions: int = getattr(config, "max_position_embeddings", None) or 0
    if positions > 0:
        # RoBERTa and its kin keep two of their positions for themselves.
        return stated if stated <= positions else positions - 2
    return stated if stated < 10**6 else _UNSTATED_LIMIT
