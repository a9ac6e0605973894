"""Running the commands of a page of the manual, in this process."""

import re
import shlex
from pathlib import Path

from decoding.trained import command
from steps import steps_in_process
from support import REPOSITORY
from training.in_process import in_process

_LINE = re.compile(r'(?:echo "(.*)" \| )?(.*?)(?: < (\S+))?(?: > (\S+))?(?: +#.*)?')


def shell_blocks(page):
    return re.findall(r"```sh\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)


def run_script(script, replacements, folder, monkeypatch):
    """Returns what it printed. Each text that is to be replaced must be in the script."""
    steps_in_process(monkeypatch)
    monkeypatch.chdir(folder)
    for full, small in replacements.items():
        assert full in script
        script = script.replace(full, small)
    printed = ""
    for line in re.findall("^[^#\n].*", script.replace("\\\n", ""), re.MULTILINE):
        echoed, words, source, target = _LINE.fullmatch(line).groups()
        program, *arguments = shlex.split(words)
        if program == "fairseq-curriculum":
            stdin = Path(source).read_text() if source else f"{echoed}\n"
            status, output = command(*arguments, stdin=stdin)
            assert status == 0, line
        else:
            output = in_process(program.removeprefix("fairseq-"), *arguments).stdout
        if target:
            Path(target).write_text(output)
        else:
            printed += output
    return printed
