"""A made-up corpus in GYAFC's layout: the real one is given out on request only."""

import zipfile

from fairseq_curriculum.demo.corpus import synthetic_pairs

DOMAINS = ("Entertainment_Music", "Family_Relationships")
_FORMAL_ENDINGS = (".", ", I believe.", ", as it happens.", ", it seems.")
_INFORMAL_ENDINGS = ("", " :)", " <3", " u know")


def build_gyafc_tree(parent, *, train=60, tune=8, test=6):
    """Writes and returns `parent`/GYAFC_Corpus, with that many sentences in each domain.

    As in the real corpus, `informal` and `formal` are not parallel in tune and test, and the
    formal sources are fewer: half as many.
    """
    root = parent / "GYAFC_Corpus"
    pairs = iter(synthetic_pairs(len(DOMAINS) * (train + 2 * (tune + test)), seed=7))

    def take(count):
        return zip(*(next(pairs) for _ in range(count)), strict=True)

    def write(path, lines):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    for domain in DOMAINS:
        for style, lines in zip(("informal", "formal"), take(train), strict=True):
            write(root / domain / "train" / style, lines)
        for part, count in (("tune", tune), ("test", test)):
            folder = root / domain / part
            informal, formal = take(count)
            write(folder / "informal", informal)
            for i, ending in enumerate(_FORMAL_ENDINGS):
                write(folder / f"formal.ref{i}", [line[:-1] + ending for line in formal])
            informal, formal = take(max(1, count // 2))
            write(folder / "formal", formal)
            for i, ending in enumerate(_INFORMAL_ENDINGS):
                write(folder / f"informal.ref{i}", [line + ending for line in informal])
    return root


def zip_gyafc_tree(root):
    """Writes and returns GYAFC_Corpus.zip beside `root`, with the shadow files that macOS adds."""
    path = root.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(root.rglob("*")):
            name = file.relative_to(root.parent)
            archive.write(file, name)
            archive.writestr(f"__MACOSX/{name.parent}/._{name.name}", b"\0\5\x16\7\xff")
    return path
