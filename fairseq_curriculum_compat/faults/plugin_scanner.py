"""hydra 1.0 finds its plugins with find_module, which Python 3.12 removed."""

import importlib.machinery
import pkgutil
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from fairseq_curriculum_compat.loader import record
from fairseq_curriculum_compat.patching import afterwards


def _walk_packages(*args: Any, **kwargs: Any) -> Iterator[tuple[object, str, bool]]:
    loader = SimpleNamespace(load_module=importlib.import_module)
    finder = SimpleNamespace(find_module=lambda name: loader)
    for package in pkgutil.walk_packages(*args, **kwargs):
        yield finder, package.name, package.ispkg


@afterwards
def modernise(plugins: Any) -> None:
    calls_it = "find_module" in plugins.Plugins._scan_all_plugins.__code__.co_names
    if calls_it and not hasattr(importlib.machinery.FileFinder, "find_module"):
        record(__name__)
        plugins.pkgutil = SimpleNamespace(walk_packages=_walk_packages)
