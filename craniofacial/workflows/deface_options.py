"""What a user may choose about a defacing run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.formats.output import is_inside

if TYPE_CHECKING:
    from craniofacial.formats.dicom.profile import Profile

RETAINABLE = ("characteristics", "dates", "safe-private")
PAPER_DETECTOR = "paper"


@dataclass(frozen=True)
class Options:
    """The options of `craniofacial deface`.

    Attributes
    ----------
    protect, points
        A mask of voxels to keep, and corrected landmarks: a file for one scan or visit, or a folder of files
        named after the scans' ids.
    detector, window
        "paper" for the shipped Gabor detector, or the file of one that the user trained; and the side of the
        paper's square search window, in place of the improved search.
    cut_from
        The scan whose cut is laid on all the inputs, which must be of the same visit.
    review
        The folder for the review page, which shows the faces.
    participants
        The labels of the BIDS participants to do; all if empty.
    retain, key, id_map
        For DICOM: options of the profile from `RETAINABLE`, the key's file, and the table of new patient ids.
    log
        The private folder for the status and the record of a batch; by default `<output>-private`.
    """

    settings: Settings = field(default_factory=Settings)
    protect: Path | None = None
    points: Path | None = None
    detector: str | None = None
    window: int | None = None
    cut_from: Path | None = None
    review: Path | None = None
    participants: tuple[str, ...] = ()
    retain: frozenset[str] = frozenset()
    key: Path | None = None
    id_map: Path | None = None
    log: Path | None = None

    def __post_init__(self) -> None:
        if unknown := sorted(self.retain - set(RETAINABLE)):
            raise Refusal(f"Cannot retain '{unknown[0]}'; choose from {', '.join(RETAINABLE)}.")
        if self.window and not self.detector:
            raise Refusal("--window needs --detector.")

    @property
    def detector_file(self) -> Path | None:
        return None if self.detector in (None, PAPER_DETECTOR) else Path(str(self.detector))

    @property
    def method_text(self) -> str:
        """What is done to the voxels, for the output's metadata."""
        kept = f", kept {' '.join(sorted(self.settings.keep))}" if self.settings.keep else ""
        return f"Defaced, method {self.settings.method}{kept}"

    @property
    def leaves_no_face(self) -> bool:
        """Whether the output may be marked as having no recognisable features."""
        return self.settings.method != "squares" and self.settings.keep <= {"ears"}

    def profile(self, out: Path) -> "Profile":
        """How DICOM headers are cleaned for the output `out`. The key is made if there is none."""
        from craniofacial.formats.dicom.profile import Profile
        from craniofacial.formats.dicom.pseudonyms import Pseudonyms, default_key_path, load_key, read_id_map

        key = self.key or default_key_path()
        if is_inside(key, out):
            raise Refusal(f"The key {key} lies inside the output; choose another with --key.")
        return Profile(Pseudonyms(load_key(key), read_id_map(self.id_map) if self.id_map else None), self.retain)

    def recorded(self) -> dict[str, Any]:
        """The settings that every result depends on; the files' contents are checked scan by scan."""
        detector = self.detector and Path(self.detector).name
        return {"deface": self.settings, "detector": detector, "window": self.window, "retain": self.retain}
