"""Train the shipped Gabor detector on the model-labelled public heads: `python -m training.detector`."""

from dataclasses import asdict

import numpy as np

from benchmarks.heads import annotated_examples, manifest
from craniofacial.deface.gabor import SHIPPED_FILE
from craniofacial.deface.gabor_training import train

PERMISSIVE = ("MIT", "BSD", "Apache")


def main() -> None:
    examples = annotated_examples()
    usable = [each for name, each in examples.items() if manifest()[name]["licence"].startswith(PERMISSIVE)]
    np.savez(SHIPPED_FILE, **asdict(train(usable)))
    print(f"{len(usable)} scans of {len({each.person for each in usable})} people")


if __name__ == "__main__":
    main()
