"""Telling a pretrained model's tokens from text, where few tokens begin with a space."""

import pytest

from fairseq_curriculum.evaluation import score
from fairseq_curriculum.evaluation.inputs.artefacts import other_sources
from fairseq_curriculum.text.pretrained.base_model import describe
from fairseq_curriculum.text.pretrained.pipeline import PretrainedPipeline
from pretrained.tiny import prepare, save_model

pytestmark = pytest.mark.slow  # transformers takes seconds to import

TEXTS = {
    "English": ["Extraordinary cats swim.", "Nobody knows why", "Quickly, follow them!"],
    "Russian": ["Почему кошки не любят воду?", "Сегодня идёт дождь.", "Где мой зонт"],
    "Chinese": ["妈妈昨天修好了汽车。", "学生周末看杂志。", "天气很冷"],
}


@pytest.fixture(scope="module", params=["bart", "byt5"])
def base(request, tmp_path_factory):
    return str(save_model(request.param, tmp_path_factory.mktemp(request.param)))


@pytest.fixture(scope="module")
def pipeline(base):
    record, files = describe(base, ())
    return PretrainedPipeline(base=record, files=files)


@pytest.mark.parametrize("language", TEXTS)
def test_tokens_are_decoded_and_text_is_not(pipeline, language):
    assert pipeline.can_decode([pipeline.encode(text) for text in TEXTS[language]])
    assert not pipeline.can_decode(TEXTS[language])


@pytest.mark.parametrize("language", TEXTS)
def test_a_log_is_of_other_sources_only_if_they_differ(pipeline, language):
    texts = TEXTS[language]
    logged = dict(enumerate(map(pipeline.encode, texts)))
    assert not other_sources(logged, texts)
    assert other_sources(logged, [*texts[1:], texts[0]])


def test_a_log_in_russian_is_scored_as_text_and_without_a_warning(base, pipeline, tmp_path):
    pairs = [(text, f"Скажи, {text}") for text in TEXTS["Russian"]]
    prepare(tmp_path, pairs, "--pretrained-model", base, "--language", "ru", held_out=pairs)
    log = [
        line
        for i, (source, target) in enumerate(pairs)
        for line in (f"S-{i}\t{pipeline.encode(source)}", f"H-{i}\t-1\t{pipeline.encode(target)}")
    ]
    report = score({"model": log}, prepared=tmp_path / "data", metrics=["chrf"])
    assert report.systems["model"]["chrf"].score == pytest.approx(100)
    assert not [warning for warning in report.warnings if "other sentences" in warning]
