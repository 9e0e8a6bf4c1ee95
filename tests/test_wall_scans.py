"""Reading, thinning and caching scans of the wall."""

import laspy
import numpy as np
import pye57
import pytest
from scipy.spatial import KDTree

from climbcap import InputError
from climbcap.io import ply, wall_scan
from climbcap.io.ply import ply_bytes
from climbcap.io.wall_scan import read_wall
from climbcap.scene import oriented, with_normals
from climbcap.take import Cloud

FAR = np.array([5e5, 5e6, 300])
POINTS = np.indices((20, 20, 1)).reshape(3, -1).T * 0.05 + 0.001
COLOURS = (POINTS * 250).astype(np.uint8)


def write_las(path):
    header = laspy.LasHeader(point_format=2)
    header.offsets, header.scales = FAR, np.full(3, 1e-4)
    las = laspy.LasData(header)
    las.x, las.y, las.z = (POINTS + FAR).T
    las.red, las.green, las.blue = 257 * COLOURS.T.astype(int)
    las.write(path)


def write_e57(path):
    """Two stations, the second turned by a quarter."""
    with pye57.E57(str(path), mode="w") as file:
        for rows, turn, quaternion in (
            (slice(200), np.eye(3), [1, 0, 0, 0]),
            (slice(200, None), [[0, -1, 0], [1, 0, 0], [0, 0, 1]], [0.5**0.5, 0, 0, 0.5**0.5]),
        ):
            fields = dict(
                zip(("cartesianX", "cartesianY", "cartesianZ"), (POINTS[rows] @ turn).T, strict=True)
            )
            fields |= dict(zip(("colorRed", "colorGreen", "colorBlue"), COLOURS[rows].T, strict=True))
            file.write_scan_raw(fields, rotation=np.array(quaternion, float), translation=FAR)


def write_big_endian_ply(path):
    header = "ply\r\nformat binary_big_endian 1.0\r\nelement vertex 400\r\n"
    header += "".join(f"property double {name}\r\n" for name in "xyz")
    header += "".join(f"property uint8 {name}\r\n" for name in ("red", "green", "blue"))
    rows = np.rec.fromarrays([*(POINTS + FAR).T, *COLOURS.T], formats=">f8,>f8,>f8,u1,u1,u1")
    path.write_bytes(f"{header}end_header\r\n".encode() + rows.tobytes())


WRITERS = {"a.las": write_las, "a.laz": write_las, "a.e57": write_e57, "a.ply": write_big_endian_ply}


@pytest.mark.parametrize("name", WRITERS)
def test_survey_coordinates_and_colours_are_kept(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    wall = read_wall(path)
    distance, index = KDTree(wall.points).query(POINTS + FAR)
    assert distance.max() < 2e-4
    np.testing.assert_array_equal(wall.colours[index], COLOURS)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=name):
        read_wall(path)


@pytest.mark.parametrize(
    ("name", "least"), [("simple.las", 1065), ("plane.laz", 1000), ("pumpAVisualReferenceImage.e57", 10_000)]
)
def test_real_scans_open(shared, name, least):
    assert len(read_wall(shared / "formats" / "clouds" / name).points) >= least


def test_a_large_scan_is_thinned_evenly_and_cached_until_it_changes(tmp_path, monkeypatch):
    for module, name, value in (
        (ply, "PIECE", 7000),
        (wall_scan, "MOST_KEPT", 3000),
        (wall_scan, "WORTH_CACHING", 9000),
    ):
        monkeypatch.setattr(module, name, value)
    monkeypatch.setattr(wall_scan, "user_cache_path", lambda _: tmp_path / "cache")
    points = np.random.default_rng(0).uniform((1, 1, 1), (2, 2, 1.001), (40_000, 3))
    (path := tmp_path / "wall.ply").write_bytes(ply_bytes(points))
    wall = read_wall(path)
    assert 1000 < len(wall.points) <= 3000
    assert np.quantile(KDTree(wall.points).query(points)[0], 0.99) < 0.03
    assert np.abs(wall.normals[:, 2]).min() > 0.99
    with monkeypatch.context() as patch:
        patch.setattr(wall_scan, "_pieces", None)
        np.testing.assert_array_equal(read_wall(path).points, wall.points)
    path.write_bytes(ply_bytes(points + 1))
    assert read_wall(path).points.min() > 1.9


def test_the_top_of_a_hold_points_out_of_the_wall_though_the_viewer_is_below():
    x, z = np.indices((200, 200)).reshape(2, -1) * 0.01 - 1
    bump = 0.06 * np.exp(-(x**2 + z**2) / 0.05**2)
    wall = Cloud(np.column_stack([x, -bump, z + 8]))
    wall = with_normals(wall, wall.points)
    assert (oriented(wall.points, wall.normals, np.array([0, -3, 0]))[:, 1] < 0).all()
