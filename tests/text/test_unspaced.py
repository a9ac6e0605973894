"""Chinese and Japanese, from `prepare` to `score` and `paraphrase`."""

from itertools import product
from types import SimpleNamespace

import pytest
from fairseq import options, tasks
from sacrebleu import corpus_bleu

from corpora.helpers import lines, prepare_text, save, table
from decoding.scripted import kept_texts, scripted
from decoding.trained import prepare, untrained_model
from fairseq_curriculum.evaluation import score
from support import built_once

PARTS = [["妈妈", "学生", "医生"], ["昨天", "早上", "周末"], ["汽车", "杂志", "吉他", "照片"]]
CHINESE = [(f"{a}{b}修好了{c}。", f"{b}，{c}被{a}修好了。") for a, b, c in product(*PARTS)]
JAPANESE = [
    (f"{a}は{b}が好きです。", f"{b}を{a}は好む。") for a in "猫犬鳥馬牛" for b in "水肉米花"
]


@pytest.fixture(scope="module", params=[(), ("--tokenizer", "moses")], ids=["default", "moses"])
def chinese(request):
    def build(root):
        pairs = save(root / "pairs.csv", table(CHINESE))
        own = ("--no-header", "--split", "random", "--valid", pairs, "--test", pairs)
        data = prepare("pairs", pairs, root / "data", "--language", "zh", *own, *request.param)
        return SimpleNamespace(data=data, model=untrained_model(data, mode="paraphrase"))

    return built_once("-".join(["chinese", *request.param[1:]]), build)


@pytest.mark.parametrize(
    ("language", "pairs", "tok"), [("zh", CHINESE, "zh"), ("ja", JAPANESE, "char")]
)
def test_the_language_picks_the_pipeline_and_sacrebleus_tokeniser(
    tmp_path, caplog, language, pairs, tok
):
    path = save(tmp_path / "pairs.csv", table(pairs))
    given = ("--no-header", "--split", "random", "--valid", path, "--test", path)
    folder = prepare_text("pairs", path, tmp_path / "out", "--language", language, *given)
    sources, references = map(list, zip(*pairs, strict=True))
    assert len(folder.pipeline.encode(sources[0]).split()) < len(sources[0])
    report = score({"s": references}, prepared=folder.path, metrics=["bleu", "rouge-l"])
    assert [s.score for s in report.systems["s"].values()] == pytest.approx([100, 100])
    expected = corpus_bleu(sources, [references], tokenize=tok).score
    assert report.systems["copy"]["bleu"].score == pytest.approx(expected)
    assert "without spaces" not in caplog.text

    assert prepare_text("pairs", path, tmp_path / "found", *given).pipeline == folder.pipeline
    files = {"source": sources, "references": [references], "metrics": ["bleu"]}
    assert "--tokenize zh" in score({"s": references}, **files).warnings[0]
    assert score({"s": references}, tokenize="13a", **files).warnings == []


def test_dev_bleu_counts_characters(chinese):
    flags = (
        "--task curriculum_translation --arch transformer_small --eval-bleu --eval-bleu-remove-bpe"
    )
    args = options.parse_args_and_arch(
        options.get_training_parser(), [str(chinese.data / "bin"), *flags.split()]
    )
    task = tasks.setup_task(args)
    model = task.build_model(args)
    task.load_dataset("valid")
    sample = task.dataset("valid").collater(list(task.dataset("valid")))
    copies = [[{"tokens": task.dataset("valid")[i]["source"]}] for i in sample["id"]]
    found = task._inference_with_bleu(
        SimpleNamespace(generate=lambda *_, **__: copies), sample, model
    )
    sources, references = (lines(chinese.data / f"text/valid.{side}") for side in ("src", "ref0"))
    assert found.score == pytest.approx(
        corpus_bleu(sources, [references], tokenize="zh").score, abs=0.01
    )


def test_avoid_keep_and_min_change_hold_within_a_clause(chinese):
    source = "妈妈昨天修好了汽车。"
    near, other, far = "妈妈早上修好了汽车。", "妈妈昨天修好了吉他。", "周末，照片被医生修好了。"
    paraphraser = scripted(chinese.model, {near: 1, other: 1e-2, far: 1e-4})
    assert paraphraser(source) == [near]
    assert paraphraser(source, avoid=["汽车"]) == paraphraser(source, keep=["昨天"]) == [other]
    assert paraphraser(source, min_change=0.5) == [far]


def test_a_kept_word_is_asked_for_without_the_rest_of_its_clause(chinese):
    assert kept_texts(chinese.model, "杂志杂志吉他照片汽车", keep=["吉他"]) == ["吉他"]


def test_no_piece_grows_into_a_clause(tmp_path):
    path = save(tmp_path / "pairs.csv", table(CHINESE))
    given = (
        "--no-header",
        "--split",
        "random",
        "--valid",
        path,
        "--test",
        path,
        "--language",
        "zh",
    )
    pipeline = prepare_text("pairs", path, tmp_path / "out", *given).pipeline
    assert max(len(piece) for text, _ in CHINESE for piece in pipeline.encode(text).split()) <= 4
