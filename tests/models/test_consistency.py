"""A sentence's scores depend neither on its batch nor on how they are computed."""

import copy
import functools
import itertools

import pytest
import torch
from fairseq.sequence_generator import SequenceGenerator
from fairseq.sequence_scorer import SequenceScorer
from torch.testing import assert_close

from fairseq_curriculum.models.transeq import tracking
from fairseq_curriculum.models.transeq.gru import PaddedGRU
from models import consistency
from models.consistency import SOURCES, TARGETS
from models.helper import EOS, PAD, VARIANTS, batch, build_as_if_trained, dictionary, log_probs

built = functools.cache(build_as_if_trained)


@pytest.fixture(params=VARIANTS)
def model(request):
    return copy.deepcopy(built(request.param))


def test_scores_are_the_same_alone_and_under_any_padding(model):
    alone = [log_probs(model, batch([s], [t]))[0] for s, t in zip(SOURCES, TARGETS, strict=True)]
    for left_source, left_target, extra in itertools.product([True, False], [True, False], [0, 3]):
        inputs = batch(SOURCES, TARGETS, left_source=left_source, left_target=left_target)
        for name in ["src_tokens", "prev_output_tokens"]:
            inputs[name] = torch.nn.functional.pad(inputs[name], (0, extra), value=PAD)
        scores = log_probs(model, inputs)
        assert scores.isfinite().all()
        assert_close(scores[inputs["prev_output_tokens"] != PAD], torch.cat(alone))


def test_steps_equal_the_full_sequence_while_rows_are_reordered(model):
    consistency.assert_steps_equal_the_full_sequence(model)


def test_a_step_of_a_search_looks_back_at_three_tokens_and_remembers_the_rest(monkeypatch):
    model, inputs = built("transeq_small"), batch([[4, 5, 6, 7, 4, 5]], [[4, 5, 6, 9, 9, 9, 4, 5]])
    full, previous, widths = model(**inputs)[0], inputs["prev_output_tokens"], []
    cues = tracking.copy_cues

    def recording(tokens, *args, **options):
        widths.append(tokens.size(1))
        return cues(tokens, *args, **options)

    monkeypatch.setattr(tracking, "copy_cues", recording)
    encoded, state = model.encoder(inputs["src_tokens"]), {}
    for step in range(previous.size(1)):
        logits, _ = model.decoder(previous[:, : step + 1], encoded, incremental_state=state)
        assert_close(logits[:, -1], full[:, step])
    assert max(widths) == 3


@pytest.mark.parametrize(("dtype", "cast"), [(torch.bfloat16, False), (torch.float16, True)])
def test_a_gpu_casts_the_gru_only_where_float16_was_asked_for(monkeypatch, dtype, cast):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: True)
    gru, seen = PaddedGRU(2, 2), []
    gru.rnn.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cuda")))
    with torch.autocast("cuda", dtype):
        gru.run(torch.ones(3, 1, 2), torch.ones(1, 2))
    assert seen == [cast]


@pytest.mark.parametrize("beam", [1, 4])
def test_a_batched_search_scores_each_output_as_it_scores_alone(model, beam):
    consistency.assert_search_scores_as_alone(SequenceGenerator, model, beam)


def test_an_ensembles_beam_scores_equal_its_reference_scores(model):
    ensemble = [model, built("transeq --copy-gate", seed=2)]
    generator = SequenceGenerator(ensemble, dictionary(), beam_size=3, max_len_b=5)
    generator.model.eval()
    for found in generator({"net_input": batch(SOURCES[:2], TARGETS[:2])})[0]:
        tokens = found["tokens"]
        sample = {"net_input": batch(SOURCES[:1], [tokens[:-1].tolist()]), "target": tokens[None]}
        ((scored,),) = SequenceScorer(dictionary(), softmax_batch=2).generate(ensemble, sample)
        assert tokens[-1] == EOS
        assert_close(scored["positional_scores"], found["positional_scores"])


def test_attention_stays_in_the_columns_of_the_padded_source():
    inputs = batch(SOURCES, TARGETS)
    (attention,) = built("transeq --decoder-attention")(**inputs)[1]["attn"]
    assert torch.equal(attention[:, 0] > 0, inputs["src_tokens"] != PAD)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_parameter_gets_a_finite_gradient(model, dtype):
    consistency.assert_finite_gradients(model, dtype)


def test_the_training_step_never_reads_a_tensors_values(model):
    # Meta tensors have none, so a synchronisation or a data-dependent shape would raise.
    inputs = {name: tensor.to("meta") for name, tensor in batch(SOURCES, TARGETS).items()}
    assert log_probs(model.train().to("meta"), inputs).shape == (4, 6, 12)


def test_features_and_the_output_projection_give_the_logits():
    model, inputs = built("transeq --decoder-attention"), batch(SOURCES, TARGETS)
    features, _ = model(**inputs, features_only=True)
    assert_close(model.decoder.output_projection(features), model(**inputs)[0])
    assert_close(model.extract_features(**inputs)[0], features)
