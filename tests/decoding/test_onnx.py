"""The ONNX engine against fairseq's, which runs the model's own torch code."""

import json
import multiprocessing
import pickle
import shutil

import pytest
import torch

from decoding.scripted import assert_scored_as_alone, searches
from decoding.trained import HELD_OUT, prepare_pairs, train
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.decoding.engines import onnx_engine
from fairseq_curriculum.decoding.engines.beams import _advance, _Progress
from fairseq_curriculum.decoding.engines.engine import Query, Search
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.text.words import words_of
from models.helper import TINY, VARIANTS
from support import built_once, command_without, export, run

LINES = HELD_OUT[:12]


@pytest.fixture(scope="session")
def prepared():
    options = "--tokenizer", "sentencepiece", "--bpe-size", 200
    return built_once("onnx-data", lambda folder: prepare_pairs(folder, 60, *options))


@pytest.mark.parametrize("flags", [*VARIANTS, "rewriter --encoder-layers 2"])
def test_every_variant_scores_as_in_torch(prepared, tmp_path, flags):
    sizes = "--encoder-embed-dim 16" if flags.startswith("rewriter") else TINY
    arch, _, own = flags.partition(" ")
    trained = train(prepared, tmp_path, f"--arch {arch} {sizes} {own}")
    state = torch.load(trained.checkpoint, weights_only=False)
    torch.manual_seed(1)
    for weight in (w for w in state["model"].values() if w.is_floating_point() and w.numel() > 1):
        weight += 0.2 * torch.randn_like(weight)  # many start at zero, which would hide a fault
    torch.save(state, trained.checkpoint)
    model = export(
        trained.checkpoint, prepared, tmp_path / "model", mode="rewrite", dev_sentences=0
    )
    lines = ["Hi", "the cat saw the cat, and the cat ran"]
    assert_scored_as_alone(model.path, lines, engine="onnx", beam=3, within=2e-4)


@pytest.mark.parametrize("options", [{"beam": 1}, {}, {"n": 3}, {"avoid": "the"}])
def test_the_search_finds_what_fairseqs_finds(rewriter, options):
    ours, theirs = (searches(rewriter, LINES, engine=e, **options) for e in ("onnx", "fairseq"))
    assert [r.texts for r in ours[1]] == [r.texts for r in theirs[1]]
    scores = [sorted(h.score for _, h in found) for found, _ in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_kept_words_are_in_every_hypothesis_of_the_constrained_search(rewriter):
    paraphraser, line = Paraphraser.load(rewriter), LINES[0]
    dropped = next(w for w in words_of(line) if w not in words_of(paraphraser(line)[0]))
    (result,) = paraphraser.stream(line, keep=dropped, n=2)
    assert result.paraphrases[0].score is not None
    assert all(dropped in words_of(text) for text in result.texts)
    assert_scored_as_alone(rewriter, [line], engine="onnx", keep=dropped)


@pytest.mark.parametrize(
    ("surfaces", "kept", "met", "unmet"),
    [
        (
            [" ", " cat", "egory", " bob", "cat", " a"],
            (1,),
            [[1], [5, 1, 5], [1, 2, 1]],
            [[1, 2], [3, 4]],
        ),
        ([" ", "cat ", "bob", "a "], (1,), [[1], [2, 1, 1]], [[2, 1], [3]]),
        ([" ", " new", " york", "er"], (1, 2), [[1, 1, 2]], [[1, 2, 3], [2, 1]]),
    ],
)
def test_a_kept_phrase_is_met_by_whole_words_only(surfaces, kept, met, unmet):
    def is_met(tokens):
        progress = _Progress(frozenset([kept]))
        for token in [*tokens, 0]:
            progress = _advance(surfaces, progress, token)
        return not progress.missing

    assert all(map(is_met, met)) and not any(map(is_met, unmet))


def test_a_seed_gives_the_same_draws_in_any_batch(rewriter, monkeypatch):
    options = {"sample": True, "temperature": 2, "n": 2, "seed": 3}
    drawn = Paraphraser.load(rewriter)(LINES, **options)
    monkeypatch.setattr(onnx_engine, "_BATCH_PLACES", 1)
    assert Paraphraser.load(rewriter, threads=2)(LINES, **options) == drawn
    assert Paraphraser.load(rewriter)(LINES, **options | {"seed": 4}) != drawn
    assert_scored_as_alone(rewriter, LINES[:2], engine="onnx", **options)


def test_it_survives_pickling_and_a_fork(rewriter):
    paraphraser = Paraphraser.load(rewriter, threads=2)
    expected, fork = paraphraser(HELD_OUT * 8), multiprocessing.get_context("fork")
    assert pickle.loads(pickle.dumps(paraphraser))(LINES) == expected[: len(LINES)]
    answers = fork.Queue()
    (child := fork.Process(target=lambda: answers.put(paraphraser(HELD_OUT * 8)))).start()
    assert answers.get(timeout=60) == expected
    child.join()


LIGHT = command_without("torch", "fairseq", "onnx", "scipy", "sacrebleu")


def test_it_needs_neither_torch_nor_fairseq_and_says_what_does(rewriter):
    arguments = *LIGHT, "paraphrase", rewriter
    done = run(*arguments, "--avoid", "zebra", stdin=LINES[0])
    assert done.stdout.splitlines() == Paraphraser.load(rewriter)(LINES[0])
    refused = run(*arguments, "--engine", "fairseq", check=False)
    assert "needs fairseq and torch" in refused.stderr and "Traceback" not in refused.stderr


def test_doctor_finds_no_fault_in_an_install_without_fairseq():
    assert "can paraphrase and serve, but not train" in run(*LIGHT, "doctor").stdout


@pytest.mark.parametrize(
    ("command", "remedy"),
    [(LIGHT, "without the full install"), (command_without("sacrebleu"), "how to add it")],
)
def test_a_missing_package_is_named_with_the_remedy_for_that_install(tmp_path, command, remedy):
    (lines := tmp_path / "lines.txt").write_text("a b c\n")
    refused = run(*command, "score", lines, "--references", lines, check=False)
    assert refused.returncode == 1 and "needs sacrebleu" in refused.stderr
    assert remedy in refused.stderr


def test_damaged_graphs_are_refused_and_newer_ones_left_to_fairseq(rewriter, tmp_path):
    folder = shutil.copytree(rewriter, tmp_path / "model")
    (folder / "onnx/step.onnx").write_bytes(b"cut")
    with pytest.raises(UserError, match=r"changed or missing since export: onnx/step\.onnx"):
        Paraphraser.load(folder)
    settings = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(settings | {"onnx": 2}))
    assert Paraphraser.load(folder)(LINES[0]) == Paraphraser.load(rewriter)(LINES[0])
    with pytest.raises(UserError, match="--engine onnx: a newer fairseq-curriculum"):
        Paraphraser.load(folder, engine="onnx")


def test_a_sentence_has_its_own_limit_beside_one_with_a_longer_one(rewriter):
    paraphraser = Paraphraser.load(rewriter, engine="onnx", threads=1)
    tokens, engine = paraphraser.folder.pipeline.encode(HELD_OUT[0]).split(), paraphraser._onnx
    together = engine.search(
        [Query(tokens, max_length=2), Query(tokens)], Search(beam=3, max_length=30)
    )
    for beam, limit in zip(together, (2, 30), strict=True):
        (alone,) = engine.search([Query(tokens)], Search(beam=3, max_length=limit))
        assert [h.score for h in beam] == pytest.approx([h.score for h in alone], abs=1e-4)
        assert all(len(h.tokens) <= limit and h.finished == (len(h.tokens) < limit) for h in beam)
