"""Takes out of a log what its reader must not see.

Nobody sees a password. A project's key also sees nothing that names the datastore or the login there. An error may
quote any address that the datastore's name has resolved to, so every address but the pod's own loopback goes too.
"""

import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote

from planeyard_core.control_planes.tables import ControlPlaneRow
from planeyard_core.datastores.connection import StoreAccess
from planeyard_core.network import split_host_port
from planeyard_core.pki.identity import Identity

_HIDDEN = "[hidden]"
# In a quoted text, an address can follow the escape of a tab or a line break.
_ADDRESS = re.compile(
    r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)"
    r"|(?:(?<![\w:])|(?<=\\[nt]))[0-9a-fA-F]{0,4}(?::[0-9a-fA-F]{0,5}){2,8}(?![\w:])"
)
# kine's errors come through the API server, and its drivers name the user and the database in their own ways.
_LOGIN = re.compile(r"""(?i)\b((?:user|role|database|dbname)(?:=| (?=\\?['"`])))\\?['"`]?[^\s'"`\\]+""")
_FROM_STORAGE = re.compile("rpc error|etcd-client|SQLSTATE")


class Redaction:
    def __init__(
        self, plane: ControlPlaneRow, access: StoreAccess | None, identity: Identity, *, for_member: bool
    ) -> None:
        self.for_member = for_member
        secrets = [identity.datastore_password, *([access.password, quote(access.password, safe="")] if access else [])]
        names = [plane.storage_name, plane.storage_user] if for_member else []
        if for_member and access:
            names += [*access.endpoints, *(split_host_port(endpoint)[0] for endpoint in access.endpoints)]
        # A short name, such as that of a Service `etcd`, is hidden only where it is a whole word.
        patterns = [*map(re.escape, filter(None, secrets))]
        patterns += [
            rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])" for name in sorted(names, key=len, reverse=True)
        ]
        self._known = re.compile("|".join(patterns))

    def hides(self, line: str) -> bool:
        """With `-v`, a program starts by printing its flags, which are the provider's."""
        return self.for_member and "] FLAG: --" in line

    def apply(self, text: str) -> str:
        text = self._known.sub(_HIDDEN, text)
        if not self.for_member:
            return text
        text = _LOGIN.sub(rf"\1{_HIDDEN}", text) if _FROM_STORAGE.search(text) else text
        return _ADDRESS.sub(_unless_local, text)


def _unless_local(found: re.Match[str]) -> str:
    # An IPv6 address without brackets runs on into a port, or into the colon before an error's cause.
    for text in (found[0], found[0].rpartition(":")[0]):
        with suppress(ValueError):
            address = ip_address(text)
            return found[0] if address.is_loopback or address.is_unspecified else _HIDDEN + found[0][len(text) :]
    return found[0]
