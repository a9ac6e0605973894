"""The command that adds one of this package's extras to the running environment."""

import shlex
import sys
from importlib.util import find_spec


def install_command(extra: str) -> str:
    """It names the extra's own packages: given ours, pip 24.1 would reject fairseq's pins."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("fairseq-curriculum") or [])
    packages = [package.strip() for package, _, marker in listed if f'"{extra}"' in marker]
    if find_spec("pip"):
        return shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, *packages])
