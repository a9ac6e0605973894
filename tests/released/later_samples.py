"""The commands behind later_samples.tar.xz, which commit e5c034c wrote. It stays as it is.

It holds every format that that release added or changed, and expected.json, which is what the
release made of them. `PYTHONPATH=tests python later_samples.py FOLDER` works in a new FOLDER, whose
path the pretrained model's files record.
"""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from released import samples

ARCHIVE = Path(__file__).with_name("later_samples.tar.xz")
TINY = "--cpu --encoder-embed-dim 8 --encoder-attention-heads 2 --encoder-layers 1"
TINY += " --encoder-ffn-embed-dim 8 --max-tokens 300 --lr 0.02"
TINY_TRANSFORMER = f"{samples.ENCODER} {samples.DECODER}".replace("16", "4")
COMMANDS = {
    "data": [
        "prepare", "pairs", "pairs.tsv", "data", "--tokenizer", "sentencepiece",
        "--bpe-size", "150",
    ],
    "model": ["train", "pairs.tsv", "model", "--max-update", "300", f"--train-flags={TINY}"],
    "t5": [
        "train", "cats.tsv", "t5", "--pretrained-model", "base", "--max-update", "150",
        "--train-flags=--cpu --lr 0.03",
    ],
    "study": [
        "experiment", "compare", "pairs.tsv", "study", "--seeds", "1,2", "--arms", "edit-distance",
        "--max-update", "40", "--set", "tune.lr=[0.02, 0.04]", "--set", 'score.metrics=["bleu"]',
        "--set", "train.validate-interval-updates=20", "--set", "train.max-tokens=400",
        f"--train-flags={TINY_TRANSFORMER} --encoder-attention-heads 1 --decoder-attention-heads 1",
    ],
}  # fmt: skip


def _write():
    from fairseq_curriculum.demo.corpus import synthetic_pairs
    from pretrained import tiny

    for name, pairs in {"pairs.tsv": synthetic_pairs(120), "cats.tsv": tiny.PAIRS}.items():
        Path(name).write_text("".join(f"{source}\t{target}\n" for source, target in pairs))
    tiny.save_model("t5", Path("base"))
    expected = {}
    for name, command in COMMANDS.items():
        expected[name] = {"printed": samples._run("fairseq-curriculum", *command)}
    for name, engines in {"model": ["fairseq"], "t5": ["fairseq", "ctranslate2"]}.items():
        sources = next(Path(f"{name}.work").glob("data/*/prepared/text/test.src")).read_text()
        answers = {engine: samples._paraphrases(name, engine, sources) for engine in engines}
        expected[name]["paraphrases"] = answers
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    # The study is stored as the manual says to move one, and without what it can write again.
    for path in [*Path("study").rglob("*.pt"), Path("study/report.html")]:
        path.unlink()
    shutil.rmtree("study/figures")
    for log in Path().rglob("*.log"):  # fairseq logs absolute paths, a default among them
        log.write_text(log.read_text().replace(f"{Path.cwd()}/", "").replace("/tmp/plasma", ""))
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for path in sorted(Path().iterdir()):
            archive.add(path, filter=samples._without_owner)


if __name__ == "__main__":
    os.environ["PYTHONWARNINGS"] = "ignore"  # a warning names its file
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    _write()
