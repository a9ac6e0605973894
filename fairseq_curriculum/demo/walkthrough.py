"""Runs each stage as a command that the user could type, and shows it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fairseq_curriculum.commands import FairseqCommand
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text

_MARKER = "about-this-demo.txt"
_NOTICE = "The demo's corpus is synthetic. It shows the mechanics, and says nothing of quality."
_PAIRS = 6000
_TRAINING = (
    "--task curriculum_translation --difficulty edit-distance --competence-steps {ramp} "
    "--arch transformer_small --share-all-embeddings --dropout 0 --criterion fused_cross_entropy "
    "--optimizer fused_adam --adam-betas (0.9,0.98) --lr 0.004 --lr-scheduler polynomial_decay "
    "--warmup-updates {warmup} --total-num-update {updates} --max-update {updates} --clip-norm 1 "
    "--max-tokens 1024 --no-epoch-checkpoints --log-format simple --log-interval 50 "
    "--distributed-world-size 1"
)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _own(*arguments: object, stdin: str = "") -> str:
    words = list(map(str, arguments))
    _say(f"\n$ fairseq-curriculum {shlex.join(words)}")
    argv = [sys.executable, "-P", "-m", "fairseq_curriculum", *words]
    result = subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode:
        raise UserError(f"fairseq-curriculum {words[0]} failed, as it says above")
    return result.stdout


def _fairseq(tool: str, arguments: Sequence[object], log: Path) -> None:
    """Shows the command and its progress lines; all of its output goes to `log`."""
    command = FairseqCommand(tool, arguments)
    _say(f"\n$ {command} > {shlex.quote(str(log))}")
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}
    with (
        log.open("wb") as stream,
        subprocess.Popen(
            command.argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment
        ) as process,
    ):
        for line in process.stdout or ():
            stream.write(line)
            fields = line.decode(errors="replace").partition("| train_inner |")[2].split()
            shown = ("num_updates=", "loss=", "competence=", "pool_size=")
            if progress := [f for name in shown for f in fields if f.startswith(name)]:
                _say("  " + " ".join(progress).rstrip(","))
    if process.returncode:
        raise UserError(f"fairseq-{tool} failed; its output is in {log}")


def run_demo(out: Path, *, updates: int = 500) -> None:
    if out.exists() and any(out.iterdir()) and not (out / _MARKER).exists():
        raise UserError(f"{out} holds other files; name a new folder: fairseq-curriculum demo OUT")
    write_text(out / _MARKER, _NOTICE + "\n")
    _say(_NOTICE)
    corpus, data, checkpoints, outputs, model = (
        out / name for name in ("pairs.tsv", "data", "checkpoints", "generate.log", "model")
    )
    write_text(corpus, "".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(_PAIRS)))

    _say(_own("prepare", "pairs", corpus, data).rstrip())
    flags = _TRAINING.format(ramp=updates // 2, warmup=updates // 5, updates=updates).split()
    _fairseq("train", [data / "bin", *flags, "--save-dir", checkpoints], out / "train.log")
    best = checkpoints / "checkpoint_best.pt"
    _fairseq("generate", [data / "bin", "--path", best, "--beam", 2, "--max-len-b", 60], outputs)
    scores = _own("score", f"model={outputs}", "--prepared", data, "--metrics", "bleu,copy-rate")
    _own("export", best, data, model, "--mode", "rewrite")
    sources = (data / "text" / "test.src").read_text(encoding="utf-8").splitlines()[:5]
    rewritten = _own("paraphrase", model, stdin="\n".join(sources) + "\n").splitlines()

    print("\nHeld-out sentences:")
    for source, output in zip(sources, rewritten, strict=True):
        print(f"  in:  {source}\n  out: {output}")
    print(f"\n{scores}\n{_NOTICE}")
    print(
        "\nTry the model on the corpus's words:\n"
        f"  echo 'tbh my bro wanna fix da bike tmrw lol' | {_program()} paraphrase "
        f"{shlex.quote(str(model))}\n"
        "On your own file of tab-separated pairs, run the commands above from\n"
        f"  {_program()} prepare pairs my-pairs.tsv my-data\n"
        "or find out whether a curriculum helps on them with\n"
        f"  {_program()} experiment compare my-pairs.tsv my-study"
    )


def _program() -> str:
    """As the user started it: `make demo` activates no environment."""
    started_as = Path(sys.argv[0])
    if started_as.name != "fairseq-curriculum" or shutil.which(started_as.name):
        return "fairseq-curriculum"
    return shlex.quote(sys.argv[0])
