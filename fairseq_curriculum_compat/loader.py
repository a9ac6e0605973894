"""Runs a module's code inside its patches."""

import importlib
import sys
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from fairseq_curriculum_compat import PATCHES

_in_force: set[str] = set()


def record(patch_module: str) -> None:
    """A fix calls this with its `__name__` once it has found its fault."""
    _in_force.add(patch_module)


def fixes_in_force() -> dict[str, str]:
    """The name and the one-line description of each fix applied in this process."""
    return {
        name.rpartition(".")[2]: (sys.modules[name].__doc__ or "").partition("\n")[0]
        for name in sorted(_in_force)
        if ".faults." in name
    }


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        # Tools such as pkg_resources choose their behaviour by the loader's type.
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        with ExitStack() as stack:
            for patch in PATCHES[module.__name__]:
                home, _, function = f"{__package__}.{patch}".rpartition(".")
                stack.enter_context(getattr(importlib.import_module(home), function)(module))
            self._loader.exec_module(module)

    def get_code(self, name: str) -> CodeType | None:
        """`python -m fairseq_cli.train` runs this code in place of an import, so make it one."""
        if name.startswith("fairseq_cli."):
            # Spawned processes run it again, under another name.
            source = f"from {name} import cli_main\nif __name__ == '__main__': cli_main()"
            return compile(source, f"<{name}>", "exec")
        code: CodeType | None = self._loader.get_code(name)
        return code


def patched_spec(name: str, path: Any, *, skip: object) -> ModuleSpec | None:
    """The spec that the other finders give, with a loader that applies the patches."""
    for finder in sys.meta_path:
        if finder is not skip and (spec := finder.find_spec(name, path)) is not None:
            if spec.loader is not None:
                spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
            return spec
    return None
