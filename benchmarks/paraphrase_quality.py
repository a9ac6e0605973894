"""What `paraphrase` gains and pays for its rules, for verbatim text and for `--faithful`.

python -m benchmarks.paraphrase_quality MODEL_DIR PREPARED [--only PART] [--split valid]
"""

import argparse
import logging
import random
import time
from pathlib import Path

from tabulate import tabulate

from fairseq_curriculum import Paraphraser
from fairseq_curriculum.corpora.prepared import PreparedFolder
from fairseq_curriculum.evaluation import score
from fairseq_curriculum.text.words import Wording, change, words_of

SYSTEMS = {
    "plain beam search (`--mode rewrite`)": {"mode": "rewrite"},
    "default": {"mode": "paraphrase"},
    "`--beam 20`": {"mode": "paraphrase", "beam": 20},
}
METRICS = ["bleu", "self-bleu", "ibleu"]

SECOND_JUDGE = "cross-encoder/nli-deberta-v3-xsmall"  # never the one that --faithful ranks by
LEAST_CHANGE = 0.2
FAITHFUL_SYSTEMS = {
    "default": {},
    "`--min-change 0.2`": {"min_change": LEAST_CHANGE},
    "`--faithful`": {"faithful": True},
    "`--faithful --min-change 0.2`": {"faithful": True, "min_change": LEAST_CHANGE},
}

# For each kind: the words that may lead up to a span, and patterns in which # is a random digit.
SPANS = {
    "web": (
        ["at", "on", "from"],
        "https://example.com/a/#?id=##&v=2 www.my-shop#.org docs.acme.io/v#",
    ),
    "mail": (["from", "to", "via"], "jane.doe##@example.org k_wu+news@mail.acme.co.uk info@x#.de"),
    "number": (["for", "in", "with"], "$1,###.99 19## 4#.#% 7#### 1#:3# 2#"),
    "emoji": ([""], "😀 🙏🏽 👩‍💻 🇧🇷 ❤️ 🎉🎉"),
    "word": (["with", "in", "for"], "北京 Достоевский Þórshöfn Łódź {user_name} Αθήνα Nguyễn"),
}


def sources_of(data: PreparedFolder, split: str) -> list[str]:
    return data.source(split).read_text(encoding="utf-8").splitlines()


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%}" if outcomes else "-"


def rules(paraphraser: Paraphraser, data: PreparedFolder, split: str) -> None:
    lines = sources_of(data, split)

    def wording(text: str) -> Wording:
        return Wording(" ".join(data.pipeline.tokenize(text)), data.pipeline.language)

    outputs = {name: [t[0] for t in paraphraser(lines, **o)] for name, o in SYSTEMS.items()}
    report = score(outputs, prepared=data.path, split=split, metrics=METRICS)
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


def with_span(line: str, kind: str, rng: random.Random) -> tuple[str, str]:
    """The span takes the place of the longest word, or goes between two words, or at the end."""
    leads, patterns = SPANS[kind]
    span = "".join(
        rng.choice("0123456789") if c == "#" else c for c in rng.choice(patterns.split())
    )
    body = line.rstrip(" .?!")
    words, way = body.split(), rng.choice(["instead", "between", "end"])
    if way == "instead" and kind != "emoji" and len(words) > 1:
        words[max(range(1, len(words)), key=lambda i: len(words[i]))] = span
    elif way == "end" and kind == "emoji":
        return f"{line} {span}", span
    else:
        place = len(words) if way == "end" else rng.randint(min(1, len(words)), len(words))
        words.insert(place, f"{rng.choice(leads)} {span}".strip())
    return " ".join(words) + line[len(body) :], span


def spanned(lines: list[str]) -> list[tuple[str, str, str]]:
    """200 of (kind, sentence, span)."""
    rng, kinds = random.Random(1), list(SPANS) * 40
    return [(kind, *with_span(line, kind, rng)) for kind, line in zip(kinds, lines, strict=False)]


def verbatim(paraphraser: Paraphraser, data: PreparedFolder, split: str) -> None:
    cases, rows = spanned(sources_of(data, split)), []
    for name, protected in {"`--no-verbatim`": False, "default": True}.items():
        start = time.process_time()
        results = list(paraphraser.stream([line for _, line, _ in cases], verbatim=protected))
        seconds, best = time.process_time() - start, [r.paraphrases[0] for r in results]
        # A line that is passed through keeps its span, but is no paraphrase.
        kept = [c[2] in p.text and p.score is not None for c, p in zip(cases, best, strict=True)]
        lost = [p for c, p in zip(cases, best, strict=True) if c[2] not in p.text]
        by_kind = [[k for k, c in zip(kept, cases, strict=True) if c[0] == kind] for kind in SPANS]
        flagged = f"{sum('loses-verbatim' in p.flags for p in lost)} of {len(lost)}"
        rows.append([name, *map(share, [kept, *by_kind]), flagged, f"{seconds:.1f}"])
    headers = ["", "kept", *SPANS, "losses flagged", "CPU seconds"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    print(f"{len(cases)} sentences, each with one span put in")


def faithful(paraphraser: Paraphraser, data: PreparedFolder, split: str) -> None:
    from fairseq_curriculum.judges.entailment import Entailment

    lines, judge, rows = sources_of(data, split)[:500], Entailment(SECOND_JUDGE), []
    paraphraser(lines[0], faithful=True)  # so that no row counts the loading of its judge
    verdicts: dict[tuple[str, str], bool] = {}
    for name, options in FAITHFUL_SYSTEMS.items():
        start = time.process_time()
        best = [r.paraphrases[0] for r in paraphraser.stream(lines, mode="paraphrase", **options)]
        seconds = time.process_time() - start
        pairs = [(line, paraphrase.text) for line, paraphrase in zip(lines, best, strict=True)]
        new = [pair for pair in pairs if pair not in verdicts]
        verdicts.update(zip(new, map(bool, judge.faithful(new)), strict=True))
        same = [verdicts[pair] for pair in pairs]
        changed = [
            change(*(words_of(t, tokenised=False) for t in p)) >= LEAST_CHANGE for p in pairs
        ]
        both = [one and other for one, other in zip(same, changed, strict=True)]
        flagged = ["unfaithful" in paraphrase.flags for paraphrase in best]
        rows.append([name, *map(share, [same, changed, both, flagged]), f"{seconds:.0f}"])
    headers = ["", "faithful", "changed by 0.2", "both", "flagged `unfaithful`", "CPU seconds"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    print(f"{len(lines)} sentences, judged by {SECOND_JUDGE}")


def main() -> None:
    parts = {part.__name__: part for part in (rules, verbatim, faithful)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prepared", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--split", default="test", help="tune on valid, and report on test")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    paraphraser, data = Paraphraser.load(args.model), PreparedFolder.open(args.prepared)
    for name in [args.only] if args.only else parts:
        parts[name](paraphraser, data, args.split)


if __name__ == "__main__":
    main()
