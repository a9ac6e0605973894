"""Why a step failed, from the end of its log."""

import re

from fairseq_curriculum.experiments.run.base_step import Step
from fairseq_curriculum.experiments.run.curve import log_tail
from fairseq_curriculum.text.cleaning import printable

_REFUSED = re.compile(r"error: (?:unrecognized arguments:|argument) --([^\s/:]+)")


def cause(step: Step) -> str:
    return last_error(log_tail(step.log, 20_000))


def last_error(log: str) -> str:
    """The last error that the log names, leaving out torchrun's own, or else its last line."""
    lines = log.strip().splitlines()[-100:] or ["it printed nothing"]
    errors = [line for line in lines if re.search(r"[Ee]rror: \S", line)]
    return printable((errors or lines)[-1].strip()[:500])


def refused_key(step: Step, said: str | None = None) -> str | None:
    """The key whose flag, or whose value, the command's argument parser would not take."""
    match = _REFUSED.search(said or cause(step))
    return match[1] if match and match[1] in step.flags else None


def refusal(step: Step, said: str) -> str | None:
    if not (key := refused_key(step, said)):
        return None
    table = "generate" if step.stage == "decode" else step.stage
    return (
        f"the key {key!r} is refused ({said.partition('error: ')[2]}); correct it in "
        f"the recipe's {table} flags, or in --{table}-flags"
    )


def explain(step: Step, status: int) -> str:
    return refusal(step, cause(step)) or f"exit status {status}: {cause(step)}"
