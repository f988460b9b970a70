"""Cleaning the sidecars and tables of a BIDS dataset of what identifies a person, a place or a day."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from craniofacial.errors import Refusal
from craniofacial.formats.reading import read_bytes, reading, text_lines

MAX_METADATA_BYTES = 2**28
_IDENTIFYING_WORDS = {
    *("date", "datetime", "timestamp", "dob", "birthday", "birthdate", "dateofbirth", "accession", "uid"),
    *("serial", "institution", "institutional", "station", "operator", "operators", "physician", "experimenter"),
    *("mrn", "ssn", "address", "phone", "email", "zip", "zipcode", "postcode", "initials"),
    *("surname", "firstname", "lastname", "fullname"),
}
_IDENTIFYING_NAMES = re.compile(
    r"patients? (?!position).*|(acq|acquisition|study|series|content|scan) time|study id"
    r"|birth( day| year| month| place)?|\w+ of birth"
    r"|((first|last|full|given|family|middle|subject|participant) )?name|(image )?(notes?|comments?)"
)
# Text that converters add beyond the standard, and that only the scanner chooses.
_SCANNER_TEXT = {
    *("Modality", "ImageType", "ImageTypeText", "PatientPosition", "BodyPartExamined", "ImagedNucleus"),
    *("ConversionSoftware", "ConversionSoftwareVersion", "HeudiconvVersion", "Dcm2bidsVersion", "BidsGuess"),
    *("PhaseEncodingAxis", "InPlanePhaseEncodingDirectionDICOM", "PhaseEncodingPolarityGE", "DiffusionScheme"),
    *("CoilString", "PulseSequenceName", "InternalPulseSequenceName", "ConvolutionKernel", "ReconstructionMethod"),
    *("Radiopharmaceutical", "DecayCorrection", "AttenuationCorrectionMethod", "ScatterCorrectionMethod"),
}
_REFERENCES = {"IntendedFor", "AnatomicalImage", "AssociatedEmptyRoom", "DigitizedHeadPoints"}
_REFERENCES |= {"Sources", "RawSources", "BasedOn"}
_LOCAL_PATH = re.compile(r"(^|[\s\"'=(])(file:|~?/[\w.-]+/|[A-Za-z]:[\\/]|\\\\\w)")
_DATE = re.compile(
    r"\b((19|20)\d\d([-/.])\d\d?\3\d\d?|\d\d?([-/.])\d\d?\4(19|20)\d\d|\d\d?/\d\d?/\d\d)(?![\d.])"
    r"|^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(T?\d{6}\S*)?$"
)


def is_identifying(name: str) -> bool:
    """Whether a key's or a column's name, in any style of writing, says that it identifies."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    return not _IDENTIFYING_WORDS.isdisjoint(words) or bool(_IDENTIFYING_NAMES.fullmatch(" ".join(words)))


def read_sidecar(path: Path) -> dict[str, Any]:
    with reading(path):
        data = read_bytes(path, MAX_METADATA_BYTES)
        try:
            sidecar = json.loads(data, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            sidecar = None
        if not isinstance(sidecar, dict):
            raise Refusal("it is not a JSON object")
    return sidecar


def clean_sidecar(sidecar: dict[str, Any], describes: str) -> dict[str, Any]:
    """A sidecar without what may identify. It `describes` a "scan", a "table" or the "dataset".

    Of a scan's, text stays only under a key that the standard defines or that scanners fill.
    """
    if describes == "dataset":
        return _without_paths(sidecar)
    clean = {}
    for key, value in sidecar.items():
        texts = _texts(value)
        if describes == "table":
            if isinstance(value, dict) or not is_identifying(key):  # a column's description holds nobody's data
                clean[key] = _without_paths(value)
        elif key in _REFERENCES or not (
            is_identifying(key)
            or (texts and key not in _standard_keys() and key not in _SCANNER_TEXT)
            or any(_LOCAL_PATH.search(text) for text in texts)
            or ("Version" not in key and any(_DATE.search(text) for text in texts))
        ):
            clean[key] = value
    return {key: value for key, value in clean.items() if value is not None or sidecar[key] is None}


def repair_references(sidecar: dict[str, Any], exists: Callable[[str], bool]) -> dict[str, Any]:
    """A sidecar that points only to files for which `exists` holds."""
    repaired = dict(sidecar)
    for key in _REFERENCES:
        value = sidecar.get(key)
        if isinstance(value, list):
            repaired[key] = [target for target in value if isinstance(target, str) and exists(target)]
        elif isinstance(value, str) and not exists(value):
            repaired[key] = []
        if repaired.get(key) == [] and key != "IntendedFor":  # which some files must have
            del repaired[key]
    return repaired


def read_tsv(path: Path) -> list[list[str]]:
    """The rows of a BIDS table, its header first."""
    with reading(path), text_lines(path, MAX_METADATA_BYTES) as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
        if not rows or any(len(row) != len(rows[0]) for row in rows):
            raise Refusal("its rows do not all have as many tab-separated cells as its header")
    return rows


def clean_table(rows: list[list[str]]) -> list[list[str]]:
    """A table without the columns that identify by their name, or hold a date or a local path."""
    columns = [
        column
        for column in zip(*rows, strict=True)
        if column[0] in ("filename", "participant_id", "session_id")
        or not (is_identifying(column[0]) or any(_DATE.search(cell) or _LOCAL_PATH.search(cell) for cell in column))
    ]
    return [list(row) for row in zip(*columns, strict=True)]


@cache
def _standard_keys() -> frozenset[str]:
    from bidsschematools.schema import load_schema

    return frozenset(entry["name"] for entry in load_schema().objects.metadata.values())


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [*value, *_texts(list(value.values()))]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _without_paths(value: Any) -> Any:
    """A JSON value less the strings in it that hold a local path; None if it is one."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_paths(item)) is not None}
    if isinstance(value, list):
        return [kept for item in value if (kept := _without_paths(item)) is not None]
    return None if isinstance(value, str) and _LOCAL_PATH.search(value) else value
