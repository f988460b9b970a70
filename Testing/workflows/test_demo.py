import re

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.face.prior import landmarks_of, load_prior
from craniofacial.workflows.demo import demo


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder, demo(folder)


def test_all_three_jobs_give_the_planted_answers(ran):
    _, result = ran
    model = result.training.model
    assert result.training.validation.accuracy.value > 0.85
    assert sum(group == predicted for _, group, predicted, _ in result.predictions) >= 5
    planted = np.array([landmarks_of(load_prior().mean)[name] for name in ("g", "pg")])
    top = model.mean[model.strength.argmax()]
    assert np.linalg.norm((planted - top)[:, :2], axis=1).min() < 25
    assert result.brain_voxels_changed == 0 and result.audits == ("face", "none")


def test_the_pages_links_and_commands_work(ran, monkeypatch):
    folder, _ = ran
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert page.count("<img") == 10
    assert [(folder / link).is_file() for link in re.findall(r'href="(.*?)"', page)] == [True, True]
    monkeypatch.chdir(folder)
    commands = [line.split() for line in re.findall(r"craniofacial ([a-z]+ [^<\n]+)", page)]
    assert len(commands) == 5
    for command in commands:
        assert main(["new" if word == "scans" else word for word in command]) == 0, command


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "labels.csv").write_text("mine")
    assert main(["demo", "-o", str(tmp_path)]) == 1
    assert "already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
