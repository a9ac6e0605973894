"""Runs `train`, with the curriculum, on the synthetic corpus, and says what to try next."""

import logging
import shlex
import shutil
import sys
from pathlib import Path

from fairseq_curriculum.autotrain import train
from fairseq_curriculum.demo.corpus import synthetic_pairs
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.staging import write_text

logger = logging.getLogger(__name__)

_MARKER = "about-this-demo.txt"
_NOTICE = "The demo's corpus is synthetic. It shows the mechanics, and says nothing of quality."
_PAIRS, _UPDATES = 6000, 200


def run_demo(out: Path) -> None:
    if out.exists() and any(out.iterdir()) and not (out / _MARKER).exists():
        raise UserError(f"{out} holds other files; name a new folder: fairseq-curriculum demo OUT")
    corpus, model = out / "pairs.tsv", out / "model"
    write_text(out / _MARKER, _NOTICE + "\n")
    write_text(corpus, "".join(f"{s}\t{t}\n" for s, t in synthetic_pairs(_PAIRS)))
    logger.info(_NOTICE)
    curriculum = "--difficulty edit-distance"
    print(train(corpus, model, max_update=_UPDATES, mode="rewrite", train_flags=curriculum))
    # As the user started it: `make demo` activates no environment.
    program = (
        "fairseq-curriculum" if shutil.which("fairseq-curriculum") else shlex.quote(sys.argv[0])
    )
    print(
        f"\n{_NOTICE}\nTry the model on the corpus's words:\n"
        f"  echo 'tbh my bro wanna fix da bike tmrw lol' | {program} paraphrase "
        f"{shlex.quote(str(model))}\n"
        f"Train on your own file of pairs with\n  {program} train my-pairs.tsv model\n"
        "or find out whether a curriculum helps on them with\n"
        f"  {program} experiment compare my-pairs.tsv study"
    )
