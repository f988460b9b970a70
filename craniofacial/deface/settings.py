"""What a user may choose about defacing."""

from dataclasses import dataclass

from craniofacial.errors import Refusal

METHODS = ("minimal", "squares", "shear", "full")
PARTS = ("eyes", "nose", "mouth", "ears")  # the brows go with the eyes


@dataclass(frozen=True)
class Settings:
    """The method, the `PARTS` to leave in place, whether the chin and jaw line go too, and whether `minimal`
    leaves a patch of skin at the nasion."""

    method: str = "minimal"
    keep: frozenset[str] = frozenset()
    jaw: bool = False
    nasion: bool = True

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Refusal(f"There is no method '{self.method}'; choose from {', '.join(METHODS)}.")
        if unknown := sorted(self.keep - set(PARTS)):
            raise Refusal(f"Cannot keep '{unknown[0]}'; choose from {', '.join(PARTS)}.")
        if self.keep >= {"eyes", "nose", "mouth"}:
            raise Refusal("Keeping eyes, nose and mouth would leave the whole face.")
