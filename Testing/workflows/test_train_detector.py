import json

import numpy as np
import pytest

from craniofacial.cli.main import main
from craniofacial.deface.features import FEATURE_POINTS
from craniofacial.deface.gabor import detect_points, shipped_detector
from craniofacial.errors import Refusal
from craniofacial.formats.detector import read_detector, write_detector
from craniofacial.formats.markups import Markups, write_markups
from craniofacial.formats.volumes import write_volume
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.skin import skin_surface


def test_a_user_trains_saves_and_applies_a_detector(tmp_path, capsys):
    *scans, new = (simulate_volume(np.random.default_rng(seed), spacing=2.5) for seed in range(5))
    for name, scan in zip(("sub-a_T1w", "sub-a_T2w", "sub-b_T1w", "other"), scans, strict=True):
        write_volume(tmp_path / f"{name}.nii.gz", scan.volume)
        points = np.array([scan.landmarks[label] for label in FEATURE_POINTS])
        write_markups(tmp_path / f"{name}.mrk.json", Markups(points, [label.upper() for label in FEATURE_POINTS]))
    out = tmp_path / "detector.json"
    command = ["train-detector", str(tmp_path), "-o", str(out)]
    assert main(command) == 0
    assert "4 scans of 3 people" in capsys.readouterr().out
    assert "sub-" not in out.read_text()
    found = detect_points(skin_surface(new.volume), read_detector(out))
    assert np.mean([np.linalg.norm(found[name] - new.landmarks[name]) for name in FEATURE_POINTS]) < 4

    assert main(command) == 1
    assert "already exists" in capsys.readouterr().err
    (tmp_path / "other.mrk.json").unlink()
    assert main([*command, "--overwrite"]) == 1
    assert "name of other" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "craniofacial-model"}, "not a Craniofacial detector"),
        ({"hidden": [[1, 2]]}, "'hidden'"),
        ({"shape": [[float("nan"), 0]] * 10}, "'shape'"),
        ({"covariance": [0] * 400}, "covariance"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, change, cause):
    path = tmp_path / "detector.json"
    write_detector(path, shipped_detector())
    assert np.allclose(read_detector(path).components, shipped_detector().components, atol=1e-6)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(Refusal, match=cause):
        read_detector(path)
