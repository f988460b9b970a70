"""DICOM series made from a volume, with identifiers planted wherever scanners and archives put them."""

from copy import deepcopy

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from craniofacial.formats.stored import LPS_TO_RAS

ROOT = "1.2.826.0.1.3680043.9.7777"
PLANTED = (b"PLANTED", b"Planted", ROOT.encode(), b"19870605", b"20190304")


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def decimals(numbers):
    return [round(float(number), 6) for number in np.ravel(numbers)]


def slices(volume, series=1, **changes):
    """An MR dataset for each slice of an int16 volume."""
    lps, spacing = LPS_TO_RAS @ volume.affine, volume.spacing
    base = item(
        SpecificCharacterSet="ISO_IR 100",
        ImageType=["ORIGINAL", "PRIMARY", "M"],
        SOPClassUID=uid.MRImageStorage,
        Modality="MR",
        Manufacturer="Maker",
        PatientName="Planted^Zoë",
        PatientID="PLANTED-7",
        PatientBirthDate="19870605",
        PatientSex="F",
        PatientAge="093Y",
        PatientWeight=61,
        PatientPosition="HFS",
        InstitutionName="PLANTED",
        ReferringPhysicianName="PLANTED",
        AccessionNumber="PLANTED",
        StudyID="PLANTED",
        StudyDate="20190304",
        StudyTime="101500",
        SeriesDate="20190304",
        AcquisitionDateTime="20190304102000+0100",
        SeriesDescription="PLANTED",
        ImageComments="PLANTED",
        ReceiveCoilName="planted coil",
        StudyInstanceUID=f"{ROOT}.1",
        SeriesInstanceUID=f"{ROOT}.2.{series}",
        FrameOfReferenceUID=f"{ROOT}.3",
        SeriesNumber=series,
        ReferencedImageSequence=[item(ReferencedSOPClassUID=uid.MRImageStorage, ReferencedSOPInstanceUID=f"{ROOT}.9")],
        RequestAttributesSequence=[item(RequestedProcedureID="PLANTED")],
        IconImageSequence=[item(Rows=1)],
        EchoTime=2.5,
        ImageOrientationPatient=decimals((lps[:3, :2] / spacing[:2]).T),
        PixelSpacing=decimals(spacing[1::-1]),
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Columns=volume.voxels.shape[0],
        Rows=volume.voxels.shape[1],
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=1,
    )
    base.update(item(**changes))
    base.private_block(0x0011, "PLANTED", create=True).add_new(1, "LO", "PLANTED")
    base.private_block(0x0019, "SIEMENS MR HEADER", create=True).add_new(0x0C, "IS", 1000)
    base.add_new(0x60003000, "OW", b"PLANTED ")
    base.add_new(0x00189FF0, "LO", "PLANTED")  # not in the standard yet
    base.preamble, base.file_meta = b"PLANTED".ljust(128), FileMetaDataset()
    base.file_meta.TransferSyntaxUID, base.file_meta.SourceApplicationEntityTitle = (
        uid.ExplicitVRLittleEndian,
        "PLANTED",
    )
    datasets = []
    for k in range(volume.voxels.shape[2]):
        datasets.append(dataset := deepcopy(base))
        dataset.SOPInstanceUID, dataset.InstanceNumber = f"{ROOT}.4.{series}.{k + 1}", 999 - k
        dataset.ImagePositionPatient = decimals(lps[:3] @ [0, 0, k, 1])
        dataset.add_new("PixelData", "OW", volume.voxels[..., k].T.astype("<i2").tobytes())
    return datasets


def enhanced(datasets):
    """One multi-frame dataset of the slices, in their order."""
    whole = deepcopy(datasets[0])
    whole.SOPClassUID, whole.NumberOfFrames = uid.EnhancedMRImageStorage, len(datasets)
    whole.PixelData = b"".join(dataset.PixelData for dataset in datasets)
    whole.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=whole.ImageOrientationPatient)],
            ReferencedImageSequence=whole.ReferencedImageSequence,
            PixelMeasuresSequence=[item(PixelSpacing=whole.PixelSpacing)],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=dataset.ImagePositionPatient)],
            FrameContentSequence=[item(FrameAcquisitionDateTime="20190304102000", FrameComments="PLANTED")],
        )
        for dataset in datasets
    ]
    del whole.ImageOrientationPatient, whole.ImagePositionPatient, whole.PixelSpacing
    return whole


def save(datasets, folder):
    """Under names that say nothing of the order."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, dataset in zip(np.random.default_rng(0).permutation(len(datasets)), datasets, strict=True):
        dataset.save_as(folder / f"PLANTED{dataset.SeriesNumber}_{number}", enforce_file_format=True)
    return folder


def leaks(folder):
    """The planted values in any name or content under a folder."""
    data = b"".join(str(p.relative_to(folder)).encode() + p.read_bytes() for p in folder.rglob("*") if p.is_file())
    return [text for text in PLANTED if text in data]
