"""Commands that show a result, or take it elsewhere."""

from pathlib import Path
from typing import Literal

from climbcap.cli.display import shown_progress
from climbcap.cli.flags import Result, Switch


def overlay(
    out: Result,
    side_view: Switch = False,
    take: Path | None = None,
) -> None:
    """Draw the fitted mesh on the video.

    Args:
        out: The folder that capture wrote.
        side_view: Add a view from the side, where errors in depth show.
        take: Where the take is now, if it has moved.
    """
    with shown_progress() as progress:
        from climbcap.present.overlay import write_overlay

        path = write_overlay(out, side_view, take, progress)
    print(path)


def export(
    out: Result,
    format: Literal["ascendmotion"],
    to: Path | None = None,
    body: Path | None = None,
    take: Path | None = None,
) -> None:
    """Write the result in another format.

    Args:
        out: The folder that capture or annotate wrote.
        format: Which.
        to: Where; by default inside OUT.
        body: Your SMPL file, for formats that hold SMPL parameters.
        take: Where the take is now, if it has moved.
    """
    with shown_progress() as progress:
        from climbcap.present.export import export

        exported = export(out, format, to, body=body, take=take, progress=progress)
    if exported.refit_residual is not None:
        print(f"Refitted to your SMPL model: the two skins lie {1000 * exported.refit_residual:.1f} mm apart")
    print(exported.path)
