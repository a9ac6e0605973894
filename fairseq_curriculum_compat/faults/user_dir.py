"""--user-dir is taken as a path, so an installed package is not found or is loaded twice."""

import re
from pathlib import Path
from typing import Any

from fairseq_curriculum_compat.hooks.registration import PLUGIN, require_same_version
from fairseq_curriculum_compat.patching import Function, around


@around("import_user_module")
def resolve(import_user_module: Function, args: Any) -> None:
    # The plugin was registered with fairseq's import; its names only need recognising.
    folder = Path(getattr(args, "user_dir", None) or "/")
    package = folder.resolve() / "__init__.py"
    if package.parent.name == PLUGIN and package.is_file():
        version = re.search(r'__version__ = "(.*)"', package.read_text(encoding="utf-8"))
        require_same_version(version[1] if version else "unknown", package.parent)
    elif folder.suffix == ".py" and not folder.is_dir():  # fairseq takes only packages
        from fairseq_curriculum.curriculum.user_code import load_user_dir

        load_user_dir(folder)
    elif folder != Path(PLUGIN):
        import_user_module(args)
