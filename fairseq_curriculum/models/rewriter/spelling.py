"""Embeddings that share weights between tokens that are spelt alike (Bojanowski et al. 2017).

So what is learnt of "▁est" carries over to "▁Est" and "eſt", and a rare token is no stranger.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import ucd_3_2_0 as unicode  # the same in every Python, as the weights must be

import torch
from torch import Tensor, nn

from fairseq_curriculum.text.pieces import BEGINS, GOES_ON

_OWN_SHARE, _SPELT_SHARE = 0.5, 0.85  # of a new row's size; their squares add up to about 1


def spelling(token: str) -> set[str]:
    """Its characters, and its letters' runs of two and three without their case and accents."""
    piece = token.removeprefix(BEGINS).removesuffix(GOES_ON)
    decomposed = unicode.normalize("NFKD", piece.casefold())
    letters = "".join(c for c in decomposed if not unicode.combining(c))
    ended = f"^{letters}$"
    runs = (ended[i : i + n] for n in (2, 3) for i in range(len(ended) - n + 1))
    form = f"form {token.startswith(BEGINS)} {token.endswith(GOES_ON)} {piece != piece.lower()}"
    return {*token, *runs, form, f"letters {letters}", f"length {len(letters)}"}


class SpeltEmbeddings(nn.Module):
    """Each token's row is a vector of its own plus one for each trait that it shares."""

    traits: Tensor
    starts: Tensor
    shares: Tensor

    def __init__(self, symbols: Sequence[str], width: int) -> None:
        super().__init__()
        spellings = list(map(spelling, symbols))
        counts = Counter(trait for traits in spellings for trait in traits)
        ids = {trait: i for i, trait in enumerate(sorted(t for t in counts if counts[t] > 1))}
        rows = [sorted(ids[trait] for trait in traits if trait in ids) for traits in spellings]
        self.own = nn.Parameter(torch.randn(len(symbols), width) * _OWN_SHARE * width**-0.5)
        self.shared = nn.Parameter(torch.randn(len(ids), width) * width**-0.5)
        layout = {
            "traits": [i for row in rows for i in row],
            "starts": list(accumulate(map(len, rows[:-1]), initial=0)),
            "shares": [_SPELT_SHARE * len(row) ** -0.5 for row in rows for _ in row],
        }
        for name, values in layout.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def forward(self) -> Tensor:
        """(vocabulary, width)"""
        return self.own + nn.functional.embedding_bag(
            self.traits, self.shared, self.starts, mode="sum", per_sample_weights=self.shares
        )
