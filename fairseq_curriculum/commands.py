"""Stock fairseq commands, as users type them and as this interpreter runs them."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class FairseqCommand:
    """`fairseq-TOOL ARGUMENTS --user-dir fairseq_curriculum`; `str()` quotes it for a shell."""

    tool: str
    arguments: Sequence[object]

    @property
    def words(self) -> list[str]:
        return [*map(str, self.arguments), "--user-dir", "fairseq_curriculum"]

    @property
    def argv(self) -> list[str]:
        """For `subprocess`. It needs no activated environment; -P keeps the folder off the path."""
        return [sys.executable, "-P", "-m", f"fairseq_cli.{self.tool}", *self.words]

    def __str__(self) -> str:
        return shlex.join([f"fairseq-{self.tool}", *self.words])
