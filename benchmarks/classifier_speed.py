"""The commands on 500 simulated heads, beside the time that extracting those heads takes."""

from benchmarks.common import CRANIOFACIAL, make_cohort, print_table, scratch, time_command


def main() -> None:
    with scratch() as folder:
        cohort, out, model = make_cohort(folder / "cohort", 500, seed=1), folder / "out", folder / "model.json"
        train = ["train", out, "--labels", cohort / "labels.csv"]
        commands = {
            "extract": ["extract", cohort / "meshes", "-o", out],
            "train": [*train, "-o", model],
            "train --pca": [*train, "--pca", "-o", folder / "pca.json"],
            "train --points": [*train, "--points", "-o", folder / "points.json"],
            "predict, on the table": ["predict", model, out, "-o", folder / "all.csv"],
            "predict, on one mesh": ["predict", model, cohort / "meshes" / "head_0000.ply", "-o", folder / "one.csv"],
            "similar": ["similar", out, "--query", "head_0000", "-o", folder / "similar"],
            "cluster": ["cluster", out, "-o", folder / "cluster"],
        }
        timings = ((name, time_command([*CRANIOFACIAL, *command])) for name, command in commands.items())
        print_table(["Command", "CPU s", "Wall s", "Peak MB"], ([n, t.cpu, t.wall, t.megabytes] for n, t in timings))


if __name__ == "__main__":
    main()
