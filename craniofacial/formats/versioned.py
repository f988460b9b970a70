"""Small JSON files that name their format and version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from craniofacial.errors import Refusal
from craniofacial.formats.reading import read_bytes

_LIMIT = 64 * 2**20


def read_object(path: Path) -> Mapping[str, Any]:
    """The JSON object in a file. Call it inside `reading(path)`."""
    try:
        stored = json.loads(read_bytes(path, _LIMIT))
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"it is not valid JSON ({error})") from None
    if not isinstance(stored, dict):
        raise Refusal("it is not a JSON object")
    return stored
