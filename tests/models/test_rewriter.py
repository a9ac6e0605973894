"""The rewriter: its place in the source, its spelt embeddings, and its search."""

import itertools
import math
import random

import pytest
import torch
from fairseq.models import FairseqEncoderDecoderModel
from fairseq.sequence_generator import SequenceGenerator
from torch.testing import assert_close

from decoding.scripted import _Deaf, _Script
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.rewriter.place import follow, moves
from fairseq_curriculum.models.rewriter.search import PatientGenerator
from fairseq_curriculum.models.rewriter.spelling import SpeltEmbeddings
from fairseq_curriculum.training.criterion import FusedCrossEntropy
from models import consistency, helper
from models.consistency import SOURCES, TARGETS
from models.helper import PAD, batch, dictionary, log_probs
from training.in_process import in_process


def build(flags=""):
    return helper.build(f"rewriter {flags}", sizes="--encoder-embed-dim 8 --encoder-layers 2")


@pytest.fixture
def model():
    """Several of a new one's layers are zero, which would hide any fault in them."""
    built = build("--dropout 0")
    for parameter in (p for p in built.parameters() if not p.any()):
        torch.nn.init.normal_(parameter, std=0.5)
    return built


def test_a_token_is_reached_by_skipping_those_before_it_or_by_a_jump():
    skips = torch.tensor([[0.9, 0.5, 0.25, 1e-9]]).logit()
    found = moves(skips, torch.tensor([[False, True, True, True]]))[0]
    by_hand = [[0.5, 0.5 * 0.75, 0.5 * 0.25], [0, 0.75, 0.25], [0, 0, 1]]
    assert_close(found[1:, 1:], torch.tensor(by_hand) + 0.02 / 3)
    assert not found[:, 0].any()  # padding


def chances(steps, size):
    torch.manual_seed(1)
    uses = torch.rand(2, steps, size, dtype=torch.double)
    uses[..., -1] = 0
    start = torch.eye(size, dtype=torch.double)[[0, 1], None]
    return start, torch.rand(2, size, size).double(), uses, torch.rand(2, steps, 1).double()


def test_the_place_sums_over_every_sequence_of_edits():
    start, step, uses, inserts = chances(3, 4)
    totals = torch.zeros(4, dtype=torch.double)
    for path in itertools.product([None, 0, 1, 2], repeat=3):  # an insertion, or the token used
        place, weight = 0, 1.0
        for t, used in enumerate(path):
            weight *= inserts[0, t, 0] if used is None else step[0, place, used] * uses[0, t, used]
            place = place if used is None else used + 1
        totals[place] += weight
    places, reached = follow(start, step, uses, inserts)
    assert_close(places[0, -1], totals / totals.sum())
    assert_close(reached[0, -1], totals / totals.sum() @ step[0])


def test_its_gradient_equals_finite_differences():
    start, step, uses, inserts = chances(4, 3)
    inputs = [part.requires_grad_() for part in (step, uses, inserts)]
    assert torch.autograd.gradcheck(lambda *parts: follow(start, *parts), inputs)


def test_a_new_model_already_looks_at_the_token_after_the_one_that_it_copied():
    (attention,) = build()(**batch([[4, 5, 4, 6, 4, 7]], [[4, 5, 4, 6, 4, 7]]))[1]["attn"]
    assert attention[0].argmax(dim=1).tolist() == list(range(7))


def test_tokens_are_alike_as_far_as_they_are_spelt_alike():
    torch.manual_seed(1)
    symbols = ["▁est", "▁Est", "▁eſt", "▁ést", "▁vous", "▁nous"]
    rows = SpeltEmbeddings(symbols, 2048)()
    likeness = torch.cosine_similarity(rows[:1], rows[1:]).tolist()
    assert min(likeness[:3]) > 0.5 > 0.3 > max(likeness[3:])


def test_the_gradient_of_shared_spellings_is_the_numerical_one():
    table = SpeltEmbeddings(["▁est", "▁Est", "▁vous", "▁nous", "?"], 2).double()

    def rows(shared):
        return torch.func.functional_call(table, {"shared": shared}, ())

    assert torch.autograd.gradcheck(rows, [table.shared.detach().requires_grad_()])


def test_scores_are_the_same_alone_and_under_any_padding(model):
    alone = [log_probs(model, batch([s], [t]))[0] for s, t in zip(SOURCES, TARGETS, strict=True)]
    for left, columns in itertools.product([True, False], [None, 13]):
        inputs = batch(SOURCES, TARGETS, left_source=left, columns=columns)
        scores = log_probs(model, inputs)
        assert scores.isfinite().all()
        assert_close(scores[inputs["prev_output_tokens"] != PAD], torch.cat(alone))


def test_steps_equal_the_full_sequence_while_rows_are_reordered(model):
    consistency.assert_steps_equal_the_full_sequence(model)


def test_the_fused_loss_has_the_gradients_of_fairseqs(model):
    inputs = batch(SOURCES, TARGETS)
    target = batch(TARGETS, TARGETS, left_source=False)["src_tokens"]
    sample = {"net_input": inputs, "target": target, "ntokens": 12}
    fused = FusedCrossEntropy(type("Task", (), {"target_dictionary": dictionary()}), False, 0.1)
    losses = (
        fused(model.train(), sample)[0],
        super(FusedCrossEntropy, fused).forward(model, sample)[0],
    )
    assert_close(*losses)
    gradients = [torch.autograd.grad(loss, list(model.parameters())) for loss in losses]
    assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_every_parameter_gets_a_finite_gradient(model, dtype):
    consistency.assert_finite_gradients(model, dtype)


def test_mixed_precision_and_a_long_output_far_from_its_source_stay_finite(model):
    with torch.autocast("cpu", torch.bfloat16):
        scores = log_probs(model.train(), batch([[4, 5] * 100], [[6] * 300]))
    scores[..., 6].sum().backward()
    assert scores.isfinite().all() and model.encoder.skip.weight.grad.isfinite().all()


def test_the_search_waits_for_a_best_hypothesis_that_ends_after_a_beams_worth_of_others():
    script = {"a b c d": 0.9, "d": 0.06, "c d": 0.03, "b c d": 0.01, "a d": 0.02}
    words = dictionary()
    scripted = FairseqEncoderDecoderModel(_Deaf(words), _Script(words, script))

    def found(kind):
        sample = {"net_input": batch([[4], [5, 6]], [[], []])}
        beams = kind([scripted], words, beam_size=3, max_len_b=9)(sample)
        return [[words.string(h["tokens"]) for h in beam] for beam in beams], beams[0][0]["score"]

    assert "a b c d" not in found(SequenceGenerator)[0][0]
    beams, score = found(PatientGenerator)
    assert [beam[0] for beam in beams] == ["a b c d"] * 2 and len(beams[0]) == 3
    assert float(score) == pytest.approx(math.log(0.9 / 1.02) / 5, abs=1e-4)


@pytest.mark.parametrize("beam", [1, 4])
def test_a_batched_search_scores_each_output_as_it_scores_alone(model, beam):
    consistency.assert_search_scores_as_alone(PatientGenerator, model, beam)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dropout 1", "--dropout is 1.0"),
        ("--encoder-embed-dim 9", "give an even number"),
        ("--encoder-layers 0", "give at least 1"),
        ("--encoder-attention-heads 3", "do not divide"),
    ],
)
def test_impossible_settings_are_refused(flags, message):
    with pytest.raises(UserError, match=message):
        build(flags)


def test_weights_of_a_later_version_are_refused(model):
    with pytest.raises(UserError, match="version 2 of the rewriter"):
        model.load_state_dict(model.state_dict() | {"version": torch.tensor(2)})


def test_through_the_stock_commands_it_learns_to_replace_drop_and_insert(tmp_path):
    """In sentences that are twice as long as any that it was trained on."""
    rng, rules = random.Random(1), {"a": ["x", "y"], "b": [], "c": ["z"]}
    for split, count, lengths in [("train", 600, (3, 8)), ("test", 50, (14, 16))]:
        rows = [[*rng.choices("abcdefgh", k=rng.randint(*lengths)), "."] for _ in range(count)]
        rewritten = [[new for word in row for new in rules.get(word, [word])] for row in rows]
        for side, lines in {"src": rows, "tgt": rewritten}.items():
            (tmp_path / f"{split}.{side}").write_text("".join(f"{' '.join(r)}\n" for r in lines))
    in_process(
        "preprocess", "-s", "src", "-t", "tgt", "--trainpref", "train", "--validpref", "test",
        "--testpref", "test", "--joined-dictionary", "--destdir", "bin", cwd=tmp_path,
    )  # fmt: skip
    task = ["--task", "curriculum_translation"]
    in_process(
        "train", tmp_path / "bin", *task, "--difficulty", "none", "--arch", "rewriter",
        "--encoder-embed-dim", 32, "--optimizer", "adam", "--lr", 0.01, "--batch-size", 32,
        "--criterion", "fused_cross_entropy", "--max-update", 150, "--num-workers", 0, "--cpu",
        "--lr-scheduler", "polynomial_decay", "--total-num-update", 150, "--disable-validation",
        "--save-interval", 100, "--save-dir", tmp_path,
    )  # fmt: skip
    assert helper.accuracy(helper.generate(tmp_path / "bin", tmp_path, *task, "--cpu")) >= 0.7
