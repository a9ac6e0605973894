import json
import math
import shutil
from argparse import Namespace
from dataclasses import replace
from functools import reduce
from statistics import median

import pytest
import torch
from safetensors.torch import load_file

from decoding.scripted import assert_scored_as_alone, query_for, scores_alone, searches
from decoding.trained import ENGINES, HELD_OUT, command, needs_ctranslate2, train, transformer
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.engines.engine import Search
from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.errors import UserError
from support import export
from training.in_process import in_process


def generated(data, checkpoint, *flags):
    """The natural-log scores that fairseq-generate gives the test split, in its order."""
    log = in_process("generate", data, "--path", checkpoint, "--cpu", *flags).stdout
    rows = [line[2:].split("\t") for line in log.splitlines() if line.startswith("H-")]
    return [float(score) * math.log(2) for _, score, _ in sorted(rows, key=lambda r: int(r[0]))]


def sources(run):
    return PreparedFolder.open(run.prepared).source("test").read_text().splitlines()


def answers(folder, engine):
    return list(Paraphraser.load(folder, engine=engine, device="cpu").stream(HELD_OUT[:3]))


def edit_settings(folder, change):
    settings = json.loads((folder / "model.json").read_text())
    change(settings)
    (folder / "model.json").write_text(json.dumps(settings))


def edit_architecture(folder, *, checksum, **changes):
    """Without `checksum`, it is as a folder of an earlier release."""
    edit_settings(folder, lambda settings: settings["architecture"].update(changes))
    if not checksum:
        edit_settings(folder, lambda settings: settings.pop("architecture_checksum"))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def edited_checkpoint(run, path, change):
    state = torch.load(run.checkpoint)
    change(state)
    torch.save(state, path)
    return path


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_scores_and_searches_as_fairseq_generate_does(trained, model, engine, tmp_path):
    # Two searches may break a near tie differently, so each output is scored where it stands.
    found, results = searches(model, sources(trained), engine=engine, mode="rewrite")
    for side, rows in {"src": [s for s, _ in found], "tgt": [h.tokens for _, h in found]}.items():
        shutil.copy(model / f"dict.{side}.txt", tmp_path)
        (tmp_path / f"test.src-tgt.{side}").write_text("".join(" ".join(r) + "\n" for r in rows))
    theirs = generated(tmp_path, trained.checkpoint, "--score-reference", "--dataset-impl", "raw")
    # CTranslate2 shares the probability of banned tokens out among the others.
    assert [h.score for _, h in found] == pytest.approx(
        theirs, abs=0.02 if engine == "ctranslate2" else 1e-4
    )
    best = generated(trained.prepared / "bin", trained.checkpoint)
    given = [(r.paraphrases[0].score, b) for r, b in zip(results, best, strict=True)]
    assert median(abs(ours - b) for ours, b in given if ours is not None) < 0.02


@pytest.mark.parametrize("engine", ENGINES)
def test_a_hypothesis_that_is_cut_off_is_marked_and_scored_with_its_end(model, engine):
    query = query_for(model, HELD_OUT[0])
    searcher = Paraphraser.load(model, engine=engine, device="cpu")._engine(CallOptions())
    (cut,), (whole,) = (searcher.search([query], Search(beam=3, max_length=n)) for n in (2, 200))
    assert any(h.finished for h in whole) and not all(h.finished for h in cut)
    assert all(h.finished == (len(h.tokens) < 2) for h in cut)
    expected = scores_alone(model, [(query.tokens, h) for h in cut])
    assert [h.score for h in cut] == pytest.approx(sorted(expected, reverse=True), abs=0.02)


def test_every_transeq_exports_with_the_checkpoints_weights_and_paraphrases(transeq, tmp_path):
    status, out = command("export", transeq.checkpoint, transeq.prepared, tmp_path / "m")
    assert status == 0 and "runs on ONNX Runtime" in out
    ours = load_file(tmp_path / "m" / "model.safetensors")
    theirs = torch.load(transeq.checkpoint)["model"]
    torch.testing.assert_close(ours, {name: theirs[name] for name in ours}, rtol=0, atol=0)
    lines = ["ma might sell da car", "tbh my dad is gonna fix the old tv tmrw lol"]
    for engine in ("fairseq", "onnx"):
        assert_scored_as_alone(tmp_path / "m", lines, n=2, keep=["sell"], engine=engine)
    with pytest.raises(UserError, match="transformers only"):
        export(transeq.checkpoint, transeq.prepared, tmp_path / "fast", ctranslate2=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "m"]


def test_a_moved_folder_needs_nothing_else(trained, model, tmp_path):
    data = shutil.copytree(trained.prepared, tmp_path / "data")
    checkpoint = shutil.copy(trained.checkpoint, tmp_path / "data")
    assert command("export", checkpoint, data, tmp_path / "here")[0] == 0
    shutil.rmtree(data)
    moved = (tmp_path / "here").rename(tmp_path / "far away")
    for engine in ENGINES:
        assert answers(moved, engine) == answers(model, engine)


def test_the_folder_records_training_but_no_path_or_optimiser_state(model):
    text = (model / "model.json").read_text()
    settings = json.loads(text)
    expected = {"arch": "transformer_small", "updates": 300, "difficulty": "none", "lr": [0.01]}
    assert expected.items() <= settings["training"].items()
    assert settings["ctranslate2"] != "int8"
    assert "/" not in text.replace("ctranslate2/", "") and "user_dir" not in text
    size = (model / "model.safetensors").stat().st_size
    assert 0 < size - 4 * settings["parameters"] < 10_000


def test_paths_in_a_checkpoint_or_a_folder_are_not_obeyed(trained, model, tmp_path):
    (tmp_path / "plugin").mkdir()
    (tmp_path / "plugin" / "__init__.py").write_text("raise SystemExit('imported')")
    paths = {"user_dir": str(tmp_path / "plugin"), "encoder_embed_path": str(tmp_path / "gone")}

    def change(state):
        state["cfg"]["common"]["user_dir"] = paths["user_dir"]
        vars(state["cfg"]["model"]).update(paths)

    checkpoint = edited_checkpoint(trained, tmp_path / "c.pt", change)
    out = export(checkpoint, trained.prepared, tmp_path / "m").path
    edit_architecture(out, checksum=False, **paths)
    assert answers(out, "fairseq") == answers(model, "fairseq")


def test_a_setting_that_fairseq_would_evaluate_is_not_run(copy, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close() or [10]"
    edit_architecture(copy, checksum=False, adaptive_softmax_cutoff=code)
    with pytest.raises(UserError, match="damaged"):
        Paraphraser.load(copy, engine="fairseq")
    assert not (tmp_path / "ran").exists()


def test_another_prepared_folder_is_noticed_without_a_fingerprint(trained, tmp_path, caplog):
    shuffled = shutil.copytree(trained.prepared, tmp_path / "shuffled")
    for path in shuffled.glob("bin/dict.*"):
        path.write_text("".join(reversed(path.read_text().splitlines(keepends=True))))
    older = edited_checkpoint(
        trained, tmp_path / "older.pt", lambda s: s["extra_state"].pop("dictionaries")
    )
    with pytest.raises(UserError, match="has since changed"):
        export(older, shuffled, tmp_path / "m")
    moved = edited_checkpoint(
        replace(trained, checkpoint=older),
        tmp_path / "c.pt",
        lambda s: s["cfg"]["task"].update(data="gone"),
    )
    export(moved, trained.prepared, tmp_path / "m")
    assert "no better than word frequencies" not in caplog.text
    export(moved, shuffled, tmp_path / "m")
    assert "no better than word frequencies" in caplog.text


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda s: s["cfg"].update(model=Namespace(arch="lstm")), "holds --arch lstm"),
        (lambda s: s["model"]["decoder.layer_norm.bias"].fill_(torch.nan), "NaN"),
        (lambda s: s.pop("cfg"), "not a whole fairseq checkpoint"),
    ],
)
def test_an_unusable_checkpoint_is_named(trained, tmp_path, change, message):
    checkpoint = edited_checkpoint(trained, tmp_path / "c.pt", change)
    with pytest.raises(UserError, match=message):
        export(checkpoint, trained.prepared, tmp_path / "m")


def test_a_missing_or_cut_checkpoint_is_named(trained, tmp_path):
    with pytest.raises(UserError, match=r"c\.pt is not a file"):
        export(tmp_path / "c.pt", trained.prepared, tmp_path / "m")
    (tmp_path / "c.pt").write_bytes(trained.checkpoint.read_bytes()[:200_000])
    with pytest.raises(UserError, match=r"c\.pt is cut short"):
        export(tmp_path / "c.pt", trained.prepared, tmp_path / "m")


def test_export_replaces_a_model_folder_and_nothing_else(trained, copy):
    export(trained.checkpoint, trained.prepared, copy, ctranslate2=False, mode="rewrite")
    assert not (copy / "ctranslate2").exists() and list(copy.parent.iterdir()) == [copy]
    assert json.loads((copy / "model.json").read_text())["mode"] == "rewrite"
    (copy / "sentencepiece.model").write_text("mine")
    with pytest.raises(UserError, match=r"holds sentencepiece\.model"):
        export(trained.checkpoint, trained.prepared, copy)
    assert (copy / "sentencepiece.model").read_text() == "mine"


@pytest.mark.parametrize("change", ["weights", "card", "mode", "cut"])
def test_what_export_replaces_is_kept(trained, copy, caplog, change):
    checkpoint = trained.checkpoint
    if change == "weights":
        checkpoint = edited_checkpoint(
            trained, copy.parent / "c.pt", lambda s: s["model"]["decoder.layer_norm.bias"].add_(1)
        )
    elif change == "card":
        (copy / "README.md").write_text("My card.")
    elif change == "mode":
        edit_settings(copy, lambda settings: settings.update(mode="rewrite"))
    else:
        (copy / "model.json").write_text('{"format": "fairseq-curr')
    earlier, kept = contents(copy), copy.parent / "copy.work/replaced/1"
    export(checkpoint, trained.prepared, copy).verify()
    assert contents(kept) == earlier and f"is kept in {kept}" in caplog.text


def test_another_programs_model_json_is_left_alone(trained, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(UserError, match="left alone"):
        export(trained.checkpoint, trained.prepared, tmp_path)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_engine_refuses_its_own_changed_weights_and_reads_no_others(copy, engine):
    name = {"fairseq": "model.safetensors", "ctranslate2": "ctranslate2/model.bin"}[engine]
    with (copy / name).open("r+b") as weights:
        weights.seek(50_000)
        weights.write(bytes(100))
    with pytest.raises(UserError, match=f"since export: {name}"):
        Paraphraser.load(copy, engine=engine)
    for other in set(ENGINES) - {engine}:
        Paraphraser.load(copy, engine=other)


def test_a_sorted_dictionary_is_named(copy):
    lines = (copy / "dict.tgt.txt").read_text().splitlines(keepends=True)
    (copy / "dict.tgt.txt").write_text("".join(sorted(lines)))
    with pytest.raises(UserError, match=r"since export: dict\.tgt\.txt"):
        Paraphraser.load(copy)


@pytest.mark.parametrize(
    "checksum, change",
    [
        (True, {"encoder_attention_heads": 2}),
        (False, {"encoder_attention_heads": 0}),
        (False, {"decoder_layers": 1_000_000}),
        (False, {"encoder_ffn_embed_dim": 1_000_000}),
    ],
)
def test_a_changed_architecture_is_named_before_it_is_built(copy, checksum, change):
    edit_architecture(copy, checksum=checksum, **change)
    with pytest.raises(UserError, match=r"model\.json is damaged"):
        Paraphraser.load(copy, engine="fairseq")


@pytest.mark.parametrize(
    "key, size",
    [
        ("max_target_tokens", 0),
        ("max_source_tokens", -1),
        ("max_source_tokens", 1024),
        ("parameters", -1),
        ("usual_source.characters", 10**400),
        ("habits.counts.pairs", -1),
        ("habits.limits.growth", float("nan")),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_size_that_is_out_of_range_is_named(copy, key, size):
    *groups, last = key.split(".")
    edit_settings(copy, lambda settings: reduce(dict.get, groups, settings).update({last: size}))
    with pytest.raises(UserError, match=rf"model\.json is damaged \({key} is out of range"):
        Paraphraser.load(copy)


def test_doctor_finds_weights_that_have_changed(copy, capsys):
    assert "match their checksums" in command("doctor", copy)[1]
    with (copy / "model.safetensors").open("r+b") as weights:
        weights.seek(-400, 2)
        weights.write(bytes(100))
    assert command("doctor", copy)[0] == 1
    assert "since export: model.safetensors)" in capsys.readouterr().err


@needs_ctranslate2
def test_int8_is_smaller_and_scores_nearly_alike(trained, model, tmp_path):
    out = export(trained.checkpoint, trained.prepared, tmp_path / "m", int8=True).path
    sizes = [(folder / "ctranslate2" / "model.bin").stat().st_size for folder in (out, model)]
    assert sizes[0] < sizes[1]
    found, _ = searches(out, HELD_OUT[:10], engine="ctranslate2")
    both = zip(found, scores_alone(model, found), strict=True)
    assert median(abs(hypothesis.score - exact) for (_, hypothesis), exact in both) < 0.05


@needs_ctranslate2
def test_a_conversion_that_computes_something_else_is_left_out(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("fairseq_curriculum.models.transformer._ACTIVATIONS", {"relu": "SWISH"})
    folder = export(trained.checkpoint, trained.prepared, tmp_path / "m")
    assert folder.settings["ctranslate2"] is None and not (folder.path / "ctranslate2").exists()


@needs_ctranslate2
def test_a_post_norm_transformer_with_two_dictionaries_converts(whole_words, tmp_path):
    flags = "--arch transformer --encoder-learned-pos --activation-fn gelu --layernorm-embedding"
    run = train(whole_words, tmp_path, f"{flags} {transformer(16)} --max-source-positions 40")
    folder = export(run.checkpoint, whole_words, tmp_path / "m", ctranslate2=True)
    assert folder.settings["max_source_tokens"] == 39
    lines = ["my mom " * 7 + "will", "my mom " * 8]
    fits, over = (r.paraphrases[0] for r in Paraphraser.load(folder.path).stream(lines))
    assert "too-long" not in fits.flags and (over.text, over.flags) == (lines[1], ("too-long",))


@pytest.mark.parametrize(
    "name, engine",
    [
        ("model.json", "auto"),
        ("dict.tgt.txt", "auto"),
        ("pipeline.json", "auto"),
        ("model.safetensors", "fairseq"),
        pytest.param("ctranslate2/model.bin", "auto", marks=needs_ctranslate2),
    ],
)
def test_a_cut_or_missing_file_is_named(copy, name, engine):
    (copy / name).write_bytes((copy / name).read_bytes()[:150])
    with pytest.raises(UserError, match="damaged"):
        Paraphraser.load(copy, engine=engine)
    (copy / name).unlink()
    with pytest.raises(UserError, match=r"damaged|holds no"):
        Paraphraser.load(copy, engine=engine)


def test_a_newer_folder_is_refused(copy):
    edit_settings(copy, lambda settings: settings.update(version=2))
    with pytest.raises(UserError, match=r"version 2.*upgrade"):
        Paraphraser.load(copy)
