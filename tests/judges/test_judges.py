"""Each judge on tiny models, against bert-score or transformers on one text at a time."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

from evaluation.helpers import noisy, sentences
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.judges import judge, token_matching
from fairseq_curriculum.judges.classifier import Classifier
from fairseq_curriculum.judges.entailment import Entailment
from fairseq_curriculum.judges.similarity import Similarity
from fairseq_curriculum.judges.token_matching import TokenMatching
from judges.models import LIMIT, alone, bert, pooling, roberta, sentence_transformer

pytestmark = pytest.mark.slow  # the first of them imports transformers

SOURCES = sentences(12)
OUTPUTS = [" ".join(line.split()) for line in noisy(SOURCES, 0.5, 1)]
PAIRS = list(zip(SOURCES, OUTPUTS, strict=True))


def package(name, layer, outputs, references):
    import bert_score

    # One pair at a time: its padding turns a negative best match, as random weights have, into 0.
    return bert_score.score(outputs, references, model_type=name, num_layers=layer, batch_size=1)[2]


@pytest.mark.parametrize("layer", [1, 3])
def test_bertscore_is_its_packages_against_the_best_reference(encoder, layer):
    outputs = [*OUTPUTS, "the cat " * LIMIT + "ran", "a [SEP] dog"]
    references = [[line, *sentences(n % 3, seed=n)] for n, line in enumerate(sentences(14))]
    groups = [([output], group) for output, group in zip(outputs, references, strict=True)]
    found = TokenMatching(encoder, layer).best_f1(groups)[:, 0]
    assert found == pytest.approx(package(encoder, layer, outputs, references), abs=1e-5)


def test_roberta_reads_a_leading_space_and_no_more_than_its_positions(tmp_path):
    ours = TokenMatching(roberta(tmp_path / "plain"), 2)
    spaced = roberta(tmp_path / "spaced", add_prefix_space=True, model_max_length=LIMIT)
    # The space and the two symbols take three places, so only the last of these is cut.
    outputs = [*OUTPUTS[2:], "a" * (LIMIT - 3), "b" * (LIMIT - 2)]
    found = ours.best_f1([([o], [source]) for source, o in zip(SOURCES, outputs, strict=True)])
    assert found[:, 0] == pytest.approx(package(spaced, 2, outputs, SOURCES), abs=1e-5)
    assert ours.cut == 1


def test_bertscore_in_chunks_encodes_a_recurring_sentence_once(encoder, encoded, monkeypatch):
    groups = [([output, "", OUTPUTS[0]], [source]) for source, output in PAIRS]
    whole = TokenMatching(encoder, 2).best_f1(groups)
    encoded.clear()
    monkeypatch.setattr(token_matching, "_CHUNK_CHARACTERS", 150)
    assert TokenMatching(encoder, 2).best_f1(groups) == pytest.approx(whole, abs=1e-5)
    assert encoded == dict.fromkeys([*SOURCES, *OUTPUTS], 1)
    assert not whole[:, 1].any()


@pytest.mark.parametrize(
    ("modes", "pool"),
    [
        (None, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
        ({"pooling_mode": ["max", "mean"]}, lambda s: torch.cat([s.amax(0), s.mean(0)])),
    ],
)
def test_similarity_pools_as_the_models_files_say(encoder, tmp_path, modes, pool):
    # Older models keep the transformer in a folder of its own.
    name = sentence_transformer(tmp_path, pooling(**modes), inside="0_BERT") if modes else encoder
    expected = [
        torch.cosine_similarity(*(pool(alone(encoder, "AutoModel", text)) for text in pair), dim=0)
        for pair in PAIRS[:2]
    ]
    assert Similarity(name).cosines(PAIRS)[:2] == pytest.approx(torch.stack(expected), abs=1e-5)


def test_similarity_normalises_before_a_dense_layer_and_keeps_the_models_own_limit(tmp_path):
    dense = {"in_features": 16, "out_features": 4, "activation_function": "torch.nn.Tanh"}
    steps = pooling(pooling_mode="cls") | {"Normalize": {}, "Dense": dense}
    name, linear = sentence_transformer(tmp_path, steps, max_seq_length=5), torch.nn.Linear(16, 4)
    weights = {f"linear.{key}": value for key, value in linear.state_dict().items()}
    save_file(weights, tmp_path / "Dense/model.safetensors")
    firsts = [alone(name, "AutoModel", text)[0] for text in ("a cat ran", "dog")]
    vectors = [linear(first / first.norm()).tanh() for first in firsts]
    ours = Similarity(name)
    found = ours.cosines([("a cat ran home", "dog")])
    assert found == pytest.approx(torch.cosine_similarity(*vectors, dim=0).item(), abs=1e-5)
    assert (ours.cut, ours.read) == (1, 2)


def test_similarity_reads_no_more_than_robertas_positions(tmp_path):
    ours = Similarity(roberta(tmp_path))
    assert ours.cosines([("a" * 2 * LIMIT, "a" * (LIMIT - 2))]) == pytest.approx(1, abs=1e-5)
    assert (ours.cut, ours.limit) == (1, LIMIT)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({}, "is not a transformer with pooling"),
        ({"Unheard": {}}, "cannot load the model"),
        ({"Pooling": [1]}, "cannot load the model"),
    ],
)
def test_an_embedding_that_would_not_be_the_models_own_is_refused(tmp_path, steps, message):
    with pytest.raises(UserError, match=message):
        Similarity(sentence_transformer(tmp_path, steps))


def test_similarity_refuses_a_model_that_lacks_weights(tmp_path):
    config = Path(bert(tmp_path), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 4}))
    with pytest.raises(UserError, match=r"has no weights for encoder\.layer\.3"):
        Similarity(str(tmp_path))


def test_a_step_from_the_models_own_folder_is_never_run(tmp_path):
    name, modules = sentence_transformer(tmp_path, pooling()), tmp_path / "modules.json"
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    modules.write_text(modules.read_text().replace("sentence_transformers.models.Pool", "own.Pool"))
    with pytest.raises(UserError, match="code from its own repository, which is never run"):
        Similarity(name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_classifier_agrees_with_transformers_pipeline(tmp_path, problem):
    name = bert(tmp_path, ["a", "b", "c"], problem_type=problem)
    results = transformers.pipeline("text-classification", name, top_k=None)(SOURCES)
    for label in "abc":
        chances, given = Classifier(name, label).classify(SOURCES)
        expected = [next(r["score"] for r in row if r["label"] == label) for row in results]
        assert chances == pytest.approx(expected, abs=1e-5)
        likeliest = [row[0]["label"] == label for row in results]
        assert list(given) == ([chance > 0.5 for chance in expected] if problem else likeliest)


def test_entailment_is_the_weaker_direction_of_the_label_so_named(nli):
    def chance(*pair):
        return alone(nli, "AutoModelForSequenceClassification", *pair).softmax(0)[1].item()

    expected = [min(chance(a, b), chance(b, a)) for a, b in PAIRS[:2]]
    found = Entailment(nli).mutual([*PAIRS[:2], ("a cat", "a cat"), ("a cat", "")])
    assert found == pytest.approx([*expected, 1, 0], abs=1e-5)


def test_faithful_asks_the_second_direction_only_where_the_first_holds(nli, monkeypatch):
    asked = []

    def classify(self, pairs, title=None):  # a text entails its parts
        asked.extend(pairs)
        return np.array([float(set(second) <= set(first)) for first, second in pairs]), None

    monkeypatch.setattr(Entailment, "classify", classify)
    pairs = [("ab", "ba"), ("ab", "abc"), ("abc", "c"), ("a", "a")]
    assert list(Entailment(nli).faithful(pairs)) == [True, False, False, True]
    assert asked == [*pairs[:3], ("ba", "ab"), ("c", "abc")]
    assert list(Entailment(nli).faithful([])) == []


def test_batches_hold_similar_lengths_within_their_budget(encoder, monkeypatch):
    monkeypatch.setitem(judge._BATCH_TOKENS, "cpu", 12)
    texts = ["a " * length for length in (1, 10, 4, 2, 4, 1, 20)]
    batches = list(judge.Judge(encoder, device="cpu").batches(texts))
    assert [places for places, _ in batches] == [[6], [1], [2, 4], [3, 0, 5]]
    assert batches[-1][1]["attention_mask"].tolist() == [[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 1, 0]]


def test_a_typed_separator_does_not_split_a_pair(nli):
    ours = Entailment(nli)
    ((_, batch),) = ours.batches([("a [SEP] cat", "dog")])
    assert batch["input_ids"][0].tolist().count(ours.tokenizer.sep_token_id) == 2


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_gpu_is_chosen_and_judges_as_the_cpu_does(encoder, nli):
    def judged(device):
        matching = TokenMatching(encoder, 2, device=device)
        return [
            *matching.best_f1([([output], [source]) for source, output in PAIRS])[:, 0],
            *Similarity(encoder, device=device).cosines(PAIRS),
            *Entailment(nli, device=device).mutual(PAIRS),
        ]

    assert Similarity(encoder).model.device.type == "cuda"
    assert judged(None) == pytest.approx(judged("cpu"), abs=1e-4)


@pytest.mark.parametrize("key", ["attn_implementation", "_attn_implementation"])
def test_a_models_configuration_does_not_choose_the_attention_code(encoder, tmp_path, key):
    name = sentence_transformer(tmp_path, pooling(), model_args={"attn_implementation": "its_own"})
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {key: "its_own"}))
    assert Similarity(name).cosines(PAIRS) == pytest.approx(Similarity(encoder).cosines(PAIRS))
    assert judge.Judge(name).model.config._attn_implementation == "sdpa"


@pytest.mark.parametrize(
    ("kind", "side", "padding"),
    [("GPT2", "left", 0), ("GPT2", "right", 4), ("GPT2", "left", -1), ("XLNet", "left", 0)],
)
def test_a_label_does_not_depend_on_the_rest_of_the_batch(encoder, tmp_path, kind, side, padding):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, padding_side=side)
    config = getattr(transformers, f"{kind}Config")(
        **({"n_embd": 16} if kind == "GPT2" else {"d_model": 16, "d_inner": 16}),
        n_layer=2,
        n_head=2,
        vocab_size=len(tokenizer),
        initializer_range=0.3,
        pad_token_id=padding,
    )
    getattr(transformers, f"{kind}ForSequenceClassification")(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    ours = Classifier(str(tmp_path), "LABEL_0")
    expected = [ours.classify([text])[0][0] for text in SOURCES]
    assert ours.classify(SOURCES)[0] == pytest.approx(expected, abs=1e-5)


def test_the_encoder_of_t5_can_be_saved_alone(encoder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    config = transformers.T5Config(
        vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=2, num_heads=2
    )
    transformers.T5EncoderModel(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    vectors = [alone(tmp_path, "T5EncoderModel", text).mean(0) for text in PAIRS[0]]
    found = Similarity(str(tmp_path)).cosines(PAIRS[:1])
    assert found == pytest.approx(torch.cosine_similarity(*vectors, dim=0).item(), abs=1e-5)
