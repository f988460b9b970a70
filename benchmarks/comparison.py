"""The whole of `compare`, from the raw meshes of a simulated cohort that nothing was tuned on."""

from benchmarks.common import CRANIOFACIAL, make_cohort, print_table, scratch, time_command
from craniofacial.formats.tables import read_table

HEADS, SEED = 500, 11
SHOWN = ("method", "points", "points_accuracy", "points_sd", "pca_accuracy", "pca_sd")
SHOWN_TIMES = ("feature_seconds", "points_seconds", "pca_seconds")


def main() -> None:
    with scratch() as folder:
        make_cohort(folder, HEADS, SEED)
        labels, out = folder / "labels.csv", folder / "out"
        run = time_command([*CRANIOFACIAL, "compare", folder / "meshes", "--labels", labels, "-o", out])
        table = read_table(out / "comparison.csv")
    print_table(SHOWN + SHOWN_TIMES, zip(*map(table.column, SHOWN + SHOWN_TIMES), strict=True))
    row = [table.column("heads")[0], run.cpu, run.wall, run.megabytes]
    print_table(["Heads", "CPU s", "Wall s", "Largest process, MB"], [row])


if __name__ == "__main__":
    main()
