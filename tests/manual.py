"""Running the commands of a page of the manual."""

import os
import re
import subprocess

from support import BIN, REPOSITORY, skip_if_quick


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def run_script(script, replacements, folder):
    """Returns what it printed. Each text that is to be replaced must be in the script."""
    skip_if_quick()
    for full, small in replacements.items():
        assert full in script
        script = script.replace(full, small)
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout
