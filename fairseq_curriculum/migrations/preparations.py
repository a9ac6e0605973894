"""Release 0.1.0's defaults for `prepare pairs`, which a recipe of version 1 keeps."""

from fairseq_curriculum.commands import Flags
from fairseq_curriculum.corpora.defaults import default_flags, uncapped_pieces
from fairseq_curriculum.corpora.examples import Corpus
from fairseq_curriculum.corpora.options import PrepareOptions
from fairseq_curriculum.corpora.readers.pairs import drawn_pairs
from fairseq_curriculum.corpora.splits import default_size
from fairseq_curriculum.text.scripts import unspaced_tokeniser


def version_1_flags(corpus: Corpus, options: PrepareOptions) -> Flags:
    """Its own value for each flag that `default_flags` would give."""
    unspaced = unspaced_tokeniser(options.language)
    tokenizer = options.tokenizer or ("sentencepiece" if unspaced else "moses")
    flags: Flags = dict.fromkeys(("valid-size", "test-size"), default_size(drawn_pairs(corpus)))
    flags |= {"language": "en", "tokenizer": tokenizer}
    flags["bpe-size"] = tokenizer == "sentencepiece" and uncapped_pieces(corpus)
    return {name: flags[name] for name in default_flags(corpus, options)}


def earlier_flags_of_train(flags: Flags) -> Flags:
    """Those by which `train` may have named the same data: it capped Moses's BPE too."""
    return {"bpe-size": 4000} | flags if flags.get("tokenizer") != "sentencepiece" else flags
