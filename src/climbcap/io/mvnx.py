"""Xsens's MVNX files, versions 3 and 4."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from climbcap.body.retarget import Recording
from climbcap.errors import InputError, reading

_ARM, _LEG = ("Shoulder", "UpperArm", "ForeArm", "Hand"), ("UpperLeg", "LowerLeg", "Foot", "Toe")
SEGMENTS = ["Pelvis", "L5", "L3", "T12", "T8", "Neck", "Head"] + [
    side + part for limb in (_ARM, _LEG) for side in ("Right", "Left") for part in limb
]
_PARENTS = [-1, 0, 1, 2, 3, 4, 5, 4, 7, 8, 9, 4, 11, 12, 13, 0, 15, 16, 17, 0, 19, 20, 21]
_NAMESPACE = "http://www.xsens.com/mvn/mvnx"


def read_mvnx(path: Path) -> Recording:
    labels, times, turns, roots, rest = [], [], [], [], None
    with reading(path, "MVNX file"):
        for _, element in ElementTree.iterparse(path):
            tag = element.tag.rpartition("}")[2]
            if tag == "segment":
                labels.append(element.get("label"))
            elif tag == "frame":
                if labels[: len(SEGMENTS)] != SEGMENTS:
                    raise InputError(f"{path}: its segments are not Xsens's 23, from Pelvis to LeftToe")
                turn, places = (
                    _segments(element, "orientation", 4, path),
                    _segments(element, "position", 3, path),
                )
                if element.get("type") == "normal":
                    times.append(float(element.attrib["time"]) / 1000)
                    turns.append(turn)
                    roots.append(places[0].copy())
                elif rest is None:
                    rest = turn, places
                element.clear()  # A long recording holds gigabytes of other measures.
        if not times:
            raise InputError(f'{path}: holds no recorded frame (type="normal")')
        if rest is None:
            raise InputError(f"{path}: lacks the calibration frames that come first; export it with them")
        if (np.diff(times) <= 0).any():
            raise InputError(f"{path}: its frames' times do not rise")
        # The first calibration frame is a plain T. Version 3 gives its arms a rotation, and version 4 none.
        rotations, at_rest = (
            Rotation.from_quat(np.reshape(each, (-1, 4)), scalar_first=True).as_matrix()
            for each in (turns, rest[0])
        )
    rotations = rotations.reshape(len(times), -1, 3, 3) @ at_rest.transpose(0, 2, 1)
    return Recording(
        path, SEGMENTS, _PARENTS, rest[1], np.arange(len(times)), np.array(times), rotations, np.array(roots)
    )


def write_mvnx(
    path: Path, rest: np.ndarray, times: np.ndarray, rotations: np.ndarray, places: np.ndarray
) -> None:
    """(23, 3) `rest` and each frame's segments, in Xsens's axes."""
    root = ElementTree.Element("mvnx", xmlns=_NAMESPACE, version="4")
    subject = ElementTree.SubElement(root, "subject", label="simulated", segmentCount=str(len(SEGMENTS)))
    segments, frames = (ElementTree.SubElement(subject, tag) for tag in ("segments", "frames"))
    for number, label in enumerate(SEGMENTS, start=1):
        ElementTree.SubElement(segments, "segment", label=label, id=str(number))
    rows = [("identity", 0.0, np.tile(np.eye(3), (len(SEGMENTS), 1, 1)), rest)]
    for kind, time, turns, origins in rows + [
        ("normal", *row) for row in zip(times, rotations, places, strict=True)
    ]:
        frame = ElementTree.SubElement(frames, "frame", time=f"{1000 * time:.0f}", type=kind)
        quaternions = Rotation.from_matrix(turns).as_quat(scalar_first=True)
        for tag, values in (("orientation", quaternions), ("position", origins)):
            ElementTree.SubElement(frame, tag).text = " ".join(f"{value:.6f}" for value in values.ravel())
    ElementTree.ElementTree(root).write(path, encoding="UTF-8", xml_declaration=True)


def _segments(frame: ElementTree.Element, tag: str, width: int, path: Path) -> np.ndarray:
    """The body's rows; props and fingers follow them."""
    values = np.array(frame.findtext(f"{{*}}{tag}", "").split(), float)[: len(SEGMENTS) * width]
    if len(values) < len(SEGMENTS) * width or not np.isfinite(values).all():
        raise InputError(
            f"{path}: the frame at {frame.get('time')} ms lacks a {tag} for each segment; export with it"
        )
    return values.reshape(-1, width)
