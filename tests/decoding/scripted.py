"""A model that writes what a test tells it to, and a record of what an engine found.

What a briefly trained model writes differs between processors, so no test expects any words of one.
"""

import math
from collections import Counter, defaultdict
from unittest import mock

import pytest
import torch
from fairseq.models import FairseqDecoder, FairseqEncoder, FairseqEncoderDecoderModel

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines import fairseq_engine
from fairseq_curriculum.decoding.engines.engine import Hypothesis
from fairseq_curriculum.decoding.folder import ModelFolder
from fairseq_curriculum.decoding.options import CallOptions, EngineOptions
from fairseq_curriculum.decoding.sources import SourceReader
from fairseq_curriculum.decoding.vocabulary import Vocabulary
from fairseq_curriculum.decoding.weights import load_model
from fairseq_curriculum.text.stored import load_pipeline
from fairseq_curriculum.text.symbols import EOS, PAD
from fairseq_curriculum.training.pair_loss import log_probabilities


class _Deaf(FairseqEncoder):
    def forward(self, src_tokens, src_lengths):
        return src_tokens

    def reorder_encoder_out(self, encoder_out, new_order):
        return encoder_out[new_order]


class _Script(FairseqDecoder):
    def __init__(self, dictionary, sentences):
        super().__init__(dictionary)
        self.next = defaultdict(Counter)
        for tokens, probability in sentences.items():
            ids = [dictionary.indices[token] for token in ["</s>", *tokens.split(), "</s>"]]
            for length in range(1, len(ids)):
                self.next[tuple(ids[:length])][ids[length]] += probability

    def forward(self, prefixes, encoder_out=None):
        # Every other token is very unlikely, and no two of them are tied.
        logits = (-30 - torch.arange(len(self.dictionary)) / 8).repeat(len(prefixes), 1)
        for row, prefix in zip(logits, prefixes.tolist(), strict=True):
            # fairseq stops once a beam's worth has ended, so what left the script must not end.
            row[EOS] = -math.inf
            choices = self.next.get(tuple(prefix), Counter([PAD]))
            for token, probability in choices.items():
                row[token] = math.log(probability / choices.total())
        return logits[:, None], None


def scripted(folder, sentences):
    """The real search and selection over a model that gives each sentence its probability.

    A sentence is raw text, or a tuple of tokens.
    """
    pipeline, real = load_pipeline(folder), load_model(ModelFolder.open(folder))
    tokens = {
        pipeline.encode(text) if isinstance(text, str) else " ".join(text): probability
        for text, probability in sentences.items()
    }
    model = FairseqEncoderDecoderModel(
        _Deaf(real.encoder.dictionary), _Script(real.decoder.dictionary, tokens)
    )
    with mock.patch.object(fairseq_engine, "load_model", return_value=model):
        return Paraphraser.load(folder, engine="fairseq", device="cpu")


def searches(folder, lines, *, engine="fairseq", device="cpu", **options):
    """(source tokens, hypothesis) for all that the engine found, and the results."""
    paraphraser, found = Paraphraser.load(folder, engine=engine, device=device), []
    engine = paraphraser._engine(CallOptions.of(options))
    search = engine.search

    def recording(queries, settings):
        beams = search(queries, settings)
        for query, beam in zip(queries, beams, strict=True):
            found.extend((query.tokens, h) for h in beam)
        return beams

    engine.search = recording
    return found, list(paraphraser.stream(lines, **options))


def query_for(folder, line, **options):
    """What the engine is asked for a line of one sentence."""
    folder = ModelFolder.open(folder)
    reader = SourceReader(folder, Vocabulary(folder), CallOptions.of(options).resolved(folder))
    ((_, source),) = reader.read(line)
    return source.query


def kept_texts(folder, line, **options):
    keep = query_for(folder, line, **options).keep
    return [load_pipeline(folder).decode(" ".join(tokens)) for tokens in keep]


def scores_alone(folder, found):
    """What the folder's weights give each hypothesis, on the CPU and with no batch or search."""
    model = load_model(ModelFolder.open(folder))
    rows = (log_probabilities(model, [(source, h.tokens)])[0] for source, h in found)
    return [sum(row) / len(row) for row in rows]


def assert_scored_as_alone(folder, lines, *, within=1e-4, **options):
    found, _ = searches(folder, lines, **options)
    assert found
    assert [h.score for _, h in found] == pytest.approx(scores_alone(folder, found), abs=within)


class _Answering:
    seeds_each_query, limits_each_query = True, False

    def __init__(self, pipeline, answer):
        self._pipeline, self._answer, self.batches = pipeline, answer, []

    def search(self, queries, search):
        encode, decode = self._pipeline.encode, self._pipeline.decode
        self.batches.append([decode(" ".join(query.tokens)) for query in queries])
        return [
            [Hypothesis(encode(t).split(), -1 - i) for i, t in enumerate(self._answer(shown))][
                : search.beam
            ]
            for shown in self.batches[-1]
        ]


def answering(folder, answer, *, habits=False):
    """A paraphraser whose beam is `answer(what the model is shown)`, and a list of its batches.

    Without `habits`, its answers need not be like the pairs that the folder was trained on.
    """
    folder = ModelFolder.open(folder)
    if not habits:
        folder.settings.pop("habits", None)
    paraphraser = Paraphraser(folder, EngineOptions(engine="fairseq", device="cpu"))
    paraphraser._fairseq = engine = _Answering(folder.pipeline, answer)
    return paraphraser, engine.batches
