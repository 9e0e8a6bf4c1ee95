"""A run's curves, as a table and a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure

Report = dict[str, float]
"""A step, its mean training losses ("loss ...") and its validation errors ("mm ...")."""
CURVES_NAME = "curves.png"


def write_curves(folder: Path, reports: list[Report]) -> None:
    with (folder / "curves.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(reports[0]))
        writer.writeheader()
        writer.writerows(reports)
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = (("loss ", "Training losses, weighted"), ("mm ", "Validation placement error, mm"))
    for axes, (prefix, title) in zip(figure.subplots(1, 2), panels, strict=True):
        names = [name for name in reports[0] if name.startswith(prefix)]
        for name in names:
            axes.semilogy(
                *zip(*((each["step"], each[name]) for each in reports), strict=True),
                ".-",
                label=name.removeprefix(prefix),
            )
        axes.set(title=title, xlabel="Step")
        axes.grid(which="both", alpha=0.3)
        if names:
            axes.legend()
    figure.savefig(folder / CURVES_NAME)
