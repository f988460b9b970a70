"""Wavefront OBJ. Only positions and faces are read, so textures and normals never split a vertex."""

import re

import numpy as np

from craniofacial.arrays import Floats, Ints
from craniofacial.errors import Refusal
from craniofacial.formats.polygons import NO_FACES, StoredMesh, check_counts, numbers
from craniofacial.surface.triangles import fan_triangles

_NEWLINE, _SPACE, _SLASH = b"\n /"


def _lines(data: bytes) -> tuple[bytes, Ints]:
    """The text with one statement a line, not indented and without tabs, and where each line and the end are."""
    if b"\r" in data and b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if b"\t" in data:
        data = data.replace(b"\t", b" ")
    if b"\\" in data:
        data = re.sub(rb"(?<=[\d ])\\\r?\n(?= *[-\d])", b" ", data)
    text = b"".join([b"\n", data, b"\n\n"])
    characters = np.frombuffer(text, np.uint8)
    starts = np.flatnonzero(characters[:-1] == _NEWLINE) + 1
    if (characters[starts] == _SPACE).any():
        return _lines(re.sub(rb"\n +", b"\n", text)[1:-2])
    return text, starts


def _statements(text: bytes, starts: Ints, lines: Ints) -> bytes:
    """The chosen lines, without comments; neighbours are taken in one slice."""
    breaks = np.flatnonzero(np.diff(lines) != 1)
    firsts, lasts = lines[np.r_[0, breaks + 1]], lines[np.r_[breaks, -1]]
    chosen = b"".join([text[a:b] for a, b in zip(starts[firsts].tolist(), starts[lasts + 1].tolist(), strict=True)])
    return re.sub(rb"(?<!1\.)#.*", b"", chosen) if b"#" in chosen else chosen


def _words(text: bytes) -> tuple[Ints, Ints]:
    """Where each word starts, and how many words each line has."""
    characters = np.frombuffer(text, np.uint8)
    gap = characters <= _SPACE
    starts = np.flatnonzero(gap[:-1] > gap[1:]) + 1
    return starts, np.diff(np.searchsorted(starts, np.flatnonzero(characters == _NEWLINE)), prepend=0)


def _positions(text: bytes) -> Floats:
    text = text.replace(b"v", b" ")
    values, (_, sizes) = numbers(text), _words(text)
    if sizes.min() < 3 or sizes.sum() != len(values):
        raise Refusal("it is cut short or damaged: a vertex has fewer than three numbers")
    return values[(np.cumsum(sizes) - sizes)[:, None] + np.arange(3)]


def _corners(text: bytes) -> tuple[Ints, Ints]:
    """The first number of each word, such as 12 of 12/5/7, and each line's number of words."""
    text = text.replace(b"f", b" ")
    at, sizes = _words(text)
    characters = np.frombuffer(text, np.uint8)
    negative = characters.take(at) == ord("-")
    at += negative
    corners = np.zeros(len(at), np.int32)
    for _ in range(9):  # one digit of every number at a time
        digit = characters.take(at) - np.uint8(ord("0"))
        more = digit < 10
        if not more.any():
            break
        corners = corners * 10 + digit if more.all() else np.where(more, corners * 10 + digit, corners)
        at += more
    after = characters.take(at)
    if not (corners.all() and ((after <= _SPACE) | (after == _SLASH)).all()):
        raise Refusal("a face has something other than a vertex's number for a corner")
    return np.negative(corners, out=corners, where=negative), sizes


def read_obj(data: bytes) -> StoredMesh:
    """The mesh in an OBJ file's bytes."""
    text, starts = _lines(data)
    characters = np.frombuffer(text, np.uint8)
    keyword = np.where(characters[starts[:-1] + 1] == _SPACE, characters[starts[:-1]], 0)
    vertex_lines, face_lines = np.flatnonzero(keyword == ord("v")), np.flatnonzero(keyword == ord("f"))
    if not len(vertex_lines):
        raise Refusal("it has no vertex lines, as an OBJ file would")
    check_counts(len(vertex_lines), len(face_lines))
    points, faces = _positions(_statements(text, starts, vertex_lines)), NO_FACES
    if len(face_lines):
        corners, sizes = _corners(_statements(text, starts, face_lines))
        if sizes[-1] < 3:
            raise Refusal("it is cut short: its last face has fewer than three corners")
        if corners.min() < 0:  # counted back from the latest vertex
            before = np.repeat(np.searchsorted(vertex_lines, face_lines), sizes)
            corners = np.where(corners < 0, corners + before + 1, corners)
        faces = fan_triangles(corners - 1, sizes)
        ends_in_a_face = not data[-1:].isspace() and starts[face_lines[-1] + 1] == len(text) - 1
        if ends_in_a_face and not np.isin(np.arange(len(points)), faces).all():
            raise Refusal("it seems cut short: its last line has no end, and some vertices have no face")
    comment = re.match(rb"(?:\n#.*)*", text)  # VTK, and so Slicer, reads only the opening comment
    return StoredMesh(points, faces, comment[0] if comment else b"")


def obj_bytes(points: Floats, faces: Ints, comment: str) -> bytes:
    """An OBJ file."""
    vertices = "v %.9g %.9g %.9g\n" * len(points) % tuple(points.ravel().tolist())
    triangles = "f %d %d %d\n" * len(faces) % tuple((faces + 1).ravel().tolist())
    return f"# {comment}\n{vertices}{triangles}".encode()
