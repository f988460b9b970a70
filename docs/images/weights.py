"""Draw weights.png from simulated heads, half with a 3 mm bump on the left cheek: `python docs/images/weights.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

from craniofacial.analysis.cohort import Cohort
from craniofacial.analysis.settings import THRESHOLD
from craniofacial.analysis.training import train
from craniofacial.landmarks.extract import extract_shape
from craniofacial.landmarks.recipe import Recipe
from craniofacial.report.pictures import diverging_colours, sequential_colours
from craniofacial.report.shapes import outward, shape_pictures
from craniofacial.report.training import PUSH, weight_pictures
from craniofacial.simulate.scans import simulate_head, simulate_scan, with_bump

HEADS, SIZE = 160, 340
CHEEK = np.array([35.0, -45.0, -12.0])


def main() -> None:
    rng, recipe = np.random.default_rng(0), Recipe()
    heads = (with_bump(simulate_head(rng), CHEEK, 3.0 * (number % 2), 8) for number in range(HEADS))
    points = np.array([extract_shape(simulate_scan(rng, head).mesh, recipe)[1].points for head in heads])
    result = train(Cohort(list(map(str, range(HEADS))), points, ["plain", "raised"] * (HEADS // 2), recipe=recipe))
    model = result.model
    reach = outward(model.mean, model.triangles, model.pushed("raised") - model.mean)
    pictures = [
        weight_pictures(model, 0, THRESHOLD)[0],
        *shape_pictures(model.mean, model.triangles, sequential_colours(model.frequency, 1), size=SIZE),
        *shape_pictures(
            model.pushed("raised", PUSH), model.triangles, diverging_colours(reach, reach.max()), size=SIZE
        ),
    ]
    sheet = Image.new("RGB", (len(pictures) * SIZE, SIZE), "white")
    for place, picture in enumerate(pictures):
        sheet.paste(picture, (place * SIZE + (SIZE - picture.width) // 2, 0))
    sheet.save(Path(__file__).with_suffix(".png"), optimize=True)
    away = np.linalg.norm(model.mean[model.strength.argmax(), :2] - CHEEK[:2])
    print(f"Accuracy {result.validation.accuracy.value:.0%}; the heaviest point is {away:.1f} mm from the bump.")


if __name__ == "__main__":
    main()
