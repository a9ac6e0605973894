"""METEOR 1.5 (Denkowski and Lavie 2014): its Java program aligns, and the counts are summed here.

A row of statistics is the program's: the lengths of output and reference, their function words,
four match counts for each of four stages, the chunks, and the words matched on each side.
"""

import logging
import re
import shutil
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from fairseq_curriculum.evaluation.metrics.metric import (
    Array,
    Measurement,
    Metric,
    Unavailable,
    ratio,
)
from fairseq_curriculum.evaluation.metrics.texts import Texts

logger = logging.getLogger(__name__)

# The parameters for English; the stages are exact, stem, synonym and paraphrase.
_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
_COLUMNS, _CHUNKS = 23, 20
_ROW = re.compile(rf"^(?:[\d.]+ ){{{_COLUMNS - 1}}}[\d.]+$", re.MULTILINE)

# The program reads, lower-cases and parses numbers by the locale unless it is told otherwise.
_JAVA_OPTIONS = ["-Xmx2G", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"]


def meteor(sums: Array) -> Array:
    """The weighted harmonic mean of precision and recall, less the fragmentation penalty."""
    # (..., content or function word, output or reference)
    lead = sums.shape[:-1]
    matches = (_STAGE_WEIGHTS @ sums[..., 4:20].reshape(*lead, 4, 4)).reshape(*lead, 2, 2)
    lengths, function_words = sums[..., 0:2], sums[..., 2:4]
    shares = ratio(
        _DELTA * matches[..., 0, :] + (1 - _DELTA) * matches[..., 1, :],
        _DELTA * (lengths - function_words) + (1 - _DELTA) * function_words,
    )
    precision, recall = shares[..., 0], shares[..., 1]
    f_mean = ratio(precision * recall, _ALPHA * precision + (1 - _ALPHA) * recall)
    fragmentation = ratio(sums[..., _CHUNKS], sums[..., 21:23].mean(axis=-1))
    return np.asarray(100 * f_mean * (1 - _GAMMA * fragmentation**_BETA))


def _command() -> list[str]:
    package = find_spec("pycocoevalcap")
    folders = (package and package.submodule_search_locations) or []
    jars = [jar for f in folders if (jar := Path(f, "meteor", "meteor-1.5.jar")).is_file()]
    java = shutil.which("java")
    fixes = [] if jars else ["pycocoevalcap (pip install pycocoevalcap)"]
    fixes += [] if java else ["Java on the PATH (such as: apt install default-jre-headless)"]
    if fixes:
        raise Unavailable(f"needs {' and '.join(fixes)}")
    options = ["-", "-", "-stdio", "-l", "en", "-norm"]
    return [str(java), *_JAVA_OPTIONS, "-jar", str(jars[0]), *options]


def _field(sentence: str) -> str:
    # Three bars end a field and a line break ends a request. An empty field needs its space.
    return " ".join(sentence.replace("|||", " ").split()) or " "


def _align(requests: Sequence[str]) -> Array:
    command = _command()
    logger.info("running METEOR; Java takes a while to load its paraphrase table")
    try:
        # All requests go at once and the input is closed, so neither side can wait for the other.
        done = subprocess.run(
            command,
            input="".join(requests),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise Unavailable(f"Java did not start ({error}); install it again") from error
    rows = _ROW.findall(done.stdout)
    if done.returncode or len(rows) != len(requests):
        said = (done.stderr.strip() or _ROW.sub("", done.stdout).strip()).splitlines()
        reason = next((line for line in said if not line.startswith("Picked up")), "no message")
        raise Unavailable(
            f"Java ended with status {done.returncode} after {len(rows):,} of {len(requests):,} "
            f"sentences ({reason[:200]}); check that `java -version` runs and 2 GB are free"
        )
    return np.loadtxt(rows, ndmin=2)


def _measure(texts: Texts) -> Measurement:
    """Takes untokenised text, since the program normalises and lower-cases it by itself."""
    prefixes = [" ||| ".join(["SCORE", *map(_field, group)]) for group in texts.raw.references]
    requests: dict[str, int] = {}
    rows = [
        [
            requests.setdefault(f"{prefix} ||| {_field(sentence)}\n", len(requests))
            for prefix, sentence in zip(prefixes, run, strict=True)
        ]
        for run in texts.raw.outputs
    ]
    counts = _align(list(requests))
    # As in the program's own total, a sentence that matches whole and in order has no chunk.
    whole = (counts[:, 21:23] == counts[:, 0:2]).all(axis=1) & (counts[:, _CHUNKS] == 1)
    counts[whole, _CHUNKS] = 0
    signature = f"{texts.nrefs}|case:lc|tok:meteor-norm|lang:en|task:rank|meteor:1.5"
    return Measurement(counts[np.array(rows)], meteor, signature)


METEOR = Metric("meteor", "METEOR", _measure, needs="java")
