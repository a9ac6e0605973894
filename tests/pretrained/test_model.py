"""The wrapper against transformers' own model, and the fused loss against fairseq's."""

import json
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
import transformers
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary
from fairseq.data.language_pair_dataset import collate
from fairseq.sequence_generator import SequenceGenerator

from fairseq_curriculum.decoding.export.conversion import convert
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.models.family import NoCTranslate2Error
from fairseq_curriculum.models.pretrained.family import FAMILY
from fairseq_curriculum.models.pretrained.model import Pretrained, PretrainedConfig
from fairseq_curriculum.text.pretrained.base_model import describe
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from fairseq_curriculum.training.criterion import FusedCrossEntropy
from pretrained.tiny import PAIRS, edit, real_model, save_model, save_relative

pytestmark = pytest.mark.slow

UNEVEN = [PAIRS[3], ("Why?", "Is n't it, cat?"), (PAIRS[9][0], "A dog.")]


def build(name, styles=(), **settings):
    base, files = describe(str(name), styles)
    pipeline, words = PretrainedPipeline(base=base, files=files, styles=styles), Dictionary()
    for symbol in pipeline.symbols[4:]:
        words.add_symbol(symbol)
    task = SimpleNamespace(source_dictionary=words, target_dictionary=words, pipeline=pipeline)
    model = Pretrained.build_model(PretrainedConfig(base_model=json.dumps(base), **settings), task)
    model.max_positions()
    return model.eval(), task


def batch(task, pairs, left_source=True, left_target=False):
    def ids(text):
        return task.source_dictionary.encode_line(task.pipeline.encode(text)).long()

    rows = [{"id": i, "source": ids(s), "target": ids(t)} for i, (s, t) in enumerate(pairs)]
    return collate(rows, 1, 2, left_pad_source=left_source, left_pad_target=left_target)


@pytest.mark.parametrize("kind", ["t5", "bart", "google/flan-t5-small"])
@torch.no_grad()
def test_scores_and_greedy_search_are_those_of_transformers(kind, tmp_path):
    name = real_model(kind) if "/" in kind else save_model(kind, tmp_path)
    model, task = build(name)
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    tokenizer, skipped = transformers.AutoTokenizer.from_pretrained(name), int("bart" in kind)

    def their_scores(source, rows):
        labels = torch.tensor([[0] * skipped + rows])
        table = theirs(**tokenizer(source, return_tensors="pt"), labels=labels).logits[0]
        return table.log_softmax(dim=1)[skipped:]

    expected = []
    for source, target in UNEVEN:
        rows = tokenizer(text_target=target).input_ids[skipped:]
        expected.append(their_scores(source, rows)[range(len(rows)), rows])
    for sides in [(True, False), (False, True)]:
        sample = batch(task, UNEVEN, *sides)
        table = model.get_normalized_probs(model(**sample["net_input"]), log_probs=True)
        ours = table.gather(2, sample["target"][..., None])[..., 0]
        for row, target, index in zip(ours, sample["target"], sample["id"], strict=True):
            torch.testing.assert_close(row[target.ne(1)], expected[index], atol=2e-3, rtol=0)

    sample = batch(task, UNEVEN)
    found = SequenceGenerator([model], task.target_dictionary, 1, max_len_b=6).generate([], sample)
    for (best,), index in zip(found, sample["id"], strict=True):
        rows = model.decoder.rows[best["tokens"]].tolist()
        table = their_scores(UNEVEN[index][0], rows)
        chosen = table[range(len(rows)), rows]
        torch.testing.assert_close(best["positional_scores"], chosen, atol=2e-3, rtol=0)
        # fairseq never writes padding, nor an empty sentence, and ends the longest by force.
        table[:, tokenizer.pad_token_id] = table[0, tokenizer.eos_token_id] = -torch.inf
        assert (table.amax(dim=1) - chosen)[:6].max() < 2e-3


@pytest.mark.parametrize("kind", ["t5", "flan", "bart"])
@pytest.mark.parametrize(("smoothing", "frozen"), [(0.1, False), (0.0, False), (0.1, True)])
def test_the_fused_loss_and_its_gradients_equal_fairseqs(kind, smoothing, frozen, tmp_path):
    model, task = build(save_model(kind, tmp_path), dropout=0.0, freeze_embeddings=frozen)
    results = []
    for criterion in (FusedCrossEntropy, LabelSmoothedCrossEntropyCriterion):
        model.train().zero_grad()
        loss = criterion(task, False, smoothing)(model, batch(task, UNEVEN))[0]
        loss *= 1  # fairseq zeroes a dummy batch's loss in place
        loss.backward()
        results.append([loss, {n: p.grad for n, p in model.named_parameters() if p.requires_grad}])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    assert any("shared" in name or "lm_head" in name for name in results[0][1]) != frozen


def test_dropout_is_in_force_in_the_fused_loss(tmp_path):
    model, task = build(save_model("t5", tmp_path))
    criterion, sample = FusedCrossEntropy(task, False, 0.0), batch(task, UNEVEN)
    assert criterion(model.train(), sample)[0] != criterion(model, sample)[0]


@pytest.mark.parametrize("kind", ["t5", "flan", "bart"])
def test_tags_get_rows_of_their_own_and_the_others_keep_theirs(kind, tmp_path):
    model, task = build(save_model(kind, tmp_path), styles=("formal", "plain"))
    before = transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    tags = model.decoder.rows[
        [task.source_dictionary.index(f"<2{s}>") for s in ("formal", "plain")]
    ]
    for side in ("get_input_embeddings", "get_output_embeddings"):
        old, new = (getattr(network, side)().weight for network in (before, model.network))
        assert torch.equal(new[: tags.min()], old[: tags.min()]) and new.isfinite().all()
        assert torch.dist(*new[tags]) > old.std()


def test_a_base_model_that_has_changed_is_refused(tmp_path):
    model, _ = build(save_model("t5", tmp_path))
    save_model("t5", tmp_path, seed=1)
    model.network.is_filled = False
    with pytest.raises(UserError, match="no longer holds the model"):
        model.max_positions()


@pytest.mark.parametrize(
    ("kind", "limits", "converts"),
    [
        ("mbart", (63, 63), True),
        ("mt5", (999_999, 999_999), True),
        ("pegasus", (63, 63), False),
        ("marian", (63, 63), False),
        ("led", (47, 31), False),
    ],
)
def test_other_kinds_train_and_are_converted_or_declined(kind, limits, converts, tmp_path):
    model, task = build(save_relative(kind, tmp_path))
    assert model.max_positions() == limits  # the configuration's, less one for <s>
    FusedCrossEntropy(task, False, 0.1)(model.train(), batch(task, UNEVEN))[0].backward()
    assert model.network.get_input_embeddings().weight.grad.any()
    with nullcontext() if converts else pytest.raises(NoCTranslate2Error):
        convert(model.eval(), FAMILY, tmp_path / "converted", task.pipeline.frame)


def test_ctranslate2_does_not_scale_the_outputs_of_mt5(tmp_path):
    model, _ = build(save_relative("mt5", tmp_path))
    assert not isinstance(FAMILY.ctranslate2_spec(model).decoder.scale_outputs, float)


def test_settings_that_only_shape_what_transformers_returns_are_ignored(tmp_path):
    edit(save_model("t5", tmp_path) / "config.json", return_dict=False, output_attentions=True)
    model, task = build(tmp_path)
    assert model(**batch(task, UNEVEN)["net_input"])[0].isfinite().all()
