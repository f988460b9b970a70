"""`craniofacial train`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from craniofacial.analysis.settings import THRESHOLD, Settings
from craniofacial.cli.cohort_options import Replace, Scale, Seed, Shapes, Shareable, Size, listed
from craniofacial.cli.options import Jobs, Scheduler
from craniofacial.cli.progress import say, show_progress

if TYPE_CHECKING:
    from craniofacial.workflows.train import Trained


def train(
    shapes: Shapes,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL.json", help="The model; its report goes beside it.")
    ],
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Ids and classes. Default: the shapes' own columns.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column to predict, if there is a choice.")
    ] = None,
    pca: Annotated[
        bool | None,
        typer.Option(
            "--pca/--points", help="Fit all principal components, or the points. Default: whichever validates better."
        ),
    ] = None,
    size: Size = "keep",
    subject: Annotated[str | None, typer.Option(metavar="COLUMN", help="Keep each person's scans in one fold.")] = None,
    adjust: Annotated[str, typer.Option(metavar="A,B", help="Columns whose linear effect on shape is removed.")] = "",
    permutations: Annotated[int, typer.Option(min=0, metavar="N", help="Shufflings of the labels, for a p-value.")] = 0,
    align: Annotated[
        Literal["auto", "procrustes", "none"], typer.Option(help="auto superimposes all but extract's plane grid.")
    ] = "auto",
    l1_ratio: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="R", help="The L1 share of the penalty on points; 0 is the group lasso."),
    ] = Settings.l1_ratio,
    penalty: Annotated[
        float | None, typer.Option(metavar="X", help="Fix the sum of both penalties. Needs --pca or --points.")
    ] = None,
    scale: Scale = True,
    balance: Annotated[bool, typer.Option(help="Weigh all classes the same, whatever their numbers.")] = True,
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="Of the cross-validation.")] = Settings.folds,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Of the cross-validation.")] = Settings.repeats,
    resamples: Annotated[
        int, typer.Option(min=1, metavar="N", help="Refits that show how often each point is chosen.")
    ] = Settings.resamples,
    threshold: Annotated[
        float, typer.Option(min=0, metavar="W", help="Show points that weigh more than this, in log-odds per mm.")
    ] = THRESHOLD,
    seed: Seed = 0,
    shareable: Shareable = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as one JSON object.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Replace = False,
) -> None:
    """Train a sparse classifier on shapes, cross-validate the whole procedure, and show its weights on the face."""
    if penalty is not None and (pca is None or not 0 < penalty < float("inf")):
        raise typer.BadParameter("it must be above zero, and go with --pca or --points.", param_hint="--penalty")
    from craniofacial.workflows import train as workflow
    from craniofacial.workflows.parallel import Resources

    settings = Settings(
        pca=pca,
        size=size,
        align=align,
        adjust=listed(adjust),
        l1_ratio=l1_ratio,
        penalty=penalty,
        scale=scale,
        balance=balance,
        folds=folds,
        repeats=repeats,
        permutations=permutations,
        resamples=resamples,
        seed=seed,
    )
    with show_progress() as progress:
        trained = workflow.train(
            shapes,
            labels,
            out,
            settings,
            column=column,
            subject=subject,
            threshold=threshold,
            shareable=shareable,
            overwrite=overwrite,
            resources=Resources(jobs, scheduler),
            progress=progress,
        )
    for note in trained.intake.notes:
        say(f"Note: {note.text(most=20)}")
    print(json.dumps(trained.summary(with_ids=not shareable)) if as_json else _in_words(trained))


def _in_words(trained: "Trained") -> str:
    from craniofacial.report.methods import with_interval

    model, validation = trained.training.model, trained.training.validation
    counts = ", ".join(f"{count:,} {name}" for name, count in zip(model.classes, model.counts, strict=True))
    lines = {
        "Heads": counts,
        "Model": f"{model.column} from {'components' if model.pca else 'points'}, "
        f"{'aligned' if model.aligned else 'as they lie'}, size {'removed' if model.size else 'kept'}",
        "Accuracy": with_interval(validation.accuracy),
        "Majority baseline": f"{validation.baseline:.1%}",
        "Balanced accuracy": with_interval(validation.balanced_accuracy),
        "AUC": with_interval(validation.auc, ".3f"),
        **({"Permutation p": f"{validation.p_value:.3g}"} if validation.p_value else {}),
        **{f"{name} alone": f"{each.accuracy.value:.1%} accuracy" for name, each in trained.training.alone.items()},
        "Report": str(trained.report),
    }
    return "\n".join(f"{name:{max(map(len, lines))}}  {value}" for name, value in lines.items())
