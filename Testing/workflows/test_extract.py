import csv
import shutil

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.errors import Refusal
from craniofacial.face.found import FACE_TO_RAS, LANDMARKS
from craniofacial.face.prior import landmarks_of
from craniofacial.formats.extraction import ScanStatus, read_status, recipe_beside
from craniofacial.formats.markups import Markups, read_markups, write_markups
from craniofacial.formats.meshes import read_mesh, write_mesh
from craniofacial.formats.shapes import read_shapes
from craniofacial.formats.volumes import write_volume
from craniofacial.landmarks.recipe import Recipe
from craniofacial.report import extract as report
from craniofacial.simulate.cohort import simulate_cohort
from craniofacial.simulate.scans import simulate_head, simulate_scan, with_bump
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.closest import Locator
from craniofacial.surface.mesh import Mesh, transform_points
from craniofacial.workflows.extract import extract
from craniofacial.workflows.scans import face_on, find_scans

ODD_NAME = "=a&b"


def run(*words):
    return main([str(word) for word in words])


def statuses(out):
    return {row.id: row for row in read_status(out)}


def gaps(path, points):
    return Locator(read_mesh(path)).closest(points, 32).distances


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three good scans (one swollen on its left, one in metres), one in no unit, and a broken file."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    head = simulate_head(rng)
    swollen = with_bump(head, landmarks_of(head.points)["al_l"] + [20, 0, -8], 6, 9)
    for name, mesh, scale in (("left", swollen, 1), (ODD_NAME, None, 1), ("metres", None, 1e-3), ("odd", None, 0.03)):
        scan = simulate_scan(rng, mesh)
        write_mesh(folder / "scans" / f"{name}.ply", Mesh(scan.mesh.points * scale, scan.mesh.faces))
        points = np.array(list(scan.landmarks.values())) * scale
        write_markups(folder / "marks" / f"{name}.fcsv", Markups(points, [label.upper() for label in LANDMARKS]))
    (folder / "scans" / "broken.obj").write_text("not a mesh")
    assert run("extract", folder / "scans", "-o", folder / "out", "--meshes", "--asymmetry", "-j", 1) == 1
    return folder


def test_every_input_has_a_status_and_only_known_units_join_the_table(study):
    rows = statuses(study / "out")
    assert {name: (row.status, row.units, row.in_table) for name, row in rows.items()} == {
        "left": ("done", "mm", True),
        ODD_NAME: ("done", "mm", True),
        "metres": ("done", "m", True),
        "odd": ("flagged", "", False),
        "broken": ("refused", "", False),
    }
    table = read_shapes(study / "out")
    assert sorted(table.ids) == [ODD_NAME, "left", "metres"]
    assert recipe_beside(study / "out/shapes.csv", table.labels) == Recipe()
    assert np.ptp(table.points[..., 0], axis=1) == pytest.approx([115] * 3, abs=25)
    assert rows["left"].asymmetry == max(row.asymmetry for row in rows.values() if row.in_table)


@pytest.mark.parametrize(("name", "scale"), [("left", 1), ("metres", 1e-3), ("odd", 0.03)])
def test_markups_sit_on_their_scan(study, name, scale):
    for folder, count in (("out", 1225), ("out/named", 27)):
        points = read_markups(study / folder / f"{name}.mrk.json").points
        assert len(points) == count
        assert gaps(study / "scans" / f"{name}.ply", points).max() < 0.5 * scale


def test_the_normalised_mesh_and_the_mean_stand_where_the_table_says(study):
    table = read_shapes(study / "out")
    upright = transform_points(FACE_TO_RAS, table.points)
    assert gaps(study / "out/normalised/metres.ply", upright[table.ids.index("metres")]).max() < 0.01
    assert np.abs(read_mesh(study / "out/cohort/mean.ply").points - upright.mean(axis=0)).max() < 0.5
    assert gaps(study / "scans/left.ply", read_mesh(study / "out/asymmetry/left.vtp").points).max() < 0.01


def test_the_report_escapes_names_and_puts_the_worst_first(study):
    page = (study / "out/report.html").read_text(encoding="utf-8")
    assert "individual faces" in page
    assert ODD_NAME not in page
    assert page.index("broken.obj") < page.index("<b>odd</b>") < page.index("<b>=a&amp;b</b>")
    assert str(study) not in page + (study / "out/status.csv").read_text()


def test_a_large_study_is_spread_over_pages_with_every_scan(monkeypatch):
    monkeypatch.setattr(report, "SCANS_PER_PAGE", 2)
    rows = [ScanStatus(f"s{number}", "", "done", quality=1 - number / 10) for number in range(5)]
    pages = dict(report.extract_report(Recipe(), rows, {row.id: {"thumbnail": b""} for row in rows}, None))
    where = [name for row in rows for name, page in pages.items() if f"<b>{row.id}</b>" in page]
    assert where == ["report/3.html", "report/2.html", "report/2.html", "report.html", "report.html"]


def test_corrections_and_exclusions_outlast_reruns(study, tmp_path):
    out, command = tmp_path / "out", ("extract", study / "scans", "-o", tmp_path / "out", "--meshes", "--asymmetry")
    shutil.copytree(study / "out", out)
    named = read_markups(out / "named/left.mrk.json").by_label()
    chin = read_markups(study / "marks/left.fcsv").by_label()["SL"]
    assert run("correct", out, "left", "--point", "chin=" + ",".join(map(str, chin))) == 0
    assert run("correct", out, "broken", "metres", "--exclude", "--note", "moved") == 0
    assert run("correct", out, "nobody", "--exclude") == 1
    for _ in range(2):
        assert run(*command, "-j", 1) == 0
        rows = statuses(out)
        assert (rows["left"].corrected, rows["metres"].status, rows["metres"].reason) == (True, "excluded", "moved")
        assert sorted(read_shapes(out).ids) == [ODD_NAME, "left"]
    assert read_markups(out / "named/left.mrk.json").by_label()["pg"] == pytest.approx(chin, abs=1e-3)
    up = (named["se"] - named["pg"]) / np.linalg.norm(named["se"] - named["pg"])
    lowest = [read_markups(folder / "left.mrk.json").points[-18] for folder in (study / "out", out)]
    assert (lowest[1] - lowest[0]) @ up == pytest.approx((chin - named["pg"]) @ up, abs=1)


def test_mirroring_changes_the_table_and_not_the_markups(study, tmp_path):
    assert run("extract", study / "scans/left.ply", "-o", tmp_path, "--mirror", "left.ply") == 0
    plain = read_shapes(study / "out")
    expected = plain.points[plain.ids.index("left")][Recipe().mirror] * [-1, 1, 1]
    assert read_shapes(tmp_path).points[0] == pytest.approx(expected, abs=0.02)
    markups = [read_markups(folder / "left.mrk.json").points for folder in (tmp_path, study / "out")]
    assert markups[0] == pytest.approx(markups[1], abs=0.02)
    assert run("extract", study / "scans/left.ply", "-o", tmp_path, "--mirror", "right") == 1


def test_own_landmarks_are_used_and_a_scan_without_them_is_refused(study, tmp_path):
    shutil.copytree(study / "marks", tmp_path / "marks")
    (tmp_path / "marks/metres.fcsv").unlink()
    (tmp_path / "marks/odd.fcsv").rename(tmp_path / "marks/odd_landmarks.fcsv")
    scans = [study / "scans" / f"{name}.ply" for name in ("left", "metres", "odd")]
    run = extract(scans, tmp_path / "out", Recipe("landmarks", size="remove"), landmarks=tmp_path / "marks")
    assert run.recipe.own_landmarks == LANDMARKS
    assert [row.in_table for row in run.rows] == [True, False, True]
    assert "lacks n, prn" in run.rows[1].reason
    given = read_markups(study / "marks/left.fcsv").points
    assert read_markups(tmp_path / "out/left.mrk.json").points == pytest.approx(given, abs=1e-3)
    assert (tmp_path / "out/cohort/procrustes_distances.csv").exists()


def test_landmarks_in_the_wrong_coordinate_system_are_refused_by_name(study, tmp_path):
    marks = read_markups(study / "marks/left.fcsv")
    write_markups(tmp_path / "any.mrk.json", Markups(marks.points * [-1, -1, 1], marks.labels))
    run = extract([study / "scans/left.ply"], tmp_path / "out", Recipe("dense"), landmarks=tmp_path / "any.mrk.json")
    assert "LPS" in run.rows[0].reason
    assert not run.complete


def test_a_corrected_plane_is_used_unless_it_cannot_be_meant():
    head = simulate_head(np.random.default_rng(2))
    _, face = face_on(head, plane=(np.array([3.0, 0, 0]), np.array([1.0, 0, 0])))
    assert face.to_scan(np.zeros(3))[0] == pytest.approx(3)
    for point, normal in (([0, 0, 0], [0.2, 1, 0]), ([40, 0, 0], [1, 0, 0])):
        with pytest.raises(Refusal, match="between the eyes"):
            face_on(head, plane=(np.array(point, float), np.array(normal, float)))


def test_an_output_folder_among_the_scans_is_not_read_as_scans(study, tmp_path):
    shutil.copy(study / "scans/left.ply", tmp_path)
    for _ in range(2):
        assert [row.id for row in extract([tmp_path], tmp_path, meshes=True).rows] == ["left"]


def test_the_meshes_of_another_run_are_scans_only_when_named(study):
    assert sorted(item.id for item in find_scans([study])) == [ODD_NAME, "broken", "left", "metres", "odd"]
    assert len(find_scans([study / "out/normalised"])) == 4


def test_a_volumes_skin_serves_as_a_scan(tmp_path):
    scan = simulate_volume(np.random.default_rng(1), "T1", spacing=2.0)
    write_volume(tmp_path / "head.nii", scan.volume)
    assert run("extract", tmp_path / "head.nii", "-o", tmp_path / "out") == 0
    found = read_markups(tmp_path / "out/named/head.mrk.json").by_label()
    assert max(np.linalg.norm(found[label] - scan.landmarks[label]) for label in ("prn", "ex_l", "ch_r")) < 6


@pytest.mark.parametrize("words", [("--planes", 1), ("--region", "ear"), ("--method", "mask", "--above", 2)])
def test_wrong_usage_writes_nothing(study, tmp_path, words):
    assert run("extract", study / "scans", "-o", tmp_path / "out", *words) == 2
    assert not (tmp_path / "out").exists()


def test_compare_gives_every_row_on_the_same_heads(tmp_path, capsys):
    lines = ["id,group", "broken,case"]
    for name, group, scan in simulate_cohort(np.random.default_rng(0), 12):
        write_mesh(tmp_path / "scans" / f"{name}.ply", scan.mesh)
        lines.append(f"{name},{group}")
    (tmp_path / "scans/broken.ply").write_text("ply")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    command = ("compare", tmp_path / "scans", "--labels", tmp_path / "labels.csv", "-o", tmp_path / "out", "-j", 1)
    assert run(*command, "--column", "sex") == 1
    assert not (tmp_path / "out").exists()

    assert run(*command, "--folds", 2, "--repeats", 2) == 1
    with (tmp_path / "out/comparison.csv").open(encoding="utf-8-sig") as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert list(rows) == ["LMK", "P35", "P45", "P55", "P65", "Hammond", "Claes", "Distances"]
    assert {row["heads"] for row in rows.values()} == {"12"}
    assert [name for name, row in rows.items() if not row["points_accuracy"]] == ["Hammond", "Distances"]
    assert [int(rows[name]["points"]) for name in ("LMK", "P35", "P65")] == [24, 1225, 4225]
    assert f"{float(rows['P35']['pca_accuracy']):.1%}" in capsys.readouterr().out
    assert "head_001" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
