"""Ships the .pth file that starts the compat package. All else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.install import install

# Python reads .pth files in name order, and an editable install's own is "__editable__*".
PTH_NAME = "fairseq_curriculum_compat.pth"
PTH_LINE = "import fairseq_curriculum_compat; fairseq_curriculum_compat.install()\n"


class BuildWithPth(build_py):
    def run(self) -> None:
        super().run()
        # An editable wheel takes nothing from build_lib, only what lies in install_lib.
        installer: install = self.get_finalized_command("install")
        folder = Path(installer.install_lib if self.editable_mode else self.build_lib)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / PTH_NAME).write_text(PTH_LINE, encoding="utf-8")


setup(cmdclass={"build_py": BuildWithPth})
