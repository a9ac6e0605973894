"""The README's commands run as written, on the demo's corpus and with smaller budgets."""

import json
import re
import subprocess

from sacrebleu import corpus_bleu
from sentencepiece import SentencePieceProcessor

from corpora.helpers import contents, lines
from fairseq_curriculum.demo.corpus import synthetic_pairs
from manual import run_script, shell_blocks
from support import REPOSITORY

BLOCKS = shell_blocks("README.md")
SMALLER = {
    "source .venv/bin/activate": "",
    "my-pairs.tsv model ": "my-pairs.tsv model --max-update 2 ",
    # The tests of `train` fine-tune a tiny model, and the tutorial's test runs a study.
    "fairseq-curriculum train my-pairs.tsv t5-model --pretrained-model google-t5/t5-small": "",
    "fairseq-curriculum serve model ": "#",  # tests/serving starts it
    "my-pairs.tsv study": "my-pairs.tsv study --until prepare",
    "--max-update 3000": "--max-update 20",
    "--warmup-updates 400": "--warmup-updates 5",
    "--prepared data": "--prepared data --metrics bleu",  # METEOR is slow to start
}


def test_the_make_targets_exist():
    targets = re.findall(r"^make (\w+)", "".join(BLOCKS), re.MULTILINE)
    assert targets == ["install", "demo", "test"]
    subprocess.run(["make", "--dry-run", *targets], cwd=REPOSITORY, check=True, capture_output=True)


def test_the_commands_lead_from_a_file_to_sacrebleus_scores_and_to_paraphrases(
    tmp_path, monkeypatch
):
    script = "".join(block for block in BLOCKS if not block.startswith("make"))
    (tmp_path / "my-pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(40)))
    printed = run_script(script, SMALLER, tmp_path, monkeypatch)

    def bleu(outputs):
        return f"{corpus_bleu(outputs, [lines(tmp_path / 'data/text/test.ref0')]).score:.2f}"

    def shown(system):
        return re.findall(rf"^{system} +([\d.]+) ±", printed, re.MULTILINE)

    # `train` and `prepare` hold out the same pairs, so both tables have the same copy row.
    assert shown("copy") == [bleu(lines(tmp_path / "data/text/test.src"))] * 2
    assert shown("model") == [bleu(lines(next(tmp_path.glob("model.work/runs/*/test.out"))))]
    pieces = SentencePieceProcessor(model_file=str(tmp_path / "data/sentencepiece.model"))
    found = dict(re.findall(r"^H-(\d+)\t.*\t(.*)$", (tmp_path / "test.log").read_text(), re.M))
    assert shown("test") == [
        bleu([pieces.decode(found[str(i)].split()) for i in range(len(found))])
    ]

    training = json.loads((tmp_path / "my-model/model.json").read_text())["training"]
    assert (training["difficulty"], training["competence_steps"]) == ("edit-distance", 1000)
    paraphrases = printed.splitlines()[-1].split("\t")
    assert len(set(filter(None, paraphrases))) == len(paraphrases) <= 3
    assert contents(next(tmp_path.glob("study/data/*/prepared"))) == contents(tmp_path / "data")
