"""What the no-copy rule and the ranking cost and gain, on a prepared folder's test split.

python -m benchmarks.paraphrase_quality MODEL_DIR PREPARED
"""

import argparse
from pathlib import Path

from tabulate import tabulate

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.text.words import Wording

SYSTEMS = {
    "plain beam search (`--mode rewrite`)": {"mode": "rewrite"},
    "default": {"mode": "paraphrase"},
    "`--beam 20`": {"mode": "paraphrase", "beam": 20},
}
METRICS = ["bleu", "self-bleu", "ibleu"]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%}" if outcomes else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prepared", type=Path)
    args = parser.parse_args()
    paraphraser, data = Paraphraser.load(args.model), PreparedFolder.open(args.prepared)
    lines = data.source("test").read_text(encoding="utf-8").splitlines()

    def wording(text: str) -> Wording:
        return Wording(" ".join(data.pipeline.tokenize(text)), data.pipeline.language)

    outputs = {name: [t[0] for t in paraphraser(lines, **o)] for name, o in SYSTEMS.items()}
    report = score(outputs, prepared=args.prepared, metrics=METRICS)
    sources = [wording(line) for line in lines]
    rows = []
    for name, texts in (outputs | {"copy": lines}).items():
        pairs = list(zip(sources, map(wording, texts), strict=True))
        rows.append(
            [
                name,
                *(f"{report.systems[name][metric].score:.1f}" for metric in METRICS),
                share([out.letters == source.letters for source, out in pairs]),
                share([out.only_drops_words_of(source) for source, out in pairs]),
                share([not out.loses_number_of(source) for source, out in pairs if source.numbers]),
                share([out.negations >= src.negations for src, out in pairs if src.negations]),
            ]
        )
    headers = ["", *METRICS, "copies", "only drop words", "numbers kept", "negations kept"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    numbers, negations = (
        sum(bool(s.numbers) for s in sources),
        sum(s.negations > 0 for s in sources),
    )
    print(f"{len(lines):,} sources; {numbers} hold a number and {negations} a negation")

    found = zip(sources, paraphraser(lines[:200], n=3, mode="paraphrase"), strict=False)
    full = [len({source.letters, *(wording(t).letters for t in ts)}) == 4 for source, ts in found]
    print(f"-n 3 gives three distinct paraphrases, none a copy, for {sum(full)} of {len(full)}")


if __name__ == "__main__":
    main()
