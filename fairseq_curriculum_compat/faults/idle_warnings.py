"""Every run warns of two calls inside fairseq, which do no harm and which no user can change."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from fairseq_curriculum_compat.loader import record


@contextmanager
def silence(_: ModuleType) -> Iterator[None]:
    yield
    record(__name__)
    warnings.filterwarnings("ignore", "'pin_memory' argument is set as true but", UserWarning)
    warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning, r"fairseq\.")
