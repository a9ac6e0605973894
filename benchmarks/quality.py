"""`train` with no options on five public corpora, beside copying and the published scores.

The corpora are in $FAIRSEQ_CURRICULUM_DATA; docs/results.md says which files. Each is scored as its
published figures were, on the lines of its own files, and not on what `prepare` keeps of them.
"""

import argparse
import json
import shlex
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sacrebleu import corpus_bleu
from tabulate import tabulate

from benchmarks.harness import CLI, hardware, real_data, run
from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.decoding.lookup import Lookup
from fairseq_curriculum.stages.fingerprints import fingerprint
from fairseq_curriculum.storage.lines import read_lines
from fairseq_curriculum.storage.staging import write_text

Pairs = list[tuple[str, str]]
_QUICK_MINUTES, _SEEDS = 10, (1, 2, 3)


def _parallel(source: str, target: str, dev: str = "dev") -> Callable[[Path, str], Pairs]:
    def read(folder: Path, split: str) -> Pairs:
        stem = dev if split == "dev" else split
        sides = (read_lines(folder / f"{stem}.{suffix}") for suffix in (source, target))
        return list(zip(*sides, strict=True))

    return read


def _questions(folder: Path, split: str) -> Pairs:
    records = json.loads((folder / f"{split}.json").read_bytes()).values()
    return [(record["disfluent"], record["original"]) for record in records]


@dataclass(frozen=True)
class Corpus:
    read: Callable[[Path, str], Pairs]
    published: str
    """On the test split."""
    tokenize: str = "13a"
    lowercase: bool = False

    def bleu(self, outputs: list[str], pairs: Pairs) -> float:
        references = [[target for _, target in pairs]]
        how = {"tokenize": self.tokenize, "lowercase": self.lowercase, "force": True}
        return corpus_bleu(outputs, references, **how).score  # type: ignore[arg-type]


SUITE = {
    "stif": Corpus(_parallel("src", "tgt"), "about 49 (Moses)"),
    "freem": Corpus(_parallel("src.gz", "tgt.gz"), "92.6 (Moses)"),
    "bible": Corpus(_parallel("src.gz", "tgt.gz"), "31.3 (Moses)", tokenize="none"),
    "shakespeare": Corpus(
        _parallel("modern.nltktok", "original.nltktok", dev="valid"),
        "24.4 (Moses)",
        tokenize="none",
        lowercase=True,
    ),
    "disfl-qa": Corpus(_questions, "90.4 (BART-large)"),
}


def _measure(name: str, seed: int, out: Path, args: argparse.Namespace) -> dict[str, float]:
    """The figures are kept in `out`, so that a finished run is not timed again."""
    corpus, model = SUITE[name], out / f"{name}-{seed}"
    splits = {split: corpus.read(args.data / name, split) for split in {"train", "dev", args.split}}
    files = {split: out / f"{name}.{split}.jsonl" for split in splits}
    for split, pairs in splits.items():
        records = (json.dumps({"source": source, "target": target}) for source, target in pairs)
        write_text(files[split], "".join(f"{record}\n" for record in records))
    if not (costs := out / f"{name}-{seed}.json").is_file():
        test = ["--test", files["test"]] if args.split == "test" else ["--test-size", 0]
        options = ["--valid", files["dev"], *test, "--seed", seed, *shlex.split(args.options)]
        done = run([*CLI, "train", files["train"], model, *options])
        write_text(out / f"{name}-{seed}.log", done.output)
        minutes = {"minutes": done.seconds / 60, "CPU minutes": done.cpu_seconds / 60}
        write_text(costs, json.dumps(minutes | {"peak MB": done.peak_mb}))
    pairs = splits[args.split]
    sources = [" ".join(source.split()) for source, _ in pairs]
    lookup = Lookup.of(PreparedFolder.open(next(out.glob(f"{model.name}.work/data/*/prepared"))))
    systems = {
        "copy": sources,
        "lookup": list(map(lookup.rewrite, sources)) if lookup else sources,
        "ours": [best for (best,) in Paraphraser.load(model).paraphrase(sources)],
    }
    scores = {system: corpus.bleu(outputs, pairs) for system, outputs in systems.items()}
    return scores | json.loads(costs.read_text())


def _row(name: str, args: argparse.Namespace) -> dict[str, str]:
    runs = [_measure(name, _SEEDS[0], args.out, args)]
    if runs[0]["minutes"] < _QUICK_MINUTES:
        runs += [_measure(name, seed, args.out, args) for seed in _SEEDS[1 : args.seeds]]
    mean = {key: statistics.fmean(one[key] for one in runs) for key in runs[0]}
    return {
        "corpus": name,
        **{system: f"{mean[system]:.2f}" for system in ("copy", "lookup", "ours")},
        "each seed": ", ".join(f"{one['ours']:.2f}" for one in runs),
        "published": SUITE[name].published if args.split == "test" else "",
        **{key: f"{mean[key]:,.1f}" for key in ("minutes", "CPU minutes")},
        "peak MB": f"{mean['peak MB']:,.0f}",
    }


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks quality", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="CORPUS", help=f"{', '.join(SUITE)} (all)")
    add("--split", choices=("test", "dev"), default="test", help="develop on dev")
    add("--options", default="", help="for train; write --options='--time-limit 2m'")
    add("--seeds", type=int, choices=_SEEDS, default=len(_SEEDS), help="the most, for quick runs")
    add("--out", type=Path, default=Path("build/quality"), help="keeps the models and the figures")
    args = parser.parse_args(words)
    if unknown := set(args.names) - set(SUITE):
        parser.error(f"no corpus named {', '.join(sorted(unknown))}")
    if not (data := real_data("")):
        parser.error("set FAIRSEQ_CURRICULUM_DATA to the folder of the corpora")
    args.data, args.out = data, args.out / f"{args.split}-{fingerprint(args.options)[:6]}"
    print(hardware())
    rows = [_row(name, args) for name in args.names or SUITE]
    print(tabulate(rows, "keys", "github", disable_numparse=True))
