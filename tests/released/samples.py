"""The commands behind samples.tar.xz. `python samples.py` writes it with the installed release.

The archive here was written by commit 4b7b991, and stays as it is. A later release that changes a
format adds an archive of its own. expected.json holds what that release made of each sample.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ARCHIVE = Path(__file__).with_name("samples.tar.xz")
ENCODER = "--encoder-layers 1 --encoder-embed-dim 16 --encoder-ffn-embed-dim 16"
DECODER = "--decoder-layers 1 --decoder-embed-dim 16 --decoder-ffn-embed-dim 16"
MODELS = {
    "transformer": f"--arch transformer_small {DECODER}",
    "transeq": "--arch transeq --encoder-attention-heads 2 --copy-gate",
}
STOPPED_AT, RESUMED_TO = 400, 405
STUDY = [
    "experiment", "compare", "pairs.tsv", "study", "--seeds", "1,2", "--arms", "edit-distance",
    "--max-update", "60", "--set", "tune.lr=[0.02]", "--set", 'score.metrics=["bleu", "rouge-l"]',
    "--set", "train.validate-interval-updates=20", "--set", "train.max-tokens=400",
    "--prepare-flags=--bpe-size 150",
    f"--train-flags={ENCODER.replace('16', '8')} {DECODER.replace('16', '8')}",
]  # fmt: skip


def training(model, updates):
    return shlex.split(
        f"data/bin --task curriculum_translation {MODELS[model]} {ENCODER} --share-all-embeddings "
        "--competence-steps 600 --competence-init 0.3 --dropout 0 --criterion fused_cross_entropy "
        "--optimizer fused_adam --lr 0.01 --max-tokens 400 --num-workers 0 --cpu "
        f"--max-update {updates} --save-dir {model} --save-interval 1000 --validate-interval 1000 "
        "--no-epoch-checkpoints --log-format json --log-interval 1"
    )


def scoring(model):
    path = f"{model}/checkpoint_last.pt"
    return ["data/bin", "--path", path, "--score-reference", "--cpu", "--num-workers", "0"]


def logged_updates(log):
    lines = (line.partition("| train_inner | ")[2] for line in log.splitlines())
    records = [json.loads(line) for line in lines if line]
    names = ("num_updates", "wpb", "pool_size", "competence", "loss")
    return [{name: float(record[name]) for name in names} for record in records]


def reference_scores(log):
    rows = (line.split("\t") for line in log.splitlines() if line.startswith("H-"))
    return {name: float(score) for name, score, _ in rows}


def _run(program, *arguments, stdin=""):
    plugin = [] if program == "fairseq-curriculum" else ["--user-dir", "fairseq_curriculum"]
    argv = [Path(sys.executable).with_name(program), *arguments, *plugin]
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def _paraphrases(folder, engine, sources):
    command = ["paraphrase", folder, "--format", "jsonl", "--engine", engine]
    return list(map(json.loads, _run("fairseq-curriculum", *command, stdin=sources).splitlines()))


def _without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def _write():
    from fairseq_curriculum.demo.corpus import synthetic_pairs

    Path("pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(300)))
    _run("fairseq-curriculum", "prepare", "pairs", "pairs.tsv", "data", "--bpe-size", "300")
    sources = Path("data/text/test.src").read_text()
    expected = {}
    for model in MODELS:
        _run("fairseq-train", *training(model, STOPPED_AT))
        Path(model, "checkpoint_best.pt").unlink()
        folder = f"{model}-model"
        _run("fairseq-curriculum", "export", f"{model}/checkpoint_last.pt", "data", folder)
        answers = {
            engine: _paraphrases(folder, engine, sources)
            for engine in ["fairseq", *(["ctranslate2"] if model == "transformer" else [])]
        }
        scores = reference_scores(_run("fairseq-generate", *scoring(model)))
        shutil.copytree(model, "kept")
        resumed = logged_updates(_run("fairseq-train", *training(model, RESUMED_TO)))
        shutil.rmtree(model)
        Path("kept").rename(model)
        expected[model] = {
            "paraphrases": answers,
            "reference_scores": scores,
            "resumed": resumed,
        }
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    _run("fairseq-curriculum", *STUDY)
    for log in Path().rglob("*.log"):  # fairseq logs absolute paths, a default among them
        log.write_text(log.read_text().replace(f"{Path.cwd()}/", "").replace("/tmp/plasma", ""))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=_without_owner)


if __name__ == "__main__":
    os.environ["PYTHONWARNINGS"] = "ignore"  # a warning names its file
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        _write()
