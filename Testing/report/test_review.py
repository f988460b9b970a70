import io

import numpy as np
from PIL import Image

from craniofacial.deface.job import deface
from craniofacial.report.review import ReviewCase, review_case, review_page
from craniofacial.simulate.volumes import simulate_volume
from craniofacial.surface.volume import Volume


def test_doubtful_cases_come_first_and_names_stay_text():
    page = review_page(
        [
            ReviewCase("scan-best", "done", quality=0.95),
            ReviewCase("scan-fair", "done", quality=0.8),
            ReviewCase("scan-flagged", "done", flags=["Look here."], quality=0.99),
            ReviewCase("scan-<script>", "refused", "No face."),
        ]
    )
    places = [page.index(f"scan-{name}") for name in ("&lt;script&gt;", "flagged", "fair", "best")]
    assert places == sorted(places)
    assert "<script>" not in page and "Look here." in page and "individual faces" in page


def test_the_pictures_show_the_face_change_and_the_scalp_stay():
    volume = simulate_volume(np.random.default_rng(0), spacing=2.0).volume
    jpegs = review_case(volume, deface(volume))
    pictures = {name: np.array(Image.open(io.BytesIO(data)), float) for name, data in jpegs.items()}
    change = np.abs(pictures["After"] - pictures["Before"]).mean(axis=2)
    middle = change.shape[1] // 2
    assert change[110:190, middle - 35 : middle + 35].mean() > 12 > 2 > change[:70].mean()
    tinted = pictures["Midline"][..., 0] - pictures["Midline"][..., 2] > 30
    assert tinted[150, 120] and not tinted[:70].any()
    assert len(review_case(volume, None)) == 3


def test_a_blank_volume_has_no_pictures():
    assert review_case(Volume(np.zeros((40, 40, 40), np.int16), np.diag([4.0, 4, 4, 1])), None) == {}
