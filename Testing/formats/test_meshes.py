import base64
import gzip
import json
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.errors import Refusal
from craniofacial.formats.meshes import MESH_SUFFIXES, read_mesh, tidy_mesh, write_mesh
from craniofacial.surface.mesh import Mesh

WRITTEN = (".ply", ".obj", ".stl", ".vtk", ".vtp")
POINTS = np.array([[0, 0, 1], [2, 0, 1], [2, 3, 1], [0, 3, 1], [4, 0, 5.5]])
FACES = np.array([[0, 1, 2], [0, 2, 3], [1, 4, 2]])  # a quad and a triangle
IN_RAS = Mesh(POINTS * [-1, -1, 1], FACES)
VERTICES = "0 0 1\n2 0 1\n2 3 1\n0 3 1\n4 0 5.5\n"
OBJ_VERTICES = "".join(f"v {line}\n" for line in VERTICES.splitlines())


def triangles(mesh):
    """The triangles' corners, whatever their order and whichever comes first, but with their winding."""
    corners = [[tuple(point) for point in face] for face in mesh.points[mesh.faces].round(4).tolist()]
    return sorted(min(face[k:] + face[:k] for k in range(3)) for face in corners)


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_mesh(folder / name)


def ply_header(encoding, faces, kind="float"):
    axes = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    return f"ply\nformat {encoding} 1.0\nelement vertex 5\n{axes}{faces}end_header\n"


def gltf(binary, count=5, **node):
    data = (POINTS - [0, 0, 1]).astype("<f4").tobytes() + FACES.astype("<u4").tobytes()
    uri = {} if binary else {"uri": "data:application/octet-stream;base64," + base64.b64encode(data).decode()}
    scene = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"children": [1], "translation": [0, 0, 1]}, {"mesh": 0, **node}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "buffers": [{"byteLength": len(data), **uri}],
        "bufferViews": [{"buffer": 0, "byteLength": 60}, {"buffer": 0, "byteOffset": 60, "byteLength": 36}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": count, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5125, "count": 9, "type": "SCALAR"},
        ],
    }
    text = json.dumps(scene).encode()
    if not binary:
        return text
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN\0") + data
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


POLYGONS = "element face 2\nproperty list uchar int vertex_indices\n"
FACETS = "".join(
    "facet normal 0 0 0\n outer loop\n"
    + "".join(f"  vertex {x:e} {y} {z}\n" for x, y, z in face)
    + " endloop\nendfacet\n"
    for face in POINTS[FACES]
)
BINARY_FACETS = b"".join(struct.pack("<12fH", 0, 0, 0, *face.ravel(), 0) for face in POINTS[FACES])
VRML = """#VRML V2.0 utf8
WorldInfo { title "a { in a string" } # and a } in a comment
Transform { translation 0 0 1 rotation 0 0 1 1.5707963268 children [ DEF head Shape {
  appearance Appearance { texture ImageTexture { url "face.jpg" } }
  geometry IndexedFaceSet { solid FALSE
    texCoord TextureCoordinate { point [ 0 0, 1 1 ] } texCoordIndex [ 0 1 0 -1 ]
    coord DEF 3D Coordinate { point [ 0 0 0, 0 -2 0, 3 -2 0, # a remark
      3 0 0, 0 -4 4.5e0 ] }
    coordIndex [ 0, 1, 2, 3, -1, 1, 4, 2 ] } } ] }
"""
SAME_MESH = {
    "textured.obj": f"mtllib a.mtl\n{OBJ_VERTICES}vt 0 0\nvt 1 1\nvn 0 0 1\n"
    "f 1/1/1 2/2/1 3/1/1 4/2/1\nf 2//1 5//1 3//1",
    "WINDOWS.OBJ": "\ufeff" + f"{OBJ_VERTICES}  f\t1 2 \\\n 3 4 # quad\nusemtl b\nf  2 5 3 \n".replace("\n", "\r\n"),
    "relative.obj": "v 0 0 1\nv 2 0 1\nv 2 3 1\nv 0 3 1 1 0 0\nf -4 -3 -2 -1\nv 4 0 5.5\nf 2 -1 -3\n",
    "nan and unused.obj": f"{OBJ_VERTICES}v nan 0 0\n"
    "v -1.#IND00 1.#QNAN0 -nan(ind)\nv 9 9 9\nf 1 2 3 4\nf 2 5 3\nf 1 2 6\nf 1 1 2\n",
    "顔 Ünï.ply": ply_header("ascii", POLYGONS) + VERTICES + "4 0 1 2 3\n3 1 4 2",
    "windows.PLY": (ply_header("ascii", POLYGONS) + VERTICES + "4 0 1 2 3\n3 1 4 2\n").replace("\n", "\r\n"),
    "big endian.ply": ply_header(
        "binary_big_endian", f"{POLYGONS}property list uchar float texcoord\n", "double"
    ).encode()
    + POINTS.astype(">f8").tobytes()
    + struct.pack(">B4iB2fB3iB", 4, 0, 1, 2, 3, 2, 0.5, 0.5, 3, 1, 4, 2, 0),
    "strips.ply": ply_header(
        "binary_little_endian", "element tristrips 1\nproperty list int int vertex_indices\n"
    ).encode()
    + POINTS.astype("<f4").tobytes()
    + struct.pack("<9i", 8, 1, 2, 0, 3, -1, 1, 4, 2),
    "text.stl": f"solid vertex scan\n{FACETS}endsolid vertex scan\n",
    "UPPER.STL": f"solid\n{FACETS}endsolid".upper(),
    "solid binary.stl": b"solid".ljust(80) + struct.pack("<I", 3) + BINARY_FACETS,
    "padded.stl": bytes(80) + struct.pack("<I", 3) + BINARY_FACETS + bytes(278),
    "uncounted.stl": bytes(84) + BINARY_FACETS,
    "顔 strips.vtk": f"# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 5 float\n{VERTICES}"
    "TRIANGLE_STRIPS 2 9\n4 1 2 0 3\n3 1 4 2\n",
    "grid.VTK": f"# vtk DataFile Version 3.0\nx\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 5 float\n{VERTICES}"
    "CELLS 2 9\n4 0 1 2 3\n3 1 4 2\nCELL_TYPES 2\n9\n5\n",
    "second.wrl": VRML,
    "zipped.WRL": gzip.compress(VRML.encode()),
    "first.vrml": "#VRML V1.0 ascii\n"
    "Separator { Separator { Scale { scaleFactor 9 9 9 } } Translation { translation 0 0 1 }"
    "Coordinate3 { point [ 0 0 0, 2 0 0, 2 3 0, 0 3 0, 4 0 4.5 ] } "
    "IndexedFaceSet { coordIndex [ 0,1,2,3,-1,1,4,2,-1 ] } }",
    "顔.gltf": gltf(binary=False),
    "binary.GLB": gltf(binary=True),
}


@pytest.mark.parametrize("name", SAME_MESH)
def test_every_way_of_storing_a_mesh_gives_that_mesh(tmp_path, name):
    mesh = read(tmp_path, name, SAME_MESH[name])
    assert triangles(mesh) == triangles(IN_RAS)
    assert len(mesh.points) == 5


@pytest.mark.parametrize(
    ("name", "vertices", "faces"), [("menpo_scan.obj", 6393, 12228), ("infinite_head.obj", 8844, 17684)]
)
def test_textures_and_quads_of_real_scans_split_no_vertex(shared, name, vertices, faces):
    mesh = read_mesh(shared / "data/meshes" / name)
    assert (len(mesh.points), len(mesh.faces)) == (vertices, faces)


@pytest.mark.parametrize("suffix", WRITTEN)
@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_a_mesh_lies_where_slicer_puts_it(tmp_path, suffix, space):
    slicer = pytest.importorskip("slicer")
    from craniofacial.surface.polydata import polydata_arrays, to_polydata

    scene, path = slicer.vtkMRMLScene(), tmp_path / f"顔{suffix}"
    model, storage = (scene.AddNewNodeByClass(name) for name in ("vtkMRMLModelNode", "vtkMRMLModelStorageNode"))
    model.SetAndObserveMesh(to_polydata(IN_RAS))
    storage.SetFileName(str(path))
    storage.SetCoordinateSystem(getattr(storage, f"CoordinateSystem{space}"))
    if suffix == ".obj":  # Slicer's OBJ writer needs a render window
        write_mesh(path, Mesh(POINTS, FACES) if space == "RAS" else IN_RAS)
        path.write_text(path.read_text().replace("LPS", space))
        assert storage.ReadData(model)
        assert triangles(Mesh(*polydata_arrays(model.GetPolyData()))) == triangles(IN_RAS)
    else:
        assert storage.WriteData(model)
    assert triangles(read_mesh(path)) == triangles(IN_RAS)

    write_mesh(path, Mesh(IN_RAS.points + 1, FACES))
    assert storage.ReadData(model)
    assert triangles(Mesh(*polydata_arrays(model.GetPolyData()))) == triangles(Mesh(IN_RAS.points + 1, FACES))


@given(
    seed=st.integers(0, 2**32),
    count=st.integers(3, 40),
    size=st.sampled_from([1e-3, 1, 1e3]),
    suffix=st.sampled_from(WRITTEN),
)
def test_what_is_written_is_read_back(tmp_path_factory, seed, count, size, suffix):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / f"round{suffix}"
    mesh = Mesh(rng.normal(scale=size, size=(count, 3)), np.array([rng.permutation(count)[:3] for _ in range(count)]))
    write_mesh(path, mesh)
    back = read_mesh(path)
    np.testing.assert_allclose(back.points[back.faces], mesh.points[mesh.faces], rtol=1e-6)
    assert len(back.points) == len(np.unique(mesh.faces))


@pytest.mark.parametrize(
    "settings",
    [
        *(
            f"vtk SetFileTypeTo{kind} {version}"
            for kind in ("ASCII", "Binary")
            for version in ("", "SetFileVersion=42")
        ),
        "vtp SetDataModeToAscii",
        *(
            f"vtp SetDataModeTo{mode} SetCompressorTypeTo{compressor}"
            for mode in (
                "Binary",
                "Appended",
                "Appended EncodeAppendedDataOff SetHeaderTypeToUInt64 SetByteOrderToBigEndian",
            )
            for compressor in ("None", "ZLib SetBlockSize=256", "LZMA")
        ),
    ],
)
def test_whatever_vtk_writes_is_read_as_vtk_holds_it(tmp_path, settings):
    import vtk

    from craniofacial.surface.polydata import polydata_arrays

    ball, strips, cube, both = vtk.vtkSphereSource(), vtk.vtkStripper(), vtk.vtkCubeSource(), vtk.vtkAppendPolyData()
    strips.SetInputConnection(ball.GetOutputPort())
    for source in (strips, cube, vtk.vtkLineSource()):
        both.AddInputConnection(source.GetOutputPort())
    both.Update()
    surface, tag = both.GetOutput(), vtk.vtkStringArray()
    surface.GetPoints().GetData().GetRange(-1)  # which adds a METADATA block
    tag.SetName("SPACE")
    tag.InsertNextValue("RAS")
    surface.GetFieldData().AddArray(tag)
    suffix, *calls = settings.split()
    writer = vtk.vtkPolyDataWriter(header="SPACE=RAS") if suffix == "vtk" else vtk.vtkXMLPolyDataWriter()
    for name, *value in (call.split("=") for call in calls):
        getattr(writer, name)(*map(int, value))
    writer.SetInputData(surface)
    writer.SetFileName(str(tmp_path / f"a.{suffix}"))
    writer.Write()
    assert triangles(read_mesh(tmp_path / f"a.{suffix}")) == triangles(Mesh(*polydata_arrays(surface)))


@pytest.mark.parametrize("suffix", [".ply", ".vtk", ".vtp"])
def test_colours_and_values_reach_vtk(tmp_path, suffix):
    import vtk
    from vtkmodules.util.numpy_support import vtk_to_numpy

    colours, path = np.arange(15).reshape(5, 3) * 17, tmp_path / f"a{suffix}"
    write_mesh(path, IN_RAS, colours=colours, scalars={"weight": POINTS[:, 2]})
    reader = {".ply": vtk.vtkPLYReader, ".vtk": vtk.vtkPolyDataReader, ".vtp": vtk.vtkXMLPolyDataReader}[suffix]()
    reader.SetFileName(str(path))
    reader.Update()
    arrays = reader.GetOutput().GetPointData()
    assert vtk_to_numpy(arrays.GetArray("RGB")).tolist() == colours.tolist()
    assert suffix == ".ply" or vtk_to_numpy(arrays.GetArray("weight")).tolist() == POINTS[:, 2].tolist()


@given(st.lists(st.tuples(*[st.sampled_from([0.0, -0.0, 1.0, 1e-300])] * 3), min_size=3, max_size=60))
def test_tidying_joins_exactly_the_vertices_at_one_place(corners):
    corners = np.array(corners[: len(corners) // 3 * 3])
    whole = [face for face in corners.reshape(-1, 3, 3).tolist() if len(set(map(tuple, face))) == 3]
    mesh = tidy_mesh(corners, np.arange(len(corners)).reshape(-1, 3))
    assert mesh.points[mesh.faces].tolist() == whole
    assert len(mesh.points) == len({tuple(point) for face in whole for point in face})


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("cloud.ply", ply_header("ascii", "") + VERTICES, r"point cloud \(5 points"),
        ("cloud.obj", OBJ_VERTICES, "point cloud"),
        (
            "cloud.vtk",
            f"# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 5 float\n{VERTICES}",
            "point cloud",
        ),
        ("cloud.wrl", "#VRML V2.0\nShape { geometry PointSet { coord Coordinate { point [0 0 0] } } }", "point cloud"),
        ("volume.vtk", "# vtk DataFile Version 3.0\nx\nASCII\nDATASET STRUCTURED_POINTS\n", "a volume"),
        ("commas.obj", OBJ_VERTICES.replace(".", ",") + "f 1 2 3\n", "decimal commas"),
        ("beyond.obj", OBJ_VERTICES + "f 1 2 6\n", "vertices that it does not have"),
        ("before.obj", OBJ_VERTICES + "f 1 2 -6\n", "vertices that it does not have"),
        ("pointer.ply", "version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("mesh.txt", OBJ_VERTICES, r"ends in one of \.obj"),
        *((f"empty{suffix}", "", "it is empty") for suffix in MESH_SUFFIXES),
        *((f"photo{suffix}", b"\xff\xd8\xff\xe0\0\x10JFIF" * 30, "") for suffix in MESH_SUFFIXES),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_faulty_file_gets_one_line_with_its_name_and_the_cause(tmp_path, capfd, name, data, cause):
    with pytest.raises(Refusal, match=rf"^Cannot read {name}: [^\n]*{cause}[^\n]*\.$"):
        read(tmp_path, name, data)
    assert capfd.readouterr().err == ""


def samples(folder):
    for suffix in WRITTEN:
        write_mesh(folder / f"written{suffix}", IN_RAS)
    found = {f"written{suffix}": (folder / f"written{suffix}").read_bytes() for suffix in WRITTEN}
    return found | {name: data.encode() if isinstance(data, str) else data for name, data in SAME_MESH.items()}


def test_a_file_cut_short_anywhere_is_refused_or_whole(tmp_path):
    for name, data in samples(tmp_path).items():
        if name.lower().endswith((".obj", "uncounted.stl")):  # which have no counts
            continue
        for length in range(0, len(data), 1 + len(data) // 60):
            try:
                mesh = read(tmp_path, name, data[:length])
            except Refusal:
                continue
            assert triangles(mesh) == triangles(IN_RAS), (name, length)


def test_an_obj_file_cut_short_within_its_faces_is_noticed_by_the_vertices_left_over(shared, tmp_path):
    data = (shared / "data/meshes/meshmonk_demo.obj").read_bytes()
    for share in (0.3, 0.7, 0.9):
        with pytest.raises(Refusal, match=r"cut short|point cloud"):
            read(tmp_path, "cut.obj", data[: int(share * len(data))])


@given(st.data())
def test_a_damaged_file_is_refused_or_gives_a_sound_mesh(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp()
    for name, content in samples(folder).items():
        at = data.draw(st.integers(0, len(content) - 1))
        damage = data.draw(st.binary(max_size=3) | st.sampled_from([b"-", b"99999999999", b"\n", b" ", b"nan"]))
        try:
            mesh = read(folder, name, content[:at] + damage + content[at + data.draw(st.integers(0, 3)) :])
        except Refusal:
            continue
        assert np.isfinite(mesh.points).all()
        assert np.array_equal(np.unique(mesh.faces), np.arange(len(mesh.points)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_a_header_that_claims_too_much_is_refused_before_memory_is_taken(tmp_path):
    for count in (19_000_000, 4_000_000_000):
        lies = {
            "ply": ply_header("binary_little_endian", POLYGONS).replace("vertex 5", f"vertex {count}").encode()
            + bytes(99),
            "text.ply": SAME_MESH["顔 Ünï.ply"].replace("face 2", f"face {count}").encode(),
            "stl": bytes(80) + struct.pack("<I", count) + bytes(50),
            "vtk": SAME_MESH["顔 strips.vtk"].replace("POINTS 5", f"POINTS {count}").encode(),
            "vtp": samples(tmp_path)["written.vtp"].replace(b'NumberOfPoints="5"', b'NumberOfPoints="%d"' % count),
            "glb": gltf(binary=True, count=count),
        }
        for suffix, data in lies.items():
            (tmp_path / f"lie{count}.{suffix}").write_bytes(data)
    script = """
import pathlib, resource, sys
from craniofacial.errors import Refusal
from craniofacial.formats.meshes import read_mesh
taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 100 * 2**20,) * 2)
for path in pathlib.Path(sys.argv[1]).glob("lie*"):
    try:
        read_mesh(path)
    except Refusal as refusal:
        print(refusal)
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, timeout=60)
    assert run.stderr == ""
    assert [("limit" in line or "cut short" in line) for line in run.stdout.splitlines()] == [True] * 12
