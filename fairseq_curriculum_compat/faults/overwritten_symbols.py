"""A dictionary is saved without its #fairseq:overwrite marks, and then cannot be loaded."""

from typing import Any

from fairseq_curriculum_compat.patching import Function, around


@around("Dictionary._save")
def keep_marks(save: Function, dictionary: Any, file: Any, entries: Any) -> Any:
    seen, marked = set(dictionary.symbols[: dictionary.nspecial]), []
    for symbol, count in entries:
        marked.append((symbol, f"{count} #fairseq:overwrite" if symbol in seen else count))
        seen.add(symbol)
    return save(dictionary, file, marked)
