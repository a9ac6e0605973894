"""The glossary that a model folder holds, for the user to edit."""

import csv
import io
import logging
from itertools import count
from pathlib import Path

from fairseq_curriculum.decoding.export.replaced import REPLACED
from fairseq_curriculum.decoding.folder import GLOSSARY_FILES, glossaries_in
from fairseq_curriculum.decoding.glossary import read_entries
from fairseq_curriculum.storage.staging import staged

logger = logging.getLogger(__name__)


def store_glossary(given: Path, model_dir: Path, work: Path) -> None:
    """As the file that it is, if that can be edited. One that it replaces is kept in `work`."""
    name, content = f"glossary{given.suffix.lower()}", given.read_bytes()
    if name not in GLOSSARY_FILES:
        csv.writer(text := io.StringIO()).writerows([("term", "to"), *read_entries(given).items()])
        name, content = GLOSSARY_FILES[0], text.getvalue().encode("utf-8-sig")
    for old in glossaries_in(model_dir):
        if (old.name, old.read_bytes()) != (name, content):
            places = (work / REPLACED / f"{old.stem}-{n}{old.suffix}" for n in count(1))
            _write(kept := next(place for place in places if not place.exists()), old.read_bytes())
            logger.warning(f"the earlier glossary of {model_dir} is kept as {kept}")
            old.unlink()
    _write(model_dir / name, content)


def _write(path: Path, content: bytes) -> None:
    with staged(path) as scratch:
        scratch.write_bytes(content)
