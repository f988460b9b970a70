"""The volume readers and writers, judged by nibabel and SimpleITK."""

import bz2
import gzip
import subprocess
import sys
import warnings

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from craniofacial.errors import Refusal
from craniofacial.formats.stored import LPS_TO_RAS
from craniofacial.formats.volumes import read_volume, volume_suffix, write_clean, write_volume, written_name
from craniofacial.surface.volume import Volume

SHAPE = (5, 6, 7)
reusing_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def random_affine(rng):
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() * rng.uniform(0.5, 3, 3) * rng.choice([-1, 1], 3)
    affine[:3, 3] = rng.uniform(-99, 99, 3)
    return affine


def itk_affine(image):
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return LPS_TO_RAS @ affine


def save_with_itk(path, voxels, affine, compressed=False):
    image = sitk.GetImageFromArray(voxels.swapaxes(0, 2), isVector=voxels.ndim == 4)
    lps, spacing = LPS_TO_RAS @ affine, np.linalg.norm(affine[:3, :3], axis=0)
    image.SetSpacing(spacing)
    image.SetDirection((lps[:3, :3] / spacing).ravel())
    image.SetOrigin(lps[:3, 3])
    image.SetMetaData("PatientName", "PLANTED")
    sitk.WriteImage(image, path, compressed)


def contents(path):
    data = path.read_bytes()
    return gzip.decompress(data) + data if data[:2] == b"\x1f\x8b" else data


@reusing_folder
@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from([nib.Nifti1Image, nib.Nifti2Image]),
    dtype=st.sampled_from(["u1", "i2", "u2", "i4", "f4", "f8"]),
    order=st.sampled_from("<>"),
    codes=st.sampled_from([(1, 0), (0, 2), (1, 4)]),
    frames=st.sampled_from([(), (1,), (3,), (1, 2)]),
    name=st.sampled_from(["a.nii", "PLANTED é.NII.GZ"]),
)
def test_nifti_keeps_everything_but_the_cut_and_the_text(tmp_path, seed, kind, dtype, order, codes, frames, name):
    rng = np.random.default_rng(seed)
    values, affine = rng.uniform(0, 200, SHAPE + frames).astype(dtype), random_affine(rng)
    image = kind(values, None, kind.header_class(endianness=order), dtype=dtype)
    image.set_qform(affine, codes[0])
    image.set_sform(affine, codes[1])
    image.header.set_slope_inter(2.0, -10.0)
    for field in ("descrip", "aux_file", "intent_name", "db_name", "data_type", "unused_str"):
        if field in image.header:
            image.header[field] = b"PLANTED"
    image.header.extensions.append(nib.nifti1.Nifti1Extension(6, b"PLANTED"))
    image.to_filename(tmp_path / name)
    cut = rng.random(SHAPE) < 0.3

    stored = read_volume(tmp_path / name)
    write_clean(stored, tmp_path / "out" / name, cut, fill=4.0)

    assert np.allclose(stored.affine, affine, atol=2e-3)
    assert np.allclose(stored.volume.voxels, values.reshape(*SHAPE, -1).mean(axis=3) * 2 - 10, atol=1e-3)
    before, after = nib.load(tmp_path / name), nib.load(tmp_path / "out" / name)
    assert type(after) is kind
    assert np.array_equal(after.dataobj.get_unscaled()[~cut], values[~cut])
    assert (after.get_fdata()[cut] == 4).all()
    for field in ("dim", "pixdim", "datatype", "qform_code", "sform_code", "srow_x", "quatern_b", "qoffset_z"):
        assert np.array_equal(after.header[field], before.header[field])
    assert b"PLANTED" not in contents(tmp_path / "out" / name)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "a.hdr"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("frames", [(), (2,)])
def test_what_itk_wrote_itk_reads_back(tmp_path, name, compressed, frames):
    rng = np.random.default_rng(1)
    values, affine = rng.integers(1, 999, SHAPE + frames).astype("i2"), random_affine(rng)
    save_with_itk(tmp_path / name, values, affine, compressed)
    cut, out = rng.random(SHAPE) < 0.3, tmp_path / "out" / written_name(tmp_path / name)

    stored = read_volume(tmp_path / name)
    write_clean(stored, out, cut, fill=-5)

    assert np.allclose(stored.affine, affine, atol=1e-4)
    result = sitk.ReadImage(out)
    values[cut] = -5
    assert np.array_equal(sitk.GetArrayFromImage(result).swapaxes(0, 2), values)
    assert np.allclose(itk_affine(result), affine, atol=1e-4)
    assert b"PLANTED" not in out.read_bytes()


@pytest.mark.parametrize("name", ["a.mgz", "a.mgh"])
def test_mgh_keeps_scan_parameters_and_loses_tags(tmp_path, name):
    rng = np.random.default_rng(2)
    values, affine = rng.random(SHAPE, np.float32), random_affine(rng)
    image = nib.MGHImage(values, affine)
    image.header["tr"] = 2300
    pack = gzip.compress if name.endswith("z") else bytes
    (tmp_path / name).write_bytes(pack(image.to_bytes() + b"\0\0\0\3mri_convert /home/PLANTED"))

    stored = read_volume(tmp_path / name)
    write_clean(stored, tmp_path / "out" / name)

    data = (tmp_path / "out" / name).read_bytes()
    after = nib.MGHImage.from_bytes(gzip.decompress(data) if name.endswith("z") else data)
    assert np.allclose(stored.affine, affine, atol=1e-4)
    assert np.array_equal(after.get_fdata(), values)
    assert after.header["tr"] == 2300
    assert b"PLANTED" not in contents(tmp_path / "out" / name)


NRRD_HEAD = (
    "NRRD0005\n# PLANTED\ntype: short\ndimension: 4\nspace: RAS\nsizes: 5 6 7 2\nendian: big\ncontent: PLANTED\n"
    "space directions: (1,0,0) (0, 2, 0) (0,0,3) none\nkinds: space space space list\nspace origin: (1,2,3)\n"
    'labels: "PLANTED" "" "" ""\nmodality:=DWMRI\nDWMRI_b-value:=1000\nDWMRI_gradient_0000:=0 0 0\n'
    "DWMRI_gradient_0001:=1 0 -1e-3\nDWMRI_comments:=PLANTED\n"
)


@pytest.mark.parametrize("encoding", ["raw", "bzip2", "ascii"])
def test_diffusion_nrrd_keeps_its_gradients(tmp_path, encoding):
    values = np.arange(420, dtype=">i2")
    packed = {"raw": values.tobytes(), "bzip2": bz2.compress(values), "ascii": " ".join(map(str, values)).encode()}
    (tmp_path / "a.nrrd").write_bytes(f"{NRRD_HEAD}encoding: {encoding}\n\n".encode() + packed[encoding])

    write_clean(read_volume(tmp_path / "a.nrrd"), tmp_path / "b.nrrd")

    image = sitk.ReadImage(tmp_path / "b.nrrd")
    assert np.array_equal(np.moveaxis(sitk.GetArrayFromImage(image), 3, 0).ravel(), values)
    assert np.allclose(itk_affine(image), read_volume(tmp_path / "a.nrrd").affine)
    assert image.GetMetaData("DWMRI_gradient_0001") == "1 0 -1e-3"
    assert b"PLANTED" not in (tmp_path / "b.nrrd").read_bytes()


def test_colour_and_complex_nifti_are_cut_in_every_channel(tmp_path):
    cut = np.random.default_rng(0).random(SHAPE) < 0.5
    for values in (np.ones(SHAPE, [("R", "u1"), ("G", "u1"), ("B", "u1")]), np.full(SHAPE, 1j, "c8")):
        nib.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "a.nii")
        stored = read_volume(tmp_path / "a.nii")
        write_clean(stored, tmp_path / "b.nii", cut)
        assert (stored.volume.voxels == 1).all()
        values[cut] = 0
        assert np.array_equal(np.asarray(nib.load(tmp_path / "b.nii").dataobj), values)


@pytest.mark.parametrize(("lowest", "air"), [(3.0, 0.0), (-1000.0, -1000.0)])
def test_nan_is_seen_as_air_and_written_back_as_nan(tmp_path, lowest, air):
    values = np.full(SHAPE, 50, "f4")
    values[0], values[1], values[2] = np.nan, np.inf, lowest
    write_volume(tmp_path / "a.nii", Volume(values, np.eye(4)))
    stored = read_volume(tmp_path / "a.nii")
    write_clean(stored, tmp_path / "b.nii")
    assert (stored.volume.voxels[:2] == air).all()
    assert np.array_equal(nib.load(tmp_path / "b.nii").get_fdata(), values, equal_nan=True)


def test_nifti_without_forms_is_marked_and_metres_become_millimetres(tmp_path):
    nib.Nifti1Image(np.ones(SHAPE, "u1"), None).to_filename(tmp_path / "a.nii")
    assert not read_volume(tmp_path / "a.nii").oriented
    image = nib.Nifti1Image(np.ones(SHAPE, "u1"), np.diag([0.002, 0.002, 0.002, 1]))
    image.header.set_xyzt_units("meter")
    image.to_filename(tmp_path / "b.nii")
    assert np.allclose(read_volume(tmp_path / "b.nii").volume.spacing, 2)


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd"])
def test_a_new_volume_lands_where_itk_expects_and_converts_to_nifti(tmp_path, name):
    rng = np.random.default_rng(3)
    volume = Volume(rng.random(SHAPE), random_affine(rng))
    write_volume(tmp_path / name, volume)
    write_clean(read_volume(tmp_path / name), tmp_path / "b.nii")
    for path in (tmp_path / name, tmp_path / "b.nii"):
        image = sitk.ReadImage(path)
        assert np.array_equal(sitk.GetArrayFromImage(image).T, volume.voxels)
        assert np.allclose(itk_affine(image), volume.affine, atol=1e-4)
    with pytest.raises(Refusal, match="cannot be written as MGH"):
        write_clean(read_volume(tmp_path / name), tmp_path / "b.mgz")


def sample_bytes(folder, name):
    values = np.random.default_rng(0).integers(0, 999, SHAPE).astype("i2")
    if name.endswith("mgz"):
        nib.MGHImage(values, np.eye(4)).to_filename(folder / name)
    else:
        save_with_itk(folder / name, values, np.eye(4), compressed=not name.endswith("nii"))
    return (folder / name).read_bytes()


NAMES = ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.mgz"]


@pytest.mark.parametrize("name", NAMES)
def test_empty_truncated_and_misnamed_files_get_one_line(tmp_path, name):
    whole = sample_bytes(tmp_path, name)
    others = [sample_bytes(tmp_path, other) for other in NAMES if other != name]
    for data in [b"", b"hello\n", *(whole[:end] for end in (3, 100, len(whole) // 2, -2)), *others]:
        (tmp_path / name).write_bytes(data)
        with pytest.raises(Refusal, match=r"\A[^\n]{10,170}\.\Z"):
            read_volume(tmp_path / name)


@pytest.mark.parametrize("name", NAMES)
@settings(reusing_folder, max_examples=80)
@given(damage=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=5))
def test_a_damaged_file_is_read_or_refused(tmp_path, name, damage):
    data = bytearray(sample_bytes(tmp_path, name))
    for place, byte in damage:
        data[place] = byte
    (tmp_path / name).write_bytes(data)
    try:
        stored = read_volume(tmp_path / name)
    except Refusal:
        return
    write_clean(stored, tmp_path / "out" / name)
    assert np.isfinite(stored.volume.voxels).all()
    assert read_volume(tmp_path / "out" / name).values.tobytes() == stored.values.tobytes()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space")
def test_a_header_that_claims_too_much_is_refused_under_a_memory_cap(tmp_path):
    for size in (1000, 30000):
        header = nib.Nifti1Image(np.ones(SHAPE), np.eye(4)).header
        header["dim"][1:4], header["vox_offset"] = size, 352
        (tmp_path / f"{size}.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(99)))
        for name in ("a.nrrd", "a.mha"):
            data = sample_bytes(tmp_path, name).replace(b"5 6 7", b"%d %d %d" % (size, size, size))
            (tmp_path / f"{size}{name}").write_bytes(data)
    script = """
import resource, sys
from craniofacial.formats.volumes import Refusal, read_volume
used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
for path in sys.argv[1:]:
    try:
        read_volume(path)
    except Refusal as refusal:
        print(refusal)
"""
    paths = sorted(tmp_path.glob("[13]*"))
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, timeout=60, check=True)
    lines = run.stdout.splitlines()
    assert ["truncated" in line for line in lines] == [True] * 3 + [False] * 3
    assert all("the limit is" in line for line in lines[3:])


def test_a_link_without_content_is_named(tmp_path):
    (tmp_path / "a.nii.gz").symlink_to(tmp_path / "annex" / "object")
    with pytest.raises(Refusal, match="link to a file that is missing"):
        read_volume(tmp_path / "a.nii.gz")


def test_real_files_are_read_as_other_libraries_read_them(shared, tmp_path):
    names = ["t1_ds31.nii.gz", "t1_bis_2mm.nii.gz", "t1_robex.nii.gz", "t1_seg3d.nii.gz", "t1_xa30_2mm.nii"]
    for path in (shared / "data" / "mri" / name for name in [*names, "neg_stripped_fs.mgz", "neg_stripped_flair.nrrd"]):
        stored, out = read_volume(path), tmp_path / path.name
        write_clean(stored, out)
        if volume_suffix(path) == ".nrrd":
            voxels, affine = sitk.GetArrayFromImage(sitk.ReadImage(path)).T, itk_affine(sitk.ReadImage(path))
        else:
            with warnings.catch_warnings(action="ignore"):
                image = nib.load(path)
            voxels, affine = image.get_fdata(dtype="f4").squeeze(), image.affine
        assert np.allclose(stored.volume.voxels, voxels)
        assert np.allclose(stored.affine, affine, atol=1e-4)
        assert np.array_equal(read_volume(out).values, stored.values)
        assert not any(text in contents(out) for text in (b"PLANTED", b"TE=2.4", b"FreeSurfer"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["a.nii.gz", "a.nii"])
def test_a_write_that_runs_out_of_room_leaves_the_old_file(tmp_path, name):
    import resource

    (tmp_path / name).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_volume(tmp_path / name, Volume(np.random.default_rng(0).random((40, 40, 40)), np.eye(4)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
