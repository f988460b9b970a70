"""train, predict, similar and cluster, run as a user runs them."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.formats.extraction import read_status, write_recipe, write_status
from craniofacial.formats.markups import read_markups
from craniofacial.formats.meshes import read_mesh, write_mesh
from craniofacial.formats.model import read_model
from craniofacial.formats.shapes import read_shapes, write_shapes
from craniofacial.landmarks.recipe import Recipe
from craniofacial.simulate.scans import simulate_head, simulate_scan, with_bump

QUICK = ("--folds", 3, "--resamples", 4, "--jobs", 1)
IDS = [f"person{number:02}" for number in range(20)]
CLASSES = ["plain", "<b>$raised$"] * 10


def run(*arguments):
    return main([str(argument) for argument in arguments])


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Twenty scans, half with a swollen forehead, and one broken file; extracted, and trained on."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    for number, name in enumerate(IDS):
        head = with_bump(simulate_head(rng), np.array([22, 18, 0]), 8.0 * (number % 2), 10)
        write_mesh(folder / "scans" / f"{name}.ply", simulate_scan(rng, head).mesh)
    (folder / "scans" / "broken.ply").write_text("not a mesh")
    lines = [
        f"{name},{label},{20 + 7 * number % 13}.5"
        for number, (name, label) in enumerate(zip(IDS, CLASSES, strict=True))
    ]
    (folder / "labels.csv").write_text("\n".join(["id,group,age", *lines[::-1], "broken,plain,30", "absentee,plain,9"]))
    assert run("extract", folder / "scans", "-o", folder / "out", "--planes", 15, "--points", 15, "--jobs", 1) == 1
    labels = ("--labels", folder / "labels.csv")
    assert run("train", folder / "out" / "shapes.csv", *labels, "-o", folder / "model.json", *QUICK) == 0
    return folder


def test_train_writes_its_results_on_the_face(study):
    model, heads = read_model(study / "model.json"), rows(study / "model.heads.csv")
    assert [(row["id"], row["class"]) for row in heads] == list(zip(IDS, CLASSES, strict=True))
    assert np.mean([row["class"] == row["predicted"] for row in heads]) == model.figures["accuracy"].value > 0.75
    marked, mean = read_markups(study / "model.weighted.mrk.json"), read_mesh(study / "model.mean.ply")
    assert set(marked.labels) == {
        row["point"] for row in rows(study / "model.points.csv") if float(row["weight"]) > 0.01
    }
    assert np.linalg.norm(marked.points[:, None] - mean.points, axis=2).min(axis=1).max() < 1e-3
    assert marked.points[0, 0] < -5 and marked.points[0, 2] > 0  # the subject's left forehead, in RAS
    assert len(list(study.glob("model.toward-*.ply"))) == 2
    page = (study / "model.report.html").read_text()
    assert "&lt;b&gt;$raised$" in page and "<b>$raised$" not in page
    assert "Size was kept" in page and "absentee" in page and 'src="http' not in page


def test_json_accounts_for_every_head_and_shareable_names_none(study, tmp_path, capsys):
    shutil.copytree(study / "out", tmp_path / "out")
    statuses = {
        row.id: replace(row, status=row.status.replace("flagged", "done"), estimated=0)
        for row in read_status(study / "out")
    }
    statuses["person00"] = replace(statuses["person00"], status="flagged", estimated=3)
    write_status(tmp_path / "out", list(statuses.values()))
    arguments = ("train", tmp_path / "out", "--labels", study / "labels.csv", "-o", tmp_path / "share" / "m.json")
    assert run(*arguments, *QUICK, "--json", "--shareable", "--adjust", "age", "--pca", "--size", "remove") == 0
    printed = capsys.readouterr().out
    result = json.loads(printed)
    assert result["heads"]["plain"] == {"used": 10, "excluded": 0, "refused": 1, "flagged": 1, "partly estimated": 1}
    assert result["size"] == "remove" and set(result["alone"]) == {"centroid size", "age"}
    for text in (printed.encode(), *(path.read_bytes() for path in (tmp_path / "share").iterdir())):
        assert not any(name.encode() in text for name in (*IDS, "absentee"))

    predicting = ("predict", tmp_path / "share" / "m.json", study / "scans" / "person01.ply", "-o", tmp_path / "p.csv")
    assert run(*predicting) == 1 and "--covariates" in capsys.readouterr().err
    assert run(*predicting, "--covariates", study / "labels.csv") == 0
    assert run(*arguments) == 1 and "already exists" in capsys.readouterr().err


def test_a_spreadsheets_habits_change_nothing(study, tmp_path):
    lines = [
        f" {name.upper()}.ply ;{label.upper() if name == 'person04' else label}"
        for name, label in zip(IDS, CLASSES, strict=True)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["My study;", "", "ID;group", *lines, ";"]), encoding="utf-8-sig")
    assert run("train", study / "out", "--labels", tmp_path / "labels.csv", "-o", tmp_path / "model.json", *QUICK) == 0
    assert (tmp_path / "model.json").read_bytes() == (study / "model.json").read_bytes()


def test_a_column_of_subjects_keeps_people_whole_unasked(study, tmp_path, capsys):
    lines = [f"{name},{label},p{number % 10}" for number, (name, label) in enumerate(zip(IDS, CLASSES, strict=True))]
    (tmp_path / "labels.csv").write_text("\n".join(["id,group,Patient ID", *lines]))
    assert run("train", study / "out", "--labels", tmp_path / "labels.csv", "-o", tmp_path / "m.json", *QUICK) == 0
    folds = [row["fold"] for row in rows(tmp_path / "m.heads.csv")]
    assert folds[:10] == folds[10:] and "Patient ID" in capsys.readouterr().err


def test_a_confounder_is_scored_unasked_and_a_diagnosis_is_no_subject(study, tmp_path, capsys):
    lines = [f"{name},{'ny'[number % 2]},site{number % 2},note {number}" for number, name in enumerate(IDS)]
    (tmp_path / "labels.csv").write_text("\n".join(["id,patient,site,remark", *lines]))
    arguments = ("--labels", tmp_path / "labels.csv", "--column", "Patient", "-o", tmp_path / "m.json", "--json")
    assert run("train", study / "out", *arguments, *QUICK) == 0
    alone = json.loads(capsys.readouterr().out)["alone"]
    assert set(alone) == {"centroid size", "site"} and alone["site"]["accuracy"] == 1


def test_scans_and_their_table_are_predicted_alike_and_a_batch_resumes(study, tmp_path):
    assert run("predict", study / "model.json", study / "out", "-o", tmp_path / "table.csv") == 0
    scans = [study / "scans" / f"{name}.ply" for name in ("person00", "person01", "broken")]
    command = ("predict", study / "model.json", *scans, "-o", tmp_path / "scans.csv", "--jobs", 1)
    assert run(*command) == 1
    *good, broken = first = rows(tmp_path / "scans.csv")
    assert (broken["status"], broken["predicted"], broken["probability_plain"]) == ("refused", "", "")
    for ours, theirs, label in zip(good, rows(tmp_path / "table.csv"), CLASSES, strict=False):
        assert ours["predicted"] == label
        assert float(ours["probability_plain"]) == pytest.approx(float(theirs["probability_plain"]), abs=1e-3)
    (tmp_path / "scans.csv").unlink()
    assert run(*command) == 1 and rows(tmp_path / "scans.csv") == first


def test_shapes_made_another_way_are_refused(study, tmp_path, capsys):
    table = read_shapes(study / "out")
    write_shapes(
        tmp_path / "shapes.csv", replace(table, ids=[f"other{name}" for name in IDS], points=table.points / 10)
    )
    predicting = ("predict", study / "model.json", tmp_path / "shapes.csv", "-o", tmp_path / "p.csv")
    assert run(*predicting) == 1 and "Every one of these shapes is unlike" in capsys.readouterr().err
    write_recipe(tmp_path, Recipe(planes=15, points=15, above=0))
    assert run(*predicting) == 1 and "above is 0" in capsys.readouterr().err
    assert run("train", study / "out", tmp_path, "--labels", study / "labels.csv", "-o", tmp_path / "m.json") == 1
    assert "another recipe" in capsys.readouterr().err
    assert not (tmp_path / "p.csv").exists()


def test_no_output_replaces_an_input(study, capsys):
    before = (study / "out" / "recipe.json").read_bytes()
    labels = ("--labels", study / "labels.csv")
    assert run("train", study / "out" / "shapes.csv", *labels, "-o", study / "out" / "recipe.json", "--overwrite") == 1
    assert run("predict", study / "model.json", study / "out", "-o", study / "out" / "shapes.csv", "--overwrite") == 1
    assert capsys.readouterr().err.count("is an input") == 2
    assert (study / "out" / "recipe.json").read_bytes() == before


def test_similar_finds_a_scan_in_its_own_cohort(study, tmp_path):
    assert (
        run("similar", study / "out", "--query", study / "scans" / "person07.ply", "-o", tmp_path / "a", "--top", 2)
        == 0
    )
    best = rows(tmp_path / "a" / "similar.csv")[0]
    assert best["id"] == "person07" and float(best["distance"]) < 0.01
    assert "shows individual faces" in (tmp_path / "a" / "report.html").read_text()
    assert (
        run("similar", study / "out", "--query", "person07", "--region", "nose", "-o", tmp_path / "b", "--shareable")
        == 0
    )
    page = (tmp_path / "b" / "report.html").read_text()
    assert page.count("<img") == 1 and "person0" not in page and "shows individual faces" not in page
    assert len(rows(tmp_path / "b" / "similar.csv")) == 19


@pytest.mark.parametrize("shareable", [False, True])
def test_cluster_shows_the_means_of_small_groups_only_in_private(study, tmp_path, shareable):
    assert run("cluster", study / "out", "--groups", 5, "-o", tmp_path, *["--shareable"] * shareable) == 0
    counts = np.bincount([int(row["group"]) for row in rows(tmp_path / "groups.csv")])[1:]
    page = (tmp_path / "report.html").read_text()
    assert counts.sum() == 20 and counts.min() < 5
    assert len(list((tmp_path / "means").iterdir())) == ((counts >= 5).sum() if shareable else 5)
    assert ("shows individual faces" in page) == ("person0" in page) == (not shareable)


def test_real_skulls_are_aligned_by_default(shared, tmp_path, capsys):
    skulls = shared / "data" / "tables" / "skulls_80x10.csv"
    assert run("train", skulls, "--labels", skulls, "-o", tmp_path / "m.json") == 1
    assert "pop, sex" in capsys.readouterr().err
    assert run("train", skulls, "--column", "pop", "-o", tmp_path / "m.json", "--json", *QUICK) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["aligned"] and result["accuracy"] > 0.85
    assert run("predict", tmp_path / "m.json", skulls, "-o", tmp_path / "p.csv") == 0
    assert np.mean([row["predicted"] in row["id"] for row in rows(tmp_path / "p.csv")]) > 0.9
