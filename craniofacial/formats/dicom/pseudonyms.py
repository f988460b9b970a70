"""New identifiers from a keyed hash: the same for every worker and rerun, and not reversible without the key."""

import hmac
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from craniofacial.errors import Refusal
from craniofacial.formats.reading import read_bytes, reading

MIN_KEY_BYTES = 16
_NEW_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Pseudonyms:
    """A secret key, and the user's own new id for each patient id, if they gave a map."""

    key: bytes = field(repr=False)
    ids: Mapping[str, str] | None = field(default=None, repr=False)

    def token(self, kind: str, value: str) -> str:
        """64 hexadecimal digits."""
        return hmac.digest(self.key, f"{kind}\0{value}".encode(errors="replace"), "sha256").hex()

    def uid(self, original: str) -> str:
        """A UID under the root for UUIDs (PS3.5 B.2)."""
        import uuid

        return f"2.25.{uuid.UUID(self.token('uid', original)[:32], version=4).int}"

    def patient_id(self, original: str) -> str:
        if self.ids is None:
            return self.token("patient", original)[:16].upper()
        if original not in self.ids:
            raise Refusal(f"The id map has no row for the patient id '{original}'.")
        return self.ids[original]

    def date_shift(self, patient: str) -> timedelta:
        """Whole days, one to ten years back; the same for all of a patient's studies."""
        return timedelta(days=-366 - int(self.token("dates", patient), 16) % 3287)


def default_key_path() -> Path:
    return Path.home() / ".craniofacial" / "key"


def load_key(path: Path) -> bytes:
    """The key in a file, which is made first, for its owner's eyes only, if there is none."""
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secrets.token_hex(32) + "\n")
    with reading(path):
        key = read_bytes(path, 2**20).strip()
        if len(key) < MIN_KEY_BYTES:
            raise Refusal(f"a key needs at least {MIN_KEY_BYTES} characters")
    return key


def read_id_map(path: Path) -> dict[str, str]:
    """A table with a header row and two columns: the patient id in the files, and the new one."""
    from craniofacial.formats.tables import read_table

    table = read_table(path)
    ids: dict[str, str] = {}
    with reading(path):
        if len(table.header) != 2:
            raise Refusal("an id map has two columns, the old patient id and the new one")
        for old, new in table.rows:
            if not _NEW_ID.fullmatch(new):
                raise Refusal(f"the new id '{new}' must be 1 to 64 letters, digits, hyphens or underscores")
            if ids.setdefault(old, new) != new:
                raise Refusal(f"it gives '{old}' two new ids")
    return ids
