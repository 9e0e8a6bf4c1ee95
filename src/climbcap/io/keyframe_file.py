"""`keyframes.json`: one correction on each line, for people to read and edit."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.body.skeleton import Joint
from climbcap.errors import InputError, reading
from climbcap.keyframe import KeyFrame, Point

_VERSION = 1
_EXAMPLE = '{"time": 3.2, "joint": "left_wrist", "position": [5.9, 0.4, 1.2]}'


def joint_named(name: str) -> Joint:
    key = re.sub(r"[\s-]+", "_", name.strip()).upper()
    if (joint := Joint.__members__.get("PELVIS" if key == "HIPS" else key)) is None:
        raise InputError(
            f"there is no joint {name!r}; there are {', '.join(each.name.lower() for each in Joint)}"
        )
    return joint


def read_keyframes(path: Path) -> list[KeyFrame]:
    if not path.exists():
        return []
    with reading(path, "JSON file"):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or not isinstance(content.get("keyframes"), list):
        raise InputError(f'{path}: must hold {{"keyframes": [{_EXAMPLE}, ...]}}')
    if str(content.get("format_version", _VERSION)) != str(_VERSION):
        raise InputError(
            f"{path}: has format version {content['format_version']}; upgrade climbcap to read it"
        )
    keys = []
    for number, entry in enumerate(content["keyframes"], start=1):
        try:
            keys.append(_key(**entry))
        except InputError as error:
            raise InputError(f"{path}: key frame {number}: {error}") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"{path}: key frame {number} must be written like {_EXAMPLE}") from error
    return keys


def keyframes_text(keys: Sequence[KeyFrame]) -> str:
    lines = [
        json.dumps(
            {"time": round(key.time, 6), "joint": key.joint.name.lower()}
            | {
                name: np.round(point, 4).tolist()
                for name in ("position", "pelvis")
                if (point := getattr(key, name))
            }
        )
        for key in sorted(keys, key=lambda key: (key.time, key.joint))
    ]
    return f'{{"format_version": {_VERSION}, "keyframes": [\n  ' + ",\n  ".join(lines) + "\n]}\n"


def _key(time: Any, joint: str, position: Any, pelvis: Any = None) -> KeyFrame:
    return KeyFrame(
        float(np.asarray_chkfinite(time, float)),
        joint_named(joint),
        _point(position),
        pelvis and _point(pelvis),
    )


def _point(values: Any) -> Point:
    x, y, z = np.asarray_chkfinite(values, float).reshape(3).tolist()
    return x, y, z
