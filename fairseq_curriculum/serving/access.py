"""Who may call the server."""

import ipaddress
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from fairseq_curriculum.errors import UserError

KEY_VARIABLE = "FAIRSEQ_CURRICULUM_API_KEY"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    is_local: bool
    key: str

    @classmethod
    def for_host(cls, host: str) -> Self:
        access = cls(_is_loopback(host), os.environ.get(KEY_VARIABLE, "").strip())
        if not (access.is_local or access.key):
            raise UserError(
                f"other machines can reach --host {host}, so it needs a key; put a long random "
                f"one in the environment variable {KEY_VARIABLE}"
            )
        return access

    def why_foreign(self, headers: Mapping[str, str]) -> str | None:
        """Any site that the user visits could otherwise call a local server, or pose as it."""
        host, origin = headers.get("host", ""), headers.get("origin")
        name, _, port = host.rpartition(":")
        if not self.is_local:
            return None
        if not _is_loopback(name if port.isdecimal() else host):
            return "the Host header must name this machine, as localhost or 127.0.0.1 does"
        if origin is not None and origin.lower() != f"http://{host}".lower():
            return "the Origin header is that of another site"
        return None

    def has_key(self, headers: Mapping[str, str]) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        is_right = secrets.compare_digest(given.strip().encode("latin-1"), os.fsencode(self.key))
        return not self.key or (scheme.lower() == "bearer" and is_right)
