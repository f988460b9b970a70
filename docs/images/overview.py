"""Draw overview.png from the demo's simulated heads: `python docs/images/overview.py`."""

import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from craniofacial.analysis.settings import THRESHOLD
from craniofacial.report.demo import landmarks_picture
from craniofacial.report.review import before_and_after
from craniofacial.report.training import weight_pictures
from craniofacial.workflows.demo import demo

HEIGHT, GAP, CAPTION = 380, 28, 44


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = demo(Path(folder))
    defaced = before_and_after(result.volume, result.defacing, HEIGHT)
    panels = {
        "Pseudo-landmarks": [landmarks_picture(*result.scans[0], 22, HEIGHT)],
        "Where two groups differ": weight_pictures(result.training.model, 0, THRESHOLD)[:1],
        "Minimal defacing": [defaced[name] for name in ("Before", "After", "Midline")],
    }
    width = sum(GAP + sum(picture.width for picture in pictures) for pictures in panels.values()) + GAP
    sheet, left = Image.new("RGB", (width, HEIGHT + CAPTION + GAP), "white"), GAP
    for caption, pictures in panels.items():
        middle = left + sum(picture.width for picture in pictures) / 2
        ImageDraw.Draw(sheet).text((middle, HEIGHT + GAP), caption, "#1c2630", ImageFont.load_default(24), "ma")
        for picture in pictures:
            sheet.paste(picture, (left, (HEIGHT + GAP - picture.height) // 2))
            left += picture.width
        left += GAP
    sheet.save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
