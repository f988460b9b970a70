"""The private attributes that are safe to keep, and the values that measurements cannot do without."""

from collections.abc import Iterator

from pydicom import DataElement, Dataset

_DIFFUSION, _SCALING, _SUV = "diffusion b-values and directions", "Philips intensity scaling", "Philips SUV factors"
# From PS3.15 Table E.3.10-1, those that bear on a CT, MR or PET measurement: (group, creator): {element: meaning}.
_SAFE: dict[tuple[int, str], dict[int, str | None]] = {
    (0x0019, "SIEMENS MR HEADER"): dict.fromkeys((0x0C, 0x0D, 0x0E, 0x27), _DIFFUSION),
    (0x0025, "GEMS_SERS_01"): {0x07: None},
    (0x0043, "GEMS_PARM_01"): {0x27: None, 0x39: _DIFFUSION, 0x6F: None},
    (0x2001, "Philips Imaging DD 001"): {0x03: _DIFFUSION, 0x04: _DIFFUSION},
    (0x2005, "Philips MR Imaging DD 001"): {0x0D: _SCALING, 0x0E: _SCALING},
    (0x7053, "Philips PET Private Group"): {0x00: _SUV, 0x09: _SUV},
}
_NOT_SAFE = {
    (0x0019, "GEMS_ACQU_01", 0xBB): "GE's diffusion directions",
    (0x2005, "Philips MR Imaging DD 001", 0xB0): "Philips's diffusion directions",
    (0x0029, "SIEMENS CSA HEADER", 0x10): "Siemens's CSA header (slice timing, phase-encoding polarity)",
}


def safe_private_elements(dataset: Dataset) -> list[DataElement]:
    """The safe private elements at the top level of a dataset, with their creators."""
    found = []
    for (group, creator), offsets in _SAFE.items():
        for offset in offsets:
            if (element := _private(dataset, group, creator, offset)) is not None and element.VR != "SQ":
                found += [dataset[element.tag.private_creator], element]
    return found


def dropped_values(dataset: Dataset, retain: frozenset[str]) -> list[str]:
    """Sentences on what the profile takes from this dataset that a quantitative analysis needs."""
    lost: dict[str, str | None] = {}
    if dataset.get("Modality") == "PT":
        lost["the patient's weight, height and sex, needed for SUV"] = "characteristics"
        lost["the times of injection and acquisition, needed for SUV and decay correction"] = "dates"
    elif dataset.get("NumberOfTemporalPositions") not in (None, "", 1):
        lost["the acquisition times of the frames"] = "dates"
    for depth, item in _first_items(dataset):
        for (group, creator), offsets in _SAFE.items():
            for offset, meaning in offsets.items():
                if meaning and _is_informative(_private(item, group, creator, offset), meaning):
                    lost.setdefault(f"the private {meaning}", None if depth else "safe-private")
        for place, meaning in _NOT_SAFE.items():
            if _is_informative(_private(item, *place), meaning):
                lost[meaning] = None
    return [
        f"Dropped {what}; " + (f"--retain {option} keeps that." if option else "convert to BIDS first to keep that.")
        for what, option in lost.items()
        if option not in retain
    ]


def _private(dataset: Dataset, group: int, creator: str, offset: int) -> DataElement | None:
    try:
        return dataset.get_private_item(group, offset, creator)
    except KeyError:
        return None


def _is_informative(element: DataElement | None, meaning: str) -> bool:
    """Scanners fill the diffusion attributes of every image, with zeros or "I" where there was no weighting."""
    if element is None or element.is_empty:
        return False
    return "diffusion" not in meaning or (element.value[0] if element.VM > 1 else element.value) not in (0, "I", "NONE")


def _first_items(dataset: Dataset) -> Iterator[tuple[int, Dataset]]:
    """The dataset, and the private sequences of its first frame, where Philips puts the scaling."""
    yield 0, dataset
    for groups in dataset.get("PerFrameFunctionalGroupsSequence", [])[:1]:
        yield from ((1, item) for element in groups if element.is_private and element.VR == "SQ" for item in element)
