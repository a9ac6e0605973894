"""A first look at a file of pairs, which decides how it is prepared."""

import logging

from fairseq_curriculum.autotrain.request import Request
from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.pairs import read_pairs

NOT_OFFERED = ("like", "pretrained_model", "separate_dictionaries", "val", "workers")


def prepare_flags(request: Request) -> Flags:
    start = {"like": request.from_model, "pretrained_model": request.pretrained_model}
    options = PrepareOptions.of({**request.options, **start})
    readers = logging.getLogger("fairseq_curriculum.corpora")
    readers.setLevel(logging.ERROR)
    try:
        flags = default_flags(read_pairs(request.input, options), options) | options.flags()
    finally:
        readers.setLevel(logging.NOTSET)
    PrepareOptions.of(flags).resolved()
    return flags
