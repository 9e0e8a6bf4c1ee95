"""Commands that calibrate a rig, label a take with a suit, and repair a result."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import arg

from climbcap.cli.display import shown_progress
from climbcap.cli.flags import Out, Result, Switch, Take
from climbcap.errors import InputError
from climbcap.settings import AnnotateSettings, TakeOptions


def calibrate(
    take: Take,
    options: Annotated[TakeOptions, arg(name="")],
    out: Annotated[Path | None, arg(aliases=["-o"], metavar="FILE")] = None,
    find: tuple[Literal["wall", "camera"], ...] = (),
    pairs: Annotated[
        tuple[tuple[float, float, float, float, float, float], ...], arg(metavar="X Y Z X Y Z ...")
    ] = (),
    overwrite: Switch = False,
) -> None:
    """Find where the wall scan and the camera lie in the LiDAR's frame.

    Args:
        take: A folder with lidar/. The camera needs K in its calibration.json, and a climber who moves.
        out: Write the completed calibration here, instead of printing it.
        find: By default, what the take's calibration lacks.
        pairs: Three points or more, each in the scan and then in the LiDAR's frame, for a wall too plain to match.
        overwrite: Replace that file.
    """
    with shown_progress() as progress:
        from climbcap.label import calibration

        result = calibration.calibrate(
            take, out, find=find, pairs=pairs, overwrite=overwrite, progress=progress, **vars(options)
        )
    sure = {key: finding for key, finding in result.findings.items() if finding.matrix is not None}
    for key, finding in sure.items():
        print(f"{key}: {finding.words}", file=sys.stdout if out else sys.stderr)
    if sure:
        print(f"Written to {out}" if out else result.text.rstrip())
    if unsure := [f"{key}: {finding.words}" for key, finding in result.findings.items() if key not in sure]:
        raise InputError(f"{take}: {'; '.join(unsure)}")


def annotate(
    take: Take, out: Out, settings: Annotated[AnnotateSettings, arg(name="")], overwrite: Switch = False
) -> None:
    """Label a take with the help of its inertial suit.

    Args:
        take: A folder with imu.mvnx or imu.bvh beside its sensors, or a data set's .pkl.
        out: The folder for motion.npz and its companions.
        overwrite: Replace an earlier result there. Its key frames stay, and are applied again.
    """
    with shown_progress() as progress:
        from climbcap.label import annotation

        result = annotation.annotate(take, out, overwrite=overwrite, progress=progress, **vars(settings))
    print(f"{result.summary}\n{'Written to':<19}{out}")


def review(out: Result, most: int = 10) -> None:
    """List the moments that most need a look.

    Args:
        out: The folder that capture or annotate wrote.
        most: How many.
    """
    from climbcap.io.keyframe_file import read_keyframes
    from climbcap.io.motion_file import read_motion
    from climbcap.io.result_folder import KEYFRAMES_NAME, MOTION_NAME
    from climbcap.label.doubts import doubts

    found = doubts(read_motion(out / MOTION_NAME), read_keyframes(out / KEYFRAMES_NAME), most)
    print(f"{'Time, s':>10}  {'Joint':<13}Doubt  Why")
    for doubt in found:
        print(f"{doubt.time:>10.3f}  {doubt.joint.name.lower():<13}{doubt.score:<7.2f}{doubt.reason}")


def repair(
    out: Result,
    time: float | None = None,
    joint: str | None = None,
    position: Annotated[tuple[float, float, float] | None, arg(metavar="X Y Z")] = None,
    pixel: Annotated[tuple[float, float] | None, arg(metavar="U V")] = None,
    remove: Switch = False,
) -> None:
    """Set or remove a key frame, and apply those in OUT/keyframes.json.

    Args:
        out: The folder that capture or annotate wrote.
        time: Of the key frame, in seconds on the take's clock.
        joint: Such as left_wrist, right_knee or pelvis.
        position: Where the joint belongs, in the world.
        pixel: Where it belongs in the upright frame, instead.
        remove: Remove that key frame.
    """
    from climbcap.io.keyframe_file import joint_named
    from climbcap.label.editing import Edit

    actions = (position is not None) + (pixel is not None) + remove
    if (time is not None, joint is not None, actions) not in ((True, True, 1), (False, False, 0)):
        raise InputError("a key frame needs --time, --joint, and one of --position, --pixel and --remove")
    edit = Edit.open(out)
    if time is not None and joint is not None:
        keyed = joint_named(joint)
        place = edit.position_at(time, keyed, pixel) if pixel else position
        edit = edit.without_key(time, keyed) if place is None else edit.with_key(time, keyed, place)
    edit.save()
    for key in sorted(edit.keys, key=lambda key: key.time):
        print(f"{key.time:>10.3f} s  {key.joint.name.lower():<15}{1000 * edit.miss(key):.0f} mm from its key")
    print(f"Key frames applied to {out / 'motion.npz'}: {len(edit.keys)}")
