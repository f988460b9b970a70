import shutil
from contextlib import suppress
from datetime import date

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate
from scipy.spatial.transform import Rotation

from craniofacial.errors import Refusal
from craniofacial.formats.dicom.profile import Profile
from craniofacial.formats.dicom.pseudonyms import Pseudonyms, load_key, read_id_map
from craniofacial.formats.dicom.series import only_series, sort_files
from craniofacial.formats.dicom.stack import read_stack
from craniofacial.formats.dicom.write import write_series
from craniofacial.formats.volumes import read_volume
from craniofacial.surface.volume import Volume
from Testing.formats.dicom_samples import enhanced, item, leaks, save, slices

KEY = Pseudonyms(b"0123456789abcdef")


def sample(seed=0, count=9):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = Rotation.random(rng=rng).as_matrix() * [0.9, 1.2, 3], rng.uniform(-99, 99, 3)
    return Volume(rng.integers(1, 2000, (32, 34, count)).astype("i2"), affine)


def rewrite(source, out, cut=None, fill=0.0, pseudonyms=KEY, retain=()):
    stack = read_stack(only_series(source).files)
    profile = Profile(pseudonyms, frozenset(retain))
    notes = write_series(stack, out, profile, cut, fill, method="Defaced", faceless=True)
    return [pydicom.dcmread(path) for path in sorted(out.iterdir())], notes


def store(datasets, folder, form):
    if form == "enhanced":
        return save([enhanced(datasets[::-1])], folder)
    for dataset in datasets:
        if form == "rle":
            dataset.compress(uid.RLELossless, generate_instance_uid=False, encoding_plugin="pydicom")
        elif form in ENCODERS:
            dataset.add_new("PixelData", "OB", encapsulate([bytes(ENCODERS[form](dataset.pixel_array))]))
            dataset.file_meta.TransferSyntaxUID = getattr(uid, form)
        elif form == "big endian":
            dataset.PixelData = np.frombuffer(dataset.PixelData, "<i2").byteswap().tobytes()
            dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        elif form in ("implicit", "no preamble"):
            dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    save(datasets, folder)
    for path in sorted(folder.iterdir()):
        if form == "no preamble":
            data = path.read_bytes()
            path.write_bytes(data[data.index(b"\x08\0\x05\0") :])
    return folder


ENCODERS = {
    "JPEGLosslessSV1": lambda pixels: imagecodecs.jpeg8_encode(pixels.view("u2"), lossless=True, bitspersample=16),
    "JPEGLSLossless": lambda pixels: imagecodecs.jpegls_encode(pixels.view("u2")),
    "JPEG2000Lossless": lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True),
}
FORMS = ["explicit", "implicit", "no preamble", "big endian", "rle", "enhanced"]


@pytest.mark.parametrize("form", [*FORMS, *ENCODERS])
def test_a_series_is_ordered_cut_and_cleaned(tmp_path, form):
    volume = sample()
    volume.voxels[::2] *= -1
    source = store(slices(volume), tmp_path / "in", form)
    cut = np.random.default_rng(1).random(volume.voxels.shape) < 0.3

    stored = read_volume(source)
    written, _ = rewrite(source, tmp_path / "out", cut, fill=-7)

    assert np.array_equal(stored.volume.voxels, volume.voxels)
    assert np.allclose(stored.affine, volume.affine, atol=1e-4)
    expected = np.where(cut, -7, volume.voxels).T
    pixels = np.array([dataset.pixel_array for dataset in written]).reshape(expected.shape)
    assert np.array_equal(pixels, expected[::-1] if form == "enhanced" else expected)
    assert np.allclose(read_volume(tmp_path / "out").affine, volume.affine, atol=1e-4)
    assert leaks(source)
    assert not leaks(tmp_path / "out")
    for dataset in written:
        assert dataset.file_meta.TransferSyntaxUID == uid.ExplicitVRLittleEndian
        assert dataset.file_meta.MediaStorageSOPInstanceUID == dataset.SOPInstanceUID
        assert not any(element.is_private or element.tag.group == 0x6000 for element in dataset.iterall())


def test_the_profile_is_applied_and_recorded(tmp_path):
    written, notes = rewrite(save(slices(sample()), tmp_path / "in"), tmp_path / "out")
    first = written[0]
    assert (first.StudyDate, first.PatientSex, first.AccessionNumber, first.EchoTime) == ("", "", "", 2.5)
    assert not {"PatientAge", "PatientWeight", "IconImageSequence", "SeriesDescription"} & set(first.dir())
    assert first.ReceiveCoilName == "REMOVED"  # the table keeps it, but it holds the patient's name
    assert (first.PatientIdentityRemoved, first.RecognizableVisualFeatures) == ("YES", "NO")
    assert [code.CodeValue for code in first.DeidentificationMethodCodeSequence] == ["113100", "113102"]
    assert len({one.SOPInstanceUID for one in written}) == 9
    assert len({(one.SeriesInstanceUID, one.PatientID) for one in written}) == 1
    assert first.SOPInstanceUID.is_valid
    assert notes == ["Dropped the private diffusion b-values and directions; --retain safe-private keeps that."]


def test_options_keep_characteristics_intervals_and_safe_private_values(tmp_path):
    source = save(slices(sample(), SeriesDate="20190306"), tmp_path / "in")
    (first, *_), notes = rewrite(source, tmp_path / "out", retain=["characteristics", "dates", "safe-private"])
    study, series = date.fromisoformat(first.StudyDate), date.fromisoformat(first.SeriesDate)
    assert (series - study).days == 2
    assert study < date(2018, 3, 4)
    assert (first.AcquisitionDateTime, first.PatientBirthDate) == (first.StudyDate + "102000", "")
    assert (first.PatientSex, first.PatientWeight, first.PatientAge) == ("F", 61, "090Y")
    assert first.get_private_item(0x0019, 0x0C, "SIEMENS MR HEADER").value == 1000
    assert {"113107", "113108", "113111"} < {code.CodeValue for code in first.DeidentificationMethodCodeSequence}
    assert not notes
    assert not leaks(tmp_path / "out")


def test_pet_is_filled_by_each_slices_own_scaling_and_told_what_suv_needs(tmp_path):
    volume = sample()
    injection = [item(RadiopharmaceuticalStartTime="091500", RadionuclideTotalDose=3e8)]
    datasets = slices(volume, Modality="PT", RadiopharmaceuticalInformationSequence=injection, RescaleIntercept=-60)
    for k, dataset in enumerate(datasets):
        dataset.SOPClassUID, dataset.RescaleSlope = uid.PositronEmissionTomographyImageStorage, k % 3 + 1
    cut = np.random.default_rng(1).random(volume.voxels.shape) < 0.3
    _, notes = rewrite(save(datasets, tmp_path / "in"), tmp_path / "out", cut)
    real = volume.voxels * (np.arange(9) % 3 + 1) - 60
    assert np.array_equal(read_volume(tmp_path / "out").volume.voxels, np.where(cut, 0, real))
    assert sum("SUV" in note for note in notes) == 2


def test_identifiers_depend_on_the_key_and_the_map_alone(tmp_path):
    source = save(slices(sample()), tmp_path / "in")
    (tmp_path / "map.csv").write_text("old,new\nPLANTED-7,sub-01\n")
    key = load_key(tmp_path / "key")
    own = Pseudonyms(load_key(tmp_path / "key"), read_id_map(tmp_path / "map.csv"))
    a, b, c = (rewrite(source, tmp_path / n, pseudonyms=p)[0][0] for n, p in zip("abc", [KEY, KEY, own], strict=True))
    assert own.key == key
    assert a == b
    assert a.SOPInstanceUID != c.SOPInstanceUID
    assert c.PatientID == "sub-01"
    with pytest.raises(Refusal, match="no row for"):
        rewrite(source, tmp_path / "d", pseudonyms=Pseudonyms(key, {"other": "x"}))
    assert not (tmp_path / "d").exists()


@pytest.mark.parametrize("present", [[0, 1, 2, 5, 6, 7, 8, 9], [0, 1, 2, 3, 5, 7, 9, 11], [0, 2, 4, 6, 9, 12, 15]])
def test_missing_and_uneven_slices_keep_their_places_and_are_named(tmp_path, present):
    volume = sample(count=present[-1] + 1)
    source = save([slices(volume)[k] for k in present], tmp_path / "in")
    stack = read_stack(only_series(source).files)
    assert np.allclose(stack.stored.affine, volume.affine, atol=1e-4)
    assert np.array_equal(stack.stored.volume.voxels[..., present], volume.voxels[..., present])
    assert "missing" in stack.notes[0]
    assert len(rewrite(source, tmp_path / "out")[0]) == len(present)


def test_a_tilted_gantry_gives_a_sheared_grid(tmp_path):
    volume = sample()
    volume.affine[:3, 2] += volume.affine[:3, 1] / 1.2 * 3 * np.tan(np.radians(20))
    stack = read_stack(only_series(save(slices(volume), tmp_path)).files)
    assert np.allclose(stack.stored.affine, volume.affine, atol=1e-4)
    assert "20.0 degrees" in stack.notes[0]


def test_repeats_of_a_slice_are_frames_and_all_are_cut(tmp_path):
    first, second = slices(sample()), slices(Volume(sample(1).voxels, sample().affine))
    for dataset in second:
        dataset.SOPInstanceUID, dataset.InstanceNumber = dataset.SOPInstanceUID + ".2", dataset.InstanceNumber + 99
    cut = np.random.default_rng(1).random((32, 34, 9)) < 0.3
    rewrite(save(first + second, tmp_path / "in"), tmp_path / "out", cut)
    frames = [frame.voxels for frame in read_volume(tmp_path / "out").frames()]
    assert np.array_equal(frames, [np.where(cut, 0, sample(seed).voxels) for seed in (0, 1)])


def test_an_overlay_in_the_unused_bits_is_cleared(tmp_path):
    volume = sample()
    marked = Volume(volume.voxels | 0x4000, volume.affine)
    source = save(slices(marked, BitsStored=12, HighBit=11, PixelRepresentation=0), tmp_path / "in")
    assert rewrite(source, tmp_path / "out")[0][0].PixelData == volume.voxels[..., 0].T.tobytes()


def test_a_mixed_folder_is_sorted_into_volumes_and_omissions(tmp_path):
    kinds = {
        "a scout": {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        "Secondary Capture": {"SOPClassUID": uid.SecondaryCaptureImageStorage},
        "RT Structure Set": {"SOPClassUID": uid.RTStructureSetStorage},
        "SR Storage": {"SOPClassUID": uid.EnhancedSRStorage},
        "projection": {"ImageType": ["DERIVED", "SECONDARY", "MIP"]},
        "burned-in": {"BurnedInAnnotation": "YES"},
        "mosaic": {"ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"]},
    }
    for series, changes in enumerate([{}, {}, *kinds.values()], start=1):
        save(slices(sample(series), series, **changes), tmp_path)
    slices(sample(99), 1)[0].save_as(tmp_path / "localizer inside series 1", enforce_file_format=True)
    shutil.copy(tmp_path / "PLANTED2_0", tmp_path / "copy")
    (tmp_path / "cut short").write_bytes((tmp_path / "copy").read_bytes()[:700])

    series, omitted = sort_files(sorted(tmp_path.iterdir()))

    assert [(one.label, len(one.files)) for one in series] == [("MR001", 9), ("MR002", 9)]
    for reason in [*kinds, "fewer than", "second copy"]:
        assert any(reason in one.reason and not one.damaged for one in omitted), reason
    assert [one.files[0].name for one in omitted if one.damaged] == ["cut short"]
    assert np.array_equal(read_volume(tmp_path / "PLANTED2_3").volume.voxels, sample(2).voxels)
    with pytest.raises(Refusal, match="holds 2 series"):
        read_volume(tmp_path)


def test_truncated_pixels_and_impossible_sizes_are_refused(tmp_path):
    path = save(slices(sample()), tmp_path / "a") / "PLANTED1_4"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(Refusal, match="PLANTED1_4 is truncated"):
        read_volume(tmp_path / "a")
    with pytest.raises(Refusal, match="the limit is"):
        read_volume(save(slices(sample(), Rows=65000, Columns=65000), tmp_path / "b"))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(damage=st.lists(st.tuples(st.integers(128, 1500), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_file_gives_nothing_worse_than_a_refusal(tmp_path, damage):
    path = save(slices(sample(count=7)), tmp_path / "in") / "PLANTED1_4"
    data = bytearray(path.read_bytes())
    for place, byte in damage:
        data[place] = byte
    path.write_bytes(data)
    with suppress(Refusal):
        assert len(rewrite(tmp_path / "in", tmp_path / "out")[0]) >= 6


def test_the_real_series_matches_itk_and_loses_all_that_was_planted(shared, tmp_path):
    source = shared / "data" / "mri" / "dicom_thick_supine"
    written, _ = rewrite(source, tmp_path / "out")
    before, after = (
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(f)) for f in (source, tmp_path / "out")
    )
    stored = read_volume(source)
    assert np.array_equal(sitk.GetArrayFromImage(after).T, stored.volume.voxels)
    assert (after.GetOrigin(), after.GetSpacing()) == (before.GetOrigin(), before.GetSpacing())
    assert np.allclose(
        (stored.affine @ [3, 4, 5, 1])[:3] * [-1, -1, 1], before.TransformIndexToPhysicalPoint((3, 4, 5))
    )
    data = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    uids = {
        e.value for path in source.iterdir() for e in pydicom.dcmread(path).iterall() if str(e.value)[:5] == "2.25."
    }
    assert len(uids) > len(written) == 35
    assert not [text for text in ["PLANTED", "19000101", "MRC35131", *uids] if text.encode() in data]
