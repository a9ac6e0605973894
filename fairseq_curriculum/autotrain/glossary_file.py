"""The glossary that a model folder holds, for the user to edit."""

import csv
import io
import logging
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from fairseq_curriculum.decoding.export.replaced import REPLACED
from fairseq_curriculum.decoding.folder import GLOSSARY_FILES, glossaries_in
from fairseq_curriculum.decoding.glossary_table import read_entries
from fairseq_curriculum.storage.staging import staged
from fairseq_curriculum.text.spreadsheets import as_text

logger = logging.getLogger(__name__)


def store_glossary(tables: Sequence[Path], model_dir: Path, work: Path) -> None:
    """A lone table stays the file that it is, if that can be edited. Of several, the last wins.

    A glossary that this replaces is kept in `work`.
    """
    name, content = f"glossary{tables[-1].suffix.lower()}", tables[-1].read_bytes()
    each = list(map(read_entries, tables))
    entries = {term: wanted for table in each for term, wanted in table.items()}
    if name not in GLOSSARY_FILES or entries != each[-1]:
        csv.writer(text := io.StringIO()).writerows(
            map(as_text, row) for row in [("term", "to"), *entries.items()]
        )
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
