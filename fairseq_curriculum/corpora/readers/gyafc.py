"""Grammarly's Yahoo Answers Formality Corpus (Rao and Tetreault 2018), in both directions."""

import logging
from pathlib import Path

from fairseq_curriculum.corpora.examples import Corpus, Drops, Example
from fairseq_curriculum.corpora.readers.input_options import InputOptions
from fairseq_curriculum.corpora.readers.parallel import parallel_examples
from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import Member, find_members

logger = logging.getLogger(__name__)

DOMAINS = {"em": "Entertainment_Music", "fr": "Family_Relationships"}
# Informal to formal.
PUBLISHED_SIZES = {
    "em": {"train": 52_595, "tune": 2_877, "test": 1_416},
    "fr": {"train": 51_967, "tune": 2_788, "test": 1_332},
}

_EXPECTED = """GYAFC_Corpus.zip, or its folder, holds:
  {Entertainment_Music,Family_Relationships}/
    train/{informal,formal}
    {tune,test}/{informal,formal.ref0..3,formal,informal.ref0..3}
The corpus is given out on request: first obtain Yahoo's Answers corpus (Webscope L6), then write
to GYAFC's authors as https://github.com/raosudha89/GYAFC-corpus describes."""


def _file_names(part: str, style: str) -> list[str]:
    """Sources, then references. In tune and test, `informal` and `formal` are not parallel."""
    source = "informal" if style == "formal" else "formal"
    return [source, *([style] if part == "train" else [f"{style}.ref{i}" for i in range(4)])]


def read_gyafc(path: Path, options: InputOptions) -> Corpus:
    """valid and test-* run from informal to formal, as in the paper; reverse-* run back."""
    files = _find_files(path)
    drops = Drops()

    def read(domain: str, part: str, style: str) -> list[Example]:
        members = [files[f"{DOMAINS[domain]}/{part}/{name}"] for name in _file_names(part, style)]
        examples = [e._replace(style=style) for e in parallel_examples(members, options, drops)]
        if not examples:
            raise UserError(f"{members[0]} holds no sentence; unpack the corpus again")
        if style == "formal" and len(examples) != (published := PUBLISHED_SIZES[domain][part]):
            logger.warning(
                f"warning: {DOMAINS[domain]}/{part} has {len(examples):,} sentences, "
                f"where the published corpus has {published:,}"
            )
        return examples

    def both_domains(part: str, style: str) -> list[Example]:
        return [example for domain in DOMAINS for example in read(domain, part, style)]

    forward = both_domains("train", "formal")
    backward = [Example(formal, (informal,), "informal") for informal, (formal,), _ in forward]
    splits = {
        "train": forward + backward,
        "valid": both_domains("tune", "formal"),
        **{f"test-{domain}": read(domain, "test", "formal") for domain in DOMAINS},
        "reverse-valid": both_domains("tune", "informal"),
        **{f"reverse-{domain}": read(domain, "test", "informal") for domain in DOMAINS},
    }
    return Corpus("gyafc", splits, drops)


def _find_files(path: Path) -> dict[str, Member]:
    expected = dict.fromkeys(
        f"{domain}/{part}/{name}"
        for domain in DOMAINS.values()
        for part in ("train", "tune", "test")
        for style in ("formal", "informal")
        for name in _file_names(part, style)
    )
    files: dict[str, Member] = {}
    for domain in DOMAINS.values() if path.exists() else ():
        for member in find_members(path, f"{domain}/*/*"):
            name = "/".join(Path(str(member)).parts[-3:])
            if name in expected and files.setdefault(name, member) != member:
                raise UserError(f"{files[name]} and {member} are two copies; name one's folder")
    missing = [name for name in expected if name not in files]
    if len(missing) == len(expected):
        raise UserError(f"there is no GYAFC corpus at {path}. {_EXPECTED}")
    if missing:
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise UserError(f"{path} lacks {', '.join(missing[:3])}{more}. {_EXPECTED}")
    return files
