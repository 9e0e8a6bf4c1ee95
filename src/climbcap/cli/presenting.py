"""Commands that show a result, or take it elsewhere."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from climbcap.cli.display import shown_progress
from climbcap.cli.flags import Result, Switch
from climbcap.errors import InputError
from climbcap.settings import ExportFormat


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


def view(out: Result, port: int = 8080, host: str = "127.0.0.1", take: Path | None = None) -> None:
    """Show the result in 3D in the browser, and correct it with the mouse.

    Args:
        out: The folder that capture or annotate wrote.
        port: The first free one from here on is used.
        host: Any other address lets everyone who reaches it watch and edit.
        take: Where the take is now, if it has moved.
    """
    from climbcap.present.viewer.viewer import Viewer

    viewer = Viewer(out, host, port, take)
    print(*viewer.notes, f"Open {viewer.url} in a browser. Ctrl-C stops the viewer.", sep="\n", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)
    if aside := viewer.close():
        print(
            f"Unsaved key frames are in {aside}; rename it to keyframes.json and run climbcap repair to apply them"
        )


def report(out: Result, climber: str = "", footage: Switch = False, take: Path | None = None) -> None:
    """Write the coach's report, report.html, and its figures, analysis.json.

    Args:
        out: The folder that capture or annotate wrote.
        climber: A name for the title.
        footage: Put a small copy of the video in the page.
        take: Where the take is now, if it has moved.
    """
    with shown_progress() as progress:
        from climbcap.present.report import report

        path = report(out, climber=climber, footage=footage, take=take, progress=progress)
    print(path)


def compare(
    outs: Annotated[Positional[tuple[Path, ...]], arg(metavar="OUT")],
    to: Annotated[Path | None, arg(aliases=["-o"], metavar="PAGE.html")] = None,
    names: tuple[str, ...] = (),
    overwrite: Switch = False,
) -> None:
    """Compare attempts on one route, hold by hold, with a ghost replay.

    Args:
        outs: Folders that capture wrote. The first attempt of the first sets the pace.
        to: The page; by default comparison.html in the first folder, which is replaced.
        names: One for each folder; by default the folders' own.
        overwrite: Replace a page that --to names.
    """
    if not outs:
        raise InputError("name the results to compare")
    path = to or outs[0] / "comparison.html"
    with shown_progress() as progress:
        from climbcap.present.compare import compare

        found = compare(outs, path, names=names, overwrite=overwrite or to is None, progress=progress)
    print(f"{'Hold':<6}" + "".join(f"{entry.name[-22:]:<24}" for entry in found.entries).rstrip())
    for number, standings in enumerate(zip(*found.standings, strict=True), start=1):
        print(f"{number:<6}" + "".join(f"{standing!s:<24}" for standing in standings).rstrip())
    print(path)


def export(
    out: Result,
    format: ExportFormat,
    to: Path | None = None,
    overwrite: Switch = False,
    climber: str = "",
    body: Path | None = None,
    take: Path | None = None,
) -> None:
    """Write the result in another format.

    Args:
        out: The folder that capture or annotate wrote.
        format: Which.
        to: Where; by default inside OUT.
        overwrite: Replace a file that --to names.
        climber: A name for the CSV's rows.
        body: Your SMPL file, for formats that hold SMPL parameters.
        take: Where the take is now, if it has moved.
    """
    with shown_progress() as progress:
        from climbcap.present.export import export

        exported = export(
            out, format, to, overwrite=overwrite, climber=climber, body=body, take=take, progress=progress
        )
    if exported.refit_residual is not None:
        print(f"Refitted to your SMPL model: the two skins lie {1000 * exported.refit_residual:.1f} mm apart")
    print(exported.path)
