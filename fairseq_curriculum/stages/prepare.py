"""The first stage: from a corpus, as it is downloaded, to a prepared folder."""

from pathlib import Path

from fairseq_curriculum.corpora.defaults import default_flags
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.preparation import DESTINATION, warn_of_stale_sidecars, write_folder
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.corpora.readers.catalogue import CORPORA


def prepare(corpus: str, input: Path, out: Path, options: PrepareOptions) -> PreparedFolder:
    """`corpus` names the reader: pairs, quora, gyafc or mscoco."""
    with DESTINATION.replacing(out) as scratch:
        read = CORPORA[corpus].read(input, options)
        complete = PrepareOptions.of(default_flags(read, options) | options.flags())
        write_folder(read, scratch, complete.resolved(), earlier=out)
    folder = PreparedFolder.open(out)
    warn_of_stale_sidecars(folder)
    return folder
