"""Landmark labels as people write them."""

import re
from collections import Counter
from collections.abc import Sequence

from craniofacial.errors import Refusal, listing
from craniofacial.face.found import LANDMARKS

_FULL_NAMES = {
    **{"nasion": "n", "pronasale": "prn", "nosetip": "prn", "subnasale": "sn", "labialesuperius": "ls"},
    **{"stomion": "sto", "labialeinferius": "li", "sublabiale": "sl", "gnathion": "gn", "sellion": "se"},
    **{"pogonion": "pg", "chin": "pg", "chintip": "pg", "glabella": "g", "endocanthion": "en", "exocanthion": "ex"},
    **{"alare": "al", "alarcurvature": "ac", "alarcurvaturepoint": "ac", "subalare": "sbal", "cristaphiltri": "cph"},
    **{"cheilion": "ch", "chelion": "ch", "tragion": "t"},
}
_SIDE = "left|right|l|r"


def standard_label(label: str) -> str:
    """One of `LANDMARKS` for a spelling such as "exR" or "Left endocanthion"; any other label, unchanged."""
    letters = re.sub(r"[\W_]", "", label).lower()
    if (name := _FULL_NAMES.get(letters, letters)) in LANDMARKS:
        return name
    for pattern in (f"(?P<name>.+?)(?P<side>{_SIDE})", f"(?P<side>{_SIDE})(?P<name>.+)"):
        if match := re.fullmatch(pattern, letters):
            name = f"{_FULL_NAMES.get(match['name'], match['name'])}_{match['side'][0]}"
            if name in LANDMARKS:
                return name
    return label.strip()


def standard_labels(labels: Sequence[str], where: str) -> tuple[str, ...]:
    """Each label's standard spelling; a `Refusal` if two mean the same."""
    standard = tuple(map(standard_label, labels))
    if repeated := [label for label, count in Counter(standard).items() if count > 1]:
        raise Refusal(f"In {where}, more than one landmark is labelled {listing(repeated)}.")
    return standard
