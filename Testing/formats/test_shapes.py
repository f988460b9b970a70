import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.cli.main import main
from craniofacial.errors import Refusal
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.shapes import SHAPE_SUFFIXES, ShapeTable, read_shapes, shapes_in, write_shapes
from craniofacial.formats.tables import Table

POINTS = np.array([[[1.5, 2, 3], [4, -1, 6]], [[7, 8, 9], [np.nan] * 3]])
CLEAN = "id,se_x,se_y,se_z,n_x,n_y,n_z\n01,1.5,2,3,4,-1,6\n02,7,8,9,,,\n"
TPS = "LM3=2\n1.5 2 3\n4 -1 6\nID=01\n\nLM3=2\n7 8 9\nNA NA NA\nID=02\n"
SAME_SHAPES = {
    "clean.csv": CLEAN,
    "european.csv": "\ufeffShapes\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",") + "Two heads;;;;;;\n",
    "units and a total.csv": CLEAN.replace("\n01", "\n" + ",mm" * 6 + "\n01") + "Total,8.5,10,12,4,-1,6\n",
    "with other columns.csv": "sex,id,age,se_x,se_y,se_z,n_x,n_y,n_z\nF,01,3,1.5,2,3,4,-1,6\nM,02,4,7,8,9,NA,NA,NA\n",
    "axis by axis.csv": "specimen,X1,X2,Y1,Y2,Z1,Z2\n01,1.5,4,2,-1,3,6\n02,7,,8,,9,\n",
    "from R.csv": '"","V1","V2","V3","V4","V5","V6"\n"01",1.5,2,3,4,-1,6\n"02",7,8,9,NA,NA,NA\n',
    "from pandas.csv": ",file,0,1,2,3,4,5\n0,01,1.5,2,3,4,-1,6\n1,02,7,8,9,,,\n",
    "from MorphoJ.txt": "Id\tCentroid Size\t" + "\t".join(f"RawCoord{n}" for n in range(1, 7)) + "\n"
    "01\t5\t1.5\t2\t3\t4\t-1\t6\n02\t5\t7\t8\t9\t9999\t9999\t9999\n",
    "for MorphoJ.txt": "01\t1.5\t2\t3\t4\t-1\t6\t\n02\t7\t8\t9\t9999\t9999\t9999\t\n",
    "plain.tps": TPS,
    "EMPTY SCALE.TPS": TPS.replace("NA NA NA", "-1 -1 -1").replace("ID=0", "SCALE=\r\nid = 0").replace("1.5", "1,5"),
    "scaled.tps": "LM3=2\n3 4 6\n8 -2 12\nIMAGE=C:\\scans\\01.jpg\nSCALE=0.5\n"
    "LM3=1\n7 8 9\nCURVES=1\nPOINTS=1\n-1.0 -1.0 -1.0\nID=02\nSCALE=1\n",
}


def read(folder, name, text):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_shapes(folder / name)


@pytest.mark.parametrize("name", SAME_SHAPES)
def test_every_way_of_storing_shapes_gives_those_shapes(tmp_path, name):
    table = read(tmp_path, name, SAME_SHAPES[name])
    np.testing.assert_array_equal(table.points, POINTS)
    assert table.ids == ("01", "02")


@pytest.mark.parametrize("ending", ["", "Total,,1,1,1,1,1,1\n", "\n,,,,,,,\nA note\n"])
def test_a_plain_table_and_one_that_ends_unusually_give_the_same(tmp_path, ending):
    text = 'Title\n\nid,sex,a_x,a_y,a_z,b_x,b_y,b_z\n"x, 1",F ,1,2,3,4,5,6\n\n\'=2,M,7,8,9,9999,9999,9999\n'
    table = read(tmp_path, "a.csv", text + ending)
    assert (table.ids, table.columns) == (("x, 1", "=2"), {"sex": ("F", "M")})
    np.testing.assert_array_equal(table.points, [[[1, 2, 3], [4, 5, 6]], POINTS[1]])


def test_labels_and_other_columns_are_kept(tmp_path):
    header, *rows = (line.split(",") for line in SAME_SHAPES["with other columns.csv"].splitlines())
    table = shapes_in(Table(header, rows))
    assert (table.labels, table.columns) == (("se", "n"), {"sex": ("F", "M"), "age": ("3", "4")})


def test_a_real_table(shared):
    table = read_shapes(shared / "data/tables/skulls_80x10.csv")
    assert (table.points.shape, list(table.columns)) == ((80, 10, 3), ["pop", "sex"])
    assert table.points[0, 1].tolist() == [124.837, 44.896, 80.075]


def test_a_folder_is_joined_by_label_whatever_each_files_format_and_order(tmp_path):
    in_ras = POINTS * [-1, -1, 1]
    write_markups(tmp_path / "01.mrk.json", Markups(in_ras[0], ["se", "n"]))
    write_markups(tmp_path / "02.fcsv", Markups(in_ras[1, :1], ["SE"]))
    write_markups(tmp_path / "more/03.csv", Markups(in_ras[0, ::-1], ["n", "se"]))
    (tmp_path / "labels.csv").write_text("id,sex\n")
    table = read_shapes(tmp_path)
    assert (table.ids, table.labels) == (("01", "02", "03"), ("se", "n"))
    np.testing.assert_array_equal(table.points, POINTS[[0, 1, 0]])


def test_a_folder_with_slicers_automatic_labels_is_joined_by_order(tmp_path):
    for name, labels in (("a", ["a-1", "a-2"]), ("b", ["F-1", "F-7"])):
        write_markups(tmp_path / f"{name}.mrk.json", Markups(POINTS[0] * [-1, -1, 1], labels))
    np.testing.assert_array_equal(read_shapes(tmp_path).points, POINTS[[0, 0]])
    for labels, cause in ((["a-2", "a-1"], "another order"), (["c-1"], "c has 1 points, where most have 2")):
        write_markups(tmp_path / "c.mrk.json", Markups(POINTS[0, : len(labels)], labels))
        with pytest.raises(Refusal, match=cause):
            read_shapes(tmp_path)


def test_a_head_in_two_formats_is_not_counted_twice(tmp_path):
    for name in ("a.mrk.json", "a.fcsv"):
        write_markups(tmp_path / name, Markups(POINTS[0], ["se", "n"]))
    with pytest.raises(Refusal, match=r"two formats \(a\)"):
        read_shapes(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", CLEAN[:-4], "line 3 is cut short"),
        ("a.csv", CLEAN.replace("02", "01"), "more than once: 01"),
        ("a.csv", CLEAN.replace("02", ""), "line 3 has no id"),
        ("a.csv", CLEAN.replace("8", "inf"), "line 3 has 'inf' where a number"),
        ("a.csv", CLEAN.replace("n_z", "nose"), "only two: n"),
        ("a.csv", "id,x1,y1,x2,y2,x3,y3\na,1,2,3,4,5,6\n", "only two: 1, 2, 3"),
        ("a.csv", "id,label,x,y,z\na,n,1,2,3\n", "a row for each point"),
        ("a.txt", "a,1,2,3,4,5,7,,,\nb,1,2,3,4,5,6,7,8,9\n", "line 2 has numbers after the last"),
        ("a.csv", "id,sex\na,F\n", "0 columns of numbers"),
        ("a.csv", CLEAN.splitlines()[0], "no rows"),
        ("a.tps", TPS[:-15], "line 6 promises 2 points and has 1"),
        ("a.tps", "LM=1\n1 2\n", "line 2 has 2 values"),
        ("a.tps", "LM3=4000000000\n1 2 3\n", "promises 4,000,000,000 points"),
        ("a.tps", TPS + "SCALE=0.1\n", r"others none \(01\)"),
        ("a.tps", CLEAN, "no LM3= line"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(Refusal, match=f"^Cannot read {name}: .*{cause}"):
        read(tmp_path, name, text)


IDS = st.text("ab01 ,;'\"=+#%é", min_size=1, max_size=5).filter(lambda name: name == " ".join(name.split()))


@given(st.lists(IDS, min_size=1, max_size=5, unique=True), st.integers(0, 2**32), st.sampled_from(SHAPE_SUFFIXES))
def test_what_is_written_is_read_back(tmp_path_factory, ids, seed, suffix):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / f"round{suffix}"
    size, labels = 10.0 ** rng.integers(-3, 4), ("se", "ex_r", "x", "F-1")
    points = rng.normal(scale=size, size=(len(ids), 4, 3))
    points[:, 1:][rng.random((len(ids), 3)) < 0.2] = np.nan
    write_shapes(path, ShapeTable(ids, points, labels))
    back = read_shapes(path)
    np.testing.assert_allclose(back.points, points, atol=1e-5 * size)
    assert list(back.ids) == ids
    assert suffix == ".tps" or back.labels == labels


@given(st.data())
def test_a_damaged_file_is_refused_or_gives_a_sound_table(tmp_path_factory, data):
    for name, text in SAME_SHAPES.items():
        content, at = text.encode(), data.draw(st.integers(0, len(text)))
        damage = data.draw(st.binary(max_size=3) | st.sampled_from([b'"', b",", b"\n", b"1e999", b"\t"]))
        lost = data.draw(st.sampled_from([0, 1, 999]))
        try:
            table = read(tmp_path_factory.getbasetemp(), name, content[:at] + damage + content[at + lost :])
        except Refusal:
            continue
        assert table.points.shape == (len(set(table.ids)), len(table.labels), 3)
        assert not np.isinf(table.points).any()


def test_convert_keeps_the_numbers_through_every_format(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(CLEAN)
    for step in ("a.csv -o b --each fcsv", "b -o c.tps", "c.tps -o d --each mrk.json", "d -o e.txt", "e.txt -o f.xlsx"):
        assert main(["convert", *step.split()]) == 0
    table = read_shapes("f.xlsx")
    assert table.ids == ("01", "02")
    np.testing.assert_array_equal(table.points, POINTS)
    assert main(["convert", "b", "-o", "b", "--each", "fcsv", "--overwrite"]) == 1
    assert "is an input" in capsys.readouterr().err
