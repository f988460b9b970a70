"""Each check must be able to fail."""

from dataclasses import replace

import numpy as np
import pytest

from craniofacial.deface import job, verify
from craniofacial.deface.guard import Guard
from craniofacial.deface.settings import Settings
from craniofacial.errors import Refusal
from craniofacial.face.in_volume import require_face
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.skin import find_skin


@pytest.fixture(scope="module")
def found():
    volume = simulate_volume(np.random.default_rng(2), spacing=2.0).volume
    return volume, require_face(find_skin(volume))


@pytest.mark.parametrize(("shift", "reason"), [(-8, "brain guard"), (12, "would be left")])
def test_a_misplaced_sheet_is_refused(found, monkeypatch, shift, reason):
    sheet = job.front_sheet(Guard.of(found[1].head), Settings())
    monkeypatch.setattr(job, "front_sheet", lambda *_: replace(sheet, heights=sheet.heights + shift))
    with pytest.raises(Refusal, match=reason):
        job.deface_sighted(*found, Settings())


def test_a_cut_that_peels_the_skin_off_is_refused(found, monkeypatch):
    head = found[1].head
    sheet = job.front_sheet(Guard.of(head), Settings())
    peeled = np.nan_to_num(head.front.sample(*np.meshgrid(sheet.xs, sheet.ys))[0] - 2.5)
    monkeypatch.setattr(job, "front_sheet", lambda *_: replace(sheet, heights=peeled))
    with pytest.raises(Refusal, match="can still be seen"):
        job.deface_sighted(*found, Settings())


def test_an_untouched_face_is_refused(found):
    with pytest.raises(Refusal, match="can still be seen"):
        verify.check_relief(found[0], found[1].head, Settings())


@pytest.mark.parametrize("choice", [{"method": "blur"}, {"keep": {"chin"}}, {"keep": {"eyes", "nose", "mouth"}}])
def test_impossible_settings_are_refused(choice):
    with pytest.raises(Refusal):
        Settings(**choice)
