import random

from fairseq_curriculum.cli.main import main
from fairseq_curriculum.evaluation import METRICS, score

PLAIN = [name for name in METRICS if name not in ("meteor", "eacs", "gms")]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def scores(outputs, *references, source=None, metrics=PLAIN, **options):
    """One system's score by metric."""
    report = score(
        {"system": outputs},
        source=source or ["x"] * len(references[0]),
        references=references,
        metrics=metrics,
        **{"resamples": 40} | options,
    )
    return {name: found.score for name, found in report.systems["system"].items()}


def sentences(count, seed=0):
    rng = random.Random(seed)
    words = "the a Cat dog sat ran on under mat 3.5 don't well, quickly home".split()  # noqa: SIM905
    return [" ".join(rng.choices(words, k=rng.randint(4, 14))) + "." for _ in range(count)]


def noisy(lines, rate, seed):
    """`lines` with a share of their words replaced or dropped."""
    rng = random.Random(seed)
    return [
        " ".join(rng.choice(["oh", "the", ""]) if rng.random() < rate else w for w in line.split())
        for line in lines
    ]


def command(capsys, *arguments):
    """The status, output and errors of `fairseq-curriculum score`."""
    status = main(["score", *map(str, arguments)])
    return status, *capsys.readouterr()
