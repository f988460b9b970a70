"""The Basic Application Level Confidentiality Profile (DICOM PS3.15, Annex E) and three of its options.

The actions are those of Table E.1-1, as the dicom-anonymizer package keeps it. What the table does not list is judged
by its value representation, so that an attribute from a later edition fails closed.
"""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from typing import Any

from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom import DataElement, Dataset
from pydicom.datadict import DicomDictionary, tag_for_keyword
from pydicom.multival import MultiValue

from craniofacial import __version__
from craniofacial.formats.dicom.private import safe_private_elements
from craniofacial.formats.dicom.pseudonyms import Pseudonyms
from craniofacial.formats.dicom.series import patient_of

_CODES = {  # PS3.16, CID 7050
    "basic": ("113100", "Basic Application Confidentiality Profile"),
    "faceless": ("113102", "Clean Recognizable Visual Features Option"),
    "dates": ("113107", "Retain Longitudinal Temporal Information Modified Dates Option"),
    "characteristics": ("113108", "Retain Patient Characteristics Option"),
    "safe-private": ("113111", "Retain Safe Private Option"),
}
_CHARACTERISTICS = {"PatientSex", "PatientAge", "PatientSize", "PatientWeight", "EthnicGroup"}
_CHARACTERISTICS |= {"PatientSexNeutered", "PregnancyStatus", "SmokingStatus"}
_OLDEST_AGE = "090Y"
# Where the table leaves a choice, these are the attributes that a CT, MR or PET image cannot do without.
_REQUIRED = {"ContentDate", "ContentTime", "SeriesDate", "SeriesTime", "AcquisitionDateTime", "DeviceSerialNumber"}
_REQUIRED_EMPTY = {"AcquisitionDate", "AcquisitionTime", "AcquisitionContextSequence", "ContrastBolusAgent"}
_ALSO_REMOVED = {
    *("ProcedureCodeSequence", "PerformedProtocolCodeSequence", "ReasonForPerformedProcedureCodeSequence"),
    *("EncryptedAttributesSequence", "MACParametersSequence", "PrivateDataElementCharacteristicsSequence"),
    *("ContributingEquipmentSequence", "HL7StructuredDocumentReferenceSequence", "InstanceCreatorUID"),
    *("UnassignedSharedConvertedAttributesSequence", "UnassignedPerFrameConvertedAttributesSequence"),
    *("TimeSource", "NTPSourceAddress", "StorageMediaFileSetID", "DeviceID", "FrameLabel"),
    *("SmallestImagePixelValue", "LargestImagePixelValue", "SmallestPixelValueInSeries", "LargestPixelValueInSeries"),
    *("ExtendedOffsetTable", "ExtendedOffsetTableLengths", "EncapsulatedPixelDataValueTotalLength"),
}
_PERSONAL_GROUPS = {0x0010, 0x0012, 0x0032, 0x0038}  # patient, trial, request, visit
_FREE_TEXT = {"PN", "LT", "ST", "UT", "UC"}
_DUMMIES = {"DA": "20000101", "DT": "20000101000000", "TM": "000000", "AS": "000D", "PN": "REMOVED^"}
_DICOM_ROOT = "1.2.840.10008."


@dataclass(frozen=True)
class Profile:
    """Where new identifiers come from, and the options in use: "characteristics", "dates", "safe-private"."""

    pseudonyms: Pseudonyms
    retain: frozenset[str] = frozenset()


def clean_header(dataset: Dataset, profile: Profile, method: str, faceless: bool) -> None:
    """De-identify a dataset in place, and record that, with `method` for what was done to the pixels."""
    patient = patient_of(dataset)
    new_id = profile.pseudonyms.patient_id(patient)
    for keyword in ("ReferencedImageSequence", "SourceImageSequence"):  # optional here, and mostly point to scouts
        dataset.pop(keyword, None)
    _Cleaner(profile, dataset, patient).clean(dataset)
    dataset.PatientID, dataset.PatientName = new_id, new_id[:63] + "^"
    dataset.PatientIdentityRemoved = "YES"
    dataset.LongitudinalTemporalInformationModified = "MODIFIED" if "dates" in profile.retain else "REMOVED"
    dataset.RecognizableVisualFeatures = "NO" if faceless else "YES"
    dataset.DeidentificationMethod = [f"Craniofacial {__version__}", method[:64]]
    used = {"basic", *profile.retain, *(["faceless"] if faceless else [])}
    dataset.DeidentificationMethodCodeSequence = [_code(*code) for name, code in _CODES.items() if name in used]


def _code(value: str, meaning: str) -> Dataset:
    item = Dataset()
    item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning = value, "DCM", meaning
    return item


@cache
def _listed() -> dict[int, str]:
    """Table E.1-1 with each choice made: X removes, Z empties, D puts a dummy, U replaces UIDs."""
    columns = {
        "X": table.X_TAGS + table.X_Z_TAGS + table.X_D_TAGS + table.X_Z_D_TAGS + table.Z_D_TAGS,
        "Z": table.Z_TAGS,
        "D": table.D_TAGS,
        "U": table.U_TAGS + table.X_Z_U_STAR_TAGS,
    }
    actions = {tag[0] << 16 | tag[1]: action for action, tags in columns.items() for tag in tags}
    for action, keywords in (("D", _REQUIRED), ("Z", _REQUIRED_EMPTY), ("X", _ALSO_REMOVED)):
        actions |= {tag_for_keyword(keyword) or 0: action for keyword in keywords}
    return actions


@cache
def _action(tag: int, retain: frozenset[str]) -> str:
    """As in `_listed`, or: K keeps, S shifts a date, C checks short text, Q goes into a sequence."""
    if tag not in DicomDictionary or not tag & 0xFFFF or tag >> 16 < 8:  # private, overlay, curve, length or unknown
        return "X"
    vr, *_, keyword = DicomDictionary[tag]
    if "characteristics" in retain and keyword in _CHARACTERISTICS:
        return "K"
    if "dates" in retain and vr in ("DA", "DT", "TM") and tag >> 16 not in _PERSONAL_GROUPS:
        return "K" if vr == "TM" else "S"
    action = _listed().get(tag)
    if action == "U" or (vr == "UI" and action in (None, "D")):
        return "Q" if vr == "SQ" else "U"
    if action == "D" and vr not in (*_DUMMIES, *_FREE_TEXT, "LO", "SH"):
        return "X"
    if action:
        return action
    if tag >> 16 in _PERSONAL_GROUPS and keyword != "AnatomicalOrientationType":
        return "X"
    if vr in ("AE", "UR", "OB", "UN", "OB or OW"):
        return "X"
    if vr in _FREE_TEXT or vr in _DUMMIES:
        return "D"
    return {"SQ": "Q", "LO": "C", "SH": "C"}.get(vr, "K")


class _Cleaner:
    def __init__(self, profile: Profile, dataset: Dataset, patient: str) -> None:
        self.profile = profile
        self.shift = profile.pseudonyms.date_shift(patient)
        self.is_enhanced = "PerFrameFunctionalGroupsSequence" in dataset
        known = [str(dataset.get(keyword) or "") for keyword in ("PatientID", "AccessionNumber", "PatientBirthDate")]
        known += re.split(r"[\^=\s,]+", str(dataset.get("PatientName") or ""))
        words = "|".join(re.escape(word) for word in known if len(word) >= 3) or "(?!)"
        self.identifying = re.compile(rf"(?<![^\W_])({words})(?![^\W_])", re.IGNORECASE)

    def clean(self, dataset: Dataset) -> None:
        retain = self.profile.retain
        private = safe_private_elements(dataset) if "safe-private" in retain else []
        for tag in list(dataset.keys()):
            action = _action(int(tag), retain)
            if action == "X" and self.is_enhanced and tag == tag_for_keyword("RadiopharmaceuticalStartDateTime"):
                action = "D"  # an enhanced PET image must have it
            if action == "X":
                del dataset[tag]
            elif action != "K":  # what is kept is not even parsed
                self._change(dataset[tag], action)
        if re.fullmatch(r"(09\d|[1-9]\d\d)Y", str(dataset.get("PatientAge"))):
            dataset.PatientAge = _OLDEST_AGE
        for element in private:
            dataset.add(element)

    def _change(self, element: DataElement, action: str) -> None:
        if element.is_empty:
            return
        values: list[Any] = list(element.value) if isinstance(element.value, MultiValue) else [element.value]
        if action == "Q":
            for item in element.value:
                self.clean(item)
        elif action == "Z":
            element.clear()
        elif action == "U":
            element.value = [uid if uid.startswith(_DICOM_ROOT) else self.profile.pseudonyms.uid(uid) for uid in values]
        elif action == "S":
            element.value = [_shifted(str(value), self.shift) or _DUMMIES[element.VR] for value in values]
        elif action == "D" or any(self.identifying.search(str(value)) for value in values):
            element.value = _DUMMIES.get(element.VR, "REMOVED")


def _shifted(text: str, shift: timedelta) -> str | None:
    """A date, or a date and time without its time zone; None if it is no whole date."""
    try:
        moved = date.fromisoformat(text[:8]) + shift
    except (ValueError, OverflowError):
        return None
    return moved.isoformat().replace("-", "") + re.split("[+-]", text[8:])[0]
