"""The README's commands run as written, on the demo's corpus and with smaller budgets."""

import re
import subprocess

from fairseq_curriculum.demo.corpus import synthetic_pairs
from manual import run_script, shell_blocks
from support import REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]
README = (REPOSITORY / "README.md").read_text()
BLOCKS = shell_blocks("README.md")
SMALLER = {
    "source .venv/bin/activate": "",
    "my-pairs.tsv model ": "my-pairs.tsv model --max-update 2 ",
    # The tests of `train` fine-tune a tiny model, and the tutorial's test runs a study.
    "google-t5/t5-small": "google-t5/t5-small --help",
    "my-pairs.tsv study": "my-pairs.tsv study --dry-run > study.sh",
    "--max-update 3000": "--max-update 20",
    "--warmup-updates 400": "--warmup-updates 5",
    "--prepared data": "--prepared data --metrics bleu",  # METEOR is slow to start
}


def test_the_make_targets_exist():
    targets = re.findall(r"^make (\w+)", "".join(BLOCKS), re.MULTILINE)
    assert targets == ["install", "demo", "test"]
    subprocess.run(["make", "--dry-run", *targets], cwd=REPOSITORY, check=True, capture_output=True)


def test_the_commands_lead_from_a_file_to_paraphrases(tmp_path):
    script = "".join(block for block in BLOCKS if not block.startswith("make"))
    (tmp_path / "my-pairs.tsv").write_text("".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(40)))
    printed = run_script(script, SMALLER, tmp_path)
    assert (tmp_path / "model" / "model.json").is_file()
    assert "--difficulty edit-distance" in (tmp_path / "study.sh").read_text()
    *_, advice, paraphrases = printed.splitlines()
    assert advice == "try: fairseq-curriculum paraphrase my-model"
    assert all(paraphrases.split("\t"))


def test_every_training_command_in_the_manual_has_a_rate_and_an_end():
    # Left out, the rate is fairseq's 0.25, far too high for Adam, and training never stops.
    text = "".join(page.read_text() for page in PAGES).replace("\\\n", "")
    commands = re.findall(r"^(?:fairseq-train|torchrun) .*--arch .*", text, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        assert "--lr " in command
        assert re.search("--max-update|--max-epoch|--patience", command)


def test_every_relative_link_in_the_manual_leads_to_a_file():
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    assert all(f"docs/{page.name}" in README for page in REPOSITORY.glob("docs/*.md"))
