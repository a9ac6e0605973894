"""The same pairs, as people and programs save them."""

import bz2
import csv
import gzip
import json
import lzma
import unicodedata

from corpora.helpers import table

PAIRS = [
    ("hey, u there?", "Hello, are you there?"),
    ('he said "no way"', 'He said, "Certainly not."'),
    ("café is gr8", "The café is excellent."),
    ("n/a", "Not applicable."),
    ("idk; maybe", "Не знаю; 也许."),
    ('"quoted" at the start', "It starts with a quotation."),
]
HEADED = [("source", "target"), *PAIRS]
CSV = table(HEADED)
RAW_TSV = "".join(f"{a}\t{b}\n" for a, b in PAIRS)
RECORDS = [{"id": i, "src": a, "tgt": b} for i, (a, b) in enumerate(PAIRS)]
JSONL = "".join(f"{json.dumps(record)}\n" for record in RECORDS)

SAME = {
    "clean.csv": CSV,
    "bom.csv": f"\ufeff{CSV}",
    "crlf.csv": table(HEADED, lineterminator="\r\n"),
    "cr.csv": table(HEADED, lineterminator="\r"),
    "cr-around-lf.csv": table(HEADED, lineterminator="\r").replace("hey, u", "hey,\nu"),
    "newline-among-commas.csv": CSV.replace("u there", "u\nthere").replace("o, are", "o,\nare"),
    "coloured.tsv": RAW_TSV.replace("n/a", "\x1b[32mn/a\x1b[0m"),
    "unended.csv": CSV.rstrip(),
    "blank-rows.csv": f"\n{CSV}".replace("\nn/a", "\n\n,\n \nn/a") + "\n\n",
    "title.csv": f"My pairs, second draft\n\n{CSV}",
    "title-no-header.tsv": f"My pairs\n{RAW_TSV}",
    "semicolon.csv": "sep=;\n" + table(HEADED, delimiter=";"),
    "semicolon-no-header.csv": table(PAIRS, delimiter=";"),
    "pipe.txt": table(HEADED, delimiter="|"),
    "no-header.csv": table(PAIRS),
    "quoted.tsv": table(PAIRS, delimiter="\t"),
    "raw.tsv": RAW_TSV,
    "header-case.csv": table([(" Sentence 1", "SENTENCE_2 "), *PAIRS]),
    "reordered.csv": table([(i, b, a) for i, (a, b) in enumerate(HEADED)]),
    "empty-columns.csv": table([("", a, b, "", "") for a, b in PAIRS]),
    "repeated-header.csv": table([*HEADED[:3], *HEADED[:1], *HEADED[3:]]),
    "joined.csv": table(HEADED[:3])
    + "\ufeff"
    + table([HEADED[0], *PAIRS[2:]], quoting=csv.QUOTE_ALL),
    "one-trailing-tab.tsv": RAW_TSV.replace("applicable.", "applicable.\t"),
    "all-quoted.tsv": table(HEADED, delimiter="\t", quoting=csv.QUOTE_ALL),
    "trailing-commas.csv": "source,target,note\n" + table([(*pair, "ok", "") for pair in PAIRS]),
    "quoted-newline.csv": CSV.replace("hey, u", "hey,\r\nu"),
    "padded-quotes.csv": table(HEADED, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "spaces.tsv": RAW_TSV.replace(" ", " \u00a0").replace("\t", " \t "),
    "decomposed.csv": unicodedata.normalize("NFD", CSV),
    "pairs.csv.gz": gzip.compress(CSV.encode()),
    "pairs.csv.bz2": bz2.compress(CSV.encode()),
    "array.json.xz": lzma.compress(json.dumps(RECORDS).encode()),
    "pairs.jsonl": JSONL,
    "pairs.jsonl.gz": gzip.compress(f"\ufeff{JSONL}\r\n".encode()),
    "lines-named.json": JSONL,
    "lines-named.txt": JSONL,
    "arrays.jsonl": "\n".join(map(json.dumps, PAIRS)),
    "array.json": json.dumps(RECORDS, indent=1),
    "keyed.json": json.dumps({record["id"]: record for record in RECORDS}),
}
