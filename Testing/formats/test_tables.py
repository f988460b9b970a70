import csv
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from craniofacial.errors import Refusal
from craniofacial.formats import tables
from craniofacial.formats.cells import clean
from craniofacial.formats.labels import match_ids, match_labels, read_labels
from craniofacial.formats.tables import Table, read_table, write_table

IDS = ["007", "008", "009", "010"]
CLEAN = "id,sex,age\n007,M,1.5\n008,F,20\n009,M,30.25\n010,F,4\n"
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "  "),
    "Excel's hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "title": "Cohort of 2020; second wave,,\n,,\n" + CLEAN,
    "title as wide as the table": "Cohort,of,2020\n" + CLEAN,
    "empty rows and a footer": "\n" + CLEAN.replace("\n", "\n\n,,\n") + "# four heads\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("F ", "F\xa0"),
    "quotes": "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in CLEAN.splitlines()),
    "M beside m": CLEAN.replace("009,M", "009,m"),
    "M beside male": CLEAN.replace("009,M", "009,male"),
    "a full stop and wide letters": CLEAN.replace("009,M", "009,M.").replace("010,F,4", "010,Ｆ,４"),
    "zeros lost": CLEAN.replace("\n00", "\n").replace("\n0", "\n"),
    "extensions and folders": CLEAN.replace("007", "007.PLY").replace("008", r"C:\scans\008.obj"),
    "kept as text for Excel": CLEAN.replace("007", '"=""007"""'),
    "another order": "Age,Sex,Subject ID\n4,F,010\n30.25,M,009\n1.5,M,007\n20,F,008\n",
    "row numbers from R": '"","id","sex","age"\n"7",10,"F",4\n"8",7,"M",1.5\n"9",8,"F",20\n"10",9,"M",30.25\n',
    "trailing separators": CLEAN.replace("\n", ",,\n").replace("age,,", "age"),
    "joined tables": CLEAN.replace("009", "id,sex,age\n009"),
}


def labels_of(folder, text, ids=IDS):
    (folder / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_labels(folder / "labels.csv", ids)


def assert_as_clean(labels):
    assert labels.classes(labels.choose(None)) == ["M", "F", "M", "F"]
    assert labels.numbers("age").tolist() == [1.5, 20, 30.25, 4]
    assert labels.numbers("sex") is None
    assert labels.unlabelled == labels.unused == labels.duplicates == ()


@pytest.mark.parametrize("variant", AS_SAVED)
def test_labels_as_people_save_them_read_as_clean_ones(tmp_path, variant):
    assert_as_clean(labels_of(tmp_path, AS_SAVED[variant]))


def test_a_workbook_with_a_title_a_cover_sheet_and_numbers_for_ids(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in ([None, "Cohort"], [], [None, "id", "sex", "age"], [None, 7, "M", 1.5], [None, 8.0, "F ", 20]):
        sheet.append(row)
    sheet.append([None, "009", "M", "30,25"])
    sheet.append([None, 10, "F", 4])
    sheet["B4"].number_format = "000"
    workbook.save(tmp_path / "labels.XLSX")
    assert_as_clean(read_labels(tmp_path / "labels.XLSX", IDS))
    assert read_table(tmp_path / "labels.XLSX").column("id") == ["007", "8", "009", "10"]


def test_without_a_header_the_first_row_is_a_head(tmp_path):
    labels = labels_of(tmp_path, "007,M\n008,F\n")
    assert labels.classes(labels.choose(None)) == ["M", "F", None, None]


def test_unmatched_and_duplicate_ids_are_listed(tmp_path):
    labels = labels_of(tmp_path, "id,sex,site\n007,M,a\n008,F,a\n007,m,b\n010,NA,a\n099,F,a\n")
    assert (labels.unlabelled, labels.unused, labels.duplicates) == (("009",), ("099",), ("007",))
    assert labels.classes("sex") == ["M", "F", None, None]
    with pytest.raises(Refusal, match="differ in site for 007"):
        labels.classes("site")


def test_a_loose_spelling_matches_only_where_it_leaves_no_doubt():
    assert match_ids(["07", "007", "8"], ["7", "008"]) == {"8": "008"}
    assert match_ids(["a", "A"], ["A", "a.ply"]) == {"A": "A", "a": "a.ply"}
    assert match_ids(["1.5", "1.05"], ["1.05", "1"]) == {"1.05": "1.05"}
    assert match_ids(["x_scan", "y_scan"], ["y/scan.ply", "scan"]) == {"y_scan": "y/scan.ply"}


def test_numbers_that_look_like_ids_by_chance_are_not_taken_for_them():
    with pytest.raises(Refusal, match=r"none of its ids \(a, b\) is that of a head \(1, 2\)"):
        match_labels(Table(["code", "age"], [["a", "2"], ["b", "1"]]), ["1", "2"])
    with pytest.raises(Refusal, match="both subject and scan could be the ids"):
        match_labels(Table(["subject", "scan", "sex"], [["1", "2", "F"], ["2", "1", "M"]]), ["1", "2"])


def test_the_column_is_asked_for_where_there_are_two_choices(tmp_path):
    labels = labels_of(tmp_path, "id,sex,site\n007,M,a\n008,F,a\n009,M,b\n010,F,b\n")
    with pytest.raises(Refusal, match=r"--column .*: sex, site"):
        labels.choose(None)
    assert (labels.choose(None, besides=["Site"]), labels.choose("SEX")) == ("sex", "sex")
    with pytest.raises(Refusal, match="no column 'gender'; they have sex, site"):
        labels.choose("gender")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (",,\n\n", "it is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("F", "é").encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04 a workbook", "xlsx workbook"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 4 cells, but line 1 has 3"),
        (CLEAN.replace("007,M", '007,"M'), "quotation mark"),
        ("id,sex,sex\n007,M,F\n", "two of its columns are named sex"),
        ("id\n007\n", "no named column besides the ids"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(Refusal, match=f"^Cannot read labels.csv: .*{cause}"):
        labels_of(tmp_path, text)


def test_doubtful_numbers_are_refused(tmp_path):
    with pytest.raises(Refusal, match="1,234 may have decimals or thousands"):
        labels_of(tmp_path, 'id,grams\n007,"1,234"\n008,950\n').numbers("grams")
    european = labels_of(tmp_path, "id;age;points;spaces;metres\n007;1,5;1.234;1 234;1,234\n")
    assert (european.numbers("spaces")[0], european.numbers("metres")[0]) == (1234, 1.234)
    with pytest.raises(Refusal, match=r"1\.234 may have decimals or thousands"):
        european.numbers("points")
    assert labels_of(tmp_path, "id,metres\n007,1.234\n").numbers("metres")[0] == 1.234
    ages = Table(["id", "age"], [[str(age), str(age)] for age in range(9)] + [["9", "9 y"]])
    with pytest.raises(Refusal, match="holds numbers, but also '9 y'"):
        match_labels(ages, ages.column("id")).numbers("age")


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 3)
    with pytest.raises(Refusal, match="more than 3 rows"):
        labels_of(tmp_path, CLEAN)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = 2**31 - 1
    with pytest.raises(Refusal, match="unpacks to more than"):
        read_table(tmp_path / "bomb.xlsx")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    rows = [["=1+1", "@SUM(A1)", -2.5], ["-2+3", "007", np.nan]]
    for name in ("a.csv", "a.xlsx"):
        write_table(tmp_path / name, ["+id", "label", "value"], rows)
    with (tmp_path / "a.csv").open() as file:
        assert list(csv.reader(file)) == [
            ["'+id", "label", "value"],
            ["'=1+1", "'@SUM(A1)", "-2.5"],
            ["'-2+3", "007", ""],
        ]
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [("=1+1", "s"), ("@SUM(A1)", "s"), (-2.5, "n")]


CELLS = st.text("ab1 ,;|\t\n'\"=+-@#é顔", min_size=1, max_size=6).filter(lambda cell: cell == cell.strip())


@given(rows=st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=8), suffix=st.sampled_from([".csv", ".tsv"]))
def test_what_is_written_is_read_back(tmp_path_factory, rows, suffix):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_table(path, ["id", "x", "y"], rows)
    assert read_table(path) == Table(["id", "x", "y"], rows)


@given(
    st.integers(0, len(CLEAN)), st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b";"]), st.integers(0, 9)
)
def test_a_damaged_table_is_refused_or_gives_a_class_for_each_head(tmp_path_factory, at, damage, lost):
    try:
        labels = labels_of(tmp_path_factory.getbasetemp(), CLEAN.encode()[:at] + damage + CLEAN.encode()[at + lost :])
        classes = labels.classes(labels.choose(None))
    except Refusal:
        return
    assert len(classes) == len(IDS)
    assert all(name is None or name == clean(name) for name in classes)
