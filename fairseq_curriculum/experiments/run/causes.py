"""Why a step failed, from the end of its log."""

import re

from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import log_tail
from fairseq_curriculum.text.cleaning import printable

_REFUSED = re.compile(r"error: (?:unrecognized arguments:|argument) --([^\s/:]+)")


def cause(step: Step) -> str:
    """The last error that the log names, leaving out torchrun's own, or else its last line."""
    lines = log_tail(step.log, 20_000).strip().splitlines()[-100:] or ["it printed nothing"]
    errors = [line for line in lines if re.search(r"[Ee]rror: \S", line)]
    return printable((errors or lines)[-1].strip()[:500])


def refused_key(step: Step) -> str | None:
    """The key whose flag, or whose value, the command's argument parser would not take."""
    match = _REFUSED.search(cause(step))
    return match[1] if match and match[1] in step.flags else None


def explain(step: Step, status: int) -> str:
    if key := refused_key(step):
        table = "generate" if step.stage == "decode" else step.stage
        return (
            f"the key {key!r} is refused ({cause(step).partition('error: ')[2]}); correct it in "
            f"the recipe's {table} flags, or in --{table}-flags"
        )
    return f"exit status {status}: {cause(step)}"
