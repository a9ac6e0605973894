import json
import random
from functools import partial
from types import SimpleNamespace

import pytest
from fairseq import options, tasks
from pytest import approx
from sacrebleu import corpus_bleu

from evaluation.helpers import command, write
from fairseq_curriculum.cli.main import main
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.text.pieces import has_marks
from support import built_once


def prepare(tokenizer, root):
    rng = random.Random(0)
    words = ["cats", "dogs", "birds", "horses", "mice", "foxes", "owls", "bats", "ants", "bees"]
    triples = sorted({tuple(rng.choices(words, k=3)) for _ in range(400)})
    rows = [f'Do {a} like {b} or {c}?\tWhy don\'t {a} like "{b}" & {c}?' for a, b, c in triples]
    pairs = write(root / "pairs.tsv", ["source\ttarget", *rows])
    flags = ["--valid-size", "24", "--test-size", "15", "--bpe-size", "70", "--workers", "1"]
    flags += ["--lowercase", "--quoting", "none", "--tokenizer", tokenizer]
    assert main(["prepare", "pairs", str(pairs), str(root / "data"), *flags]) == 0
    return root / "data"


@pytest.fixture(params=["moses", "sentencepiece"])
def folder(request):
    return PreparedFolder.open(
        built_once(f"score-{request.param}", partial(prepare, request.param))
    )


def lines(path):
    return path.read_text().splitlines()


def tokens(folder, split):
    return [folder.pipeline.encode(line) for line in lines(folder.references(split)[0])]


def test_the_same_outputs_have_the_same_bleu_in_validation_and_by_score(folder):
    flags = "--task curriculum_translation --arch transformer_small --eval-bleu "
    flags += "--eval-bleu-remove-bpe --eval-bleu-detok moses"
    args = options.parse_args_and_arch(
        options.get_training_parser(), [str(folder.bin), *flags.split()]
    )
    task = tasks.setup_task(args)
    model = task.build_model(args)
    task.load_dataset("valid")
    sample = task.dataset("valid").collater(list(task.dataset("valid")))
    references = lines(folder.references("valid")[0])
    outputs = [line.replace("cats", "bobcats").replace("why ", "") for line in references]
    written = [folder.pipeline.encode(line) for line in outputs]
    beams = [
        [{"tokens": task.tgt_dict.encode_line(written[i], add_if_not_exist=False)}]
        for i in sample["id"]
    ]
    generator = SimpleNamespace(generate=lambda *_, **__: beams)

    expected = corpus_bleu(outputs, [references]).score
    assert 5 < expected < 95
    assert task._inference_with_bleu(generator, sample, model).score == approx(expected)
    log = [f"H-{i}\t-1.0\t{line}" for i, line in enumerate(written)]
    report = score({"s": log}, prepared=folder.path, split="valid", metrics=["bleu"])
    assert (report.systems["s"]["bleu"].score, report.warnings) == (approx(expected), [])


@pytest.mark.parametrize("form", ["log", "tokens", "cased text"])
def test_the_folders_pipeline_and_casing_are_undone(folder, form):
    encoded = tokens(folder, "test")
    assert has_marks(" ".join(encoded))
    output = {
        "log": [f"H-{i}\t-0.1\t{line}" for i, line in enumerate(encoded)],
        "tokens": encoded,
        "cased text": [line.upper() for line in lines(folder.references("test")[0])],
    }[form]
    report = score({"s": output}, prepared=folder.path, metrics=["bleu"], tokenize="none")
    assert report.systems["s"]["bleu"].score == approx(100)
    assert "case:lc" in report.systems["s"]["bleu"].signature
    assert len(report.warnings) == (form == "tokens")


def test_an_entity_in_finished_text_does_not_have_it_decoded_again(folder):
    output = ["cats &amp; dogs ( or mice )", *lines(folder.references("test")[0])[1:]]
    report = score({"s": output}, prepared=folder.path, metrics=["bleu"], tokenize="none")
    assert report.systems["s"]["bleu"].statistics[0, 0, 0] == 7
    assert ["Moses entities" in warning for warning in report.warnings] == [True]


def test_a_logs_own_references_are_never_used(folder):
    records = [(f"T-{i}\ta <<unk>> b c", f"H-{i}\t-0.1\ta <unk> b c") for i in range(15)]
    log = [line for record in records for line in record]
    assert score({"s": log}, prepared=folder.path, metrics=["bleu"]).systems["s"]["bleu"].score == 0


def test_splits_are_pooled_and_rarity_comes_from_the_folder(folder, tmp_path, capsys):
    outputs = {"valid": lines(folder.source("valid")), "test": lines(folder.references("test")[0])}
    for split, output in outputs.items():
        write(tmp_path / f"{split}.txt", output)
    options = ["--prepared", folder.path, "--split", "valid", "--split", "test", "--thirds"]
    options += ["--metrics", "bleu", "--format", "json"]
    data = json.loads(command(capsys, f"s={tmp_path}/{{split}}.txt", *options)[1])
    references = [line for split in outputs for line in lines(folder.references(split)[0])]
    expected = corpus_bleu(outputs["valid"] + outputs["test"], [references]).score
    assert data["systems"]["s"]["bleu"]["score"] == approx(expected)
    assert [third["sentences"] for third in data["thirds"]["rarity"]] == [13, 13, 13]
    assert "put {split} in its path" in command(capsys, tmp_path / "test.txt", *options)[2]


def test_an_unknown_split_is_refused_with_those_that_exist(folder):
    with pytest.raises(UserError, match=r"no split dev.*valid"):
        score({"s": ["a"]}, prepared=folder.path, split="dev")


def test_a_log_that_fairseq_has_post_processed_is_not_decoded_twice(folder):
    joined = [folder.pipeline.join(line.split()) for line in tokens(folder, "test")]
    joined[0] += " ▁"
    log = [f"H-{i}\t-1.0\t{line}" for i, line in enumerate(joined)]
    assert score({"s": log}, prepared=folder.path, metrics=["bleu"]).systems["s"][
        "bleu"
    ].score == approx(100, abs=2)


def test_tokenised_bleu_counts_the_words_of_training(folder):
    outputs = [line.replace("why ", "") for line in lines(folder.references("test")[0])]
    report = score({"s": outputs}, prepared=folder.path, metrics=["tokenised-bleu"])
    sides = (outputs, lines(folder.references("test")[0]))
    ours, theirs = ([" ".join(folder.pipeline.tokenize(line)) for line in side] for side in sides)
    expected = corpus_bleu(ours, [theirs], tokenize="none", force=True).score
    assert report.systems["s"]["tokenised-bleu"].score == approx(expected)
