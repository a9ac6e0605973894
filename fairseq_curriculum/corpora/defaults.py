"""The options of `prepare` that follow from the pairs, where the user has left them out."""

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.encoding import default_bpe_size
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.catalogue import CORPORA
from fairseq_curriculum.text.edits import only_respell
from fairseq_curriculum.text.scripts import unspaced_language, unspaced_tokeniser

_MOST_PIECES = 2000  # the output layer is most of a small model's work
_MOST_PIECES_TO_RESPELL = 500  # a rule of spelling then carries over to words that are new


def default_flags(corpus: Corpus, options: PrepareOptions) -> Flags:
    """Given as flags, they change nothing. They are part of the name of a work folder's data."""
    own_pieces = not (options.like or options.pretrained_model or options.words)
    if paper := CORPORA[corpus.name].papers_flags:
        return paper if own_pieces else {}
    flags: Flags = {}
    language = options.given.get("language")
    if not (language or options.like):
        flags["language"] = language = unspaced_language(e.source for e in corpus.splits["train"])
    if own_pieces and options.tokenizer in (None, "sentencepiece"):
        flags["tokenizer"] = "sentencepiece"
        pairs = [(source, targets[0]) for source, targets, _ in corpus.splits["train"]]
        most = _MOST_PIECES_TO_RESPELL if only_respell(pairs) else _MOST_PIECES
        if not unspaced_tokeniser(language or "") and uncapped_pieces(corpus) > most:
            flags["bpe-size"] = most
    return {name: value for name, value in flags.items() if value}


def uncapped_pieces(corpus: Corpus) -> int:
    pairs = corpus.splits["train"]
    return default_bpe_size(sum(f"{s} {targets[0]}".count(" ") + 1 for s, targets, _ in pairs))
