"""Every run warns of calls inside fairseq, which do no harm and which no user can change."""

import warnings

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import afterwards


@afterwards
def silence(_: object) -> None:
    record(__name__)
    warnings.filterwarnings("ignore", "'pin_memory' argument is set as true but", UserWarning)
    warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning, r"fairseq\.")
    warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask", UserWarning)
