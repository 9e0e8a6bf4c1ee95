import json
from fractions import Fraction

import av
import numpy as np
import pytest
import trimesh
from helpers import edit_calibration, linked_copy, replace_file
from pypcd4 import Encoding, PointCloud

from climbcap import InputError
from climbcap.camera import Camera
from climbcap.io.clouds import read_cloud
from climbcap.io.images import write_image
from climbcap.io.pcd import write_pcd
from climbcap.io.ply import ply_bytes
from climbcap.io.take_folder import open_take
from climbcap.io.video import open_video, write_video
from climbcap.io.wall_scan import read_wall

POINTS = np.array([[1.5, -2, 3], [np.nan] * 3, [0, 0, 0], [4, 0, 0.25]], np.float32)
WRITERS = {
    "binary.pcd": lambda path: write_pcd(path, POINTS.reshape(2, 2, 3)),
    "ascii.pcd": lambda path: PointCloud.from_xyz_points(POINTS).save(path, Encoding.ASCII),
    "binary.ply": lambda path: path.write_bytes(ply_bytes(POINTS)),
    "ascii.PLY": lambda path: path.write_text(
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
        "end_header\n1.5 -2 3\nnan nan nan\n0 0 0\n4 0 0.25\n"
    ),
    "kitti.bin": lambda path: np.column_stack([POINTS, np.ones(4, np.float32)]).tofile(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_clouds_lose_only_their_missing_returns(tmp_path, name):
    WRITERS[name](tmp_path / name)
    np.testing.assert_array_equal(read_cloud(tmp_path / name).points, POINTS[[0, 3]])


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_cloud_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b"\n", 0, -1) + 1] if "ascii" in name else content[:-12])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        read_cloud(path)


def test_point_times_in_nanoseconds_become_seconds(tmp_path):
    columns = [*POINTS.T, np.array([0, 1, 2, 30_000_000], np.uint32)]
    PointCloud.from_points(columns, ("x", "y", "z", "t"), (*[np.float32] * 3, np.uint32)).save(
        tmp_path / "a.pcd"
    )
    np.testing.assert_allclose(read_cloud(tmp_path / "a.pcd").times, [0, 0.03])


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".glb"])
def test_a_wall_mesh_becomes_a_dense_surface(tmp_path, suffix):
    trimesh.creation.box((2, 2, 0.2)).export(tmp_path / f"wall{suffix}")
    wall = read_wall(tmp_path / f"wall{suffix}")
    top = wall.points[:, 2] > 0.0999
    assert (np.linalg.norm(wall.points[top, :2], axis=1) < 0.1).sum() > 50
    assert np.median(wall.normals[top, 2]) == pytest.approx(1)


def shades(count):
    return (np.full((48, 64, 3), 20 * index + 20, np.uint8) for index in range(count))


def test_video_frames_keep_their_own_uneven_times(tmp_path):
    times = np.array([0, 0.04, 0.08, 0.2, 0.23, 0.5, 0.54])
    write_video(tmp_path / "video.mp4", times, shades(7))
    frames = open_video(tmp_path / "video.mp4")
    np.testing.assert_allclose(frames.times, times, atol=1e-4)
    np.testing.assert_allclose([image.mean() for image in frames.read([1, 5])], [40, 120], atol=3)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_the_rotation_tag_turns_frames_upright(tmp_path, degrees):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :16] = 255
    with av.open(tmp_path / "video.mp4", "w") as container:
        stream = container.add_stream("libx264", rate=30, width=64, height=48)
        stream.set_display_rotation(degrees)
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(stored, format="rgb24")), *stream.encode()])
    frames = open_video(tmp_path / "video.mp4")
    # The tag counts counter-clockwise: the white top left corner ends up here.
    corner = {90: (-1, 0), 180: (-1, -1), -90: (0, -1)}[degrees]
    assert (frames.width, frames.height) == ((64, 48) if degrees == 180 else (48, 64))
    assert next(frames.read([0]))[corner].min() > 200


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("b.mp4", {"movflags": "faststart"}), ("c.mkv", {})]
)
def test_a_cut_video_is_refused(take, tmp_path, name, options):
    path = tmp_path / name
    with av.open(take / "video.mp4") as source, av.open(path, "w", options=options) as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            copy.mux(packet)
    assert len(open_video(path).times) == 75
    path.write_bytes(path.read_bytes()[: int(0.75 * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name}.*cut short"):
        open_video(path)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "libx264"), ("b.avi", "mjpeg"), ("é: c.mts", "libx264")]
)
def test_other_containers_give_each_frame_in_its_place(tmp_path, name, codec):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, rate=30, width=64, height=48)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for frame in [*(av.VideoFrame.from_ndarray(image, format="rgb24") for image in shades(11)), None]:
            container.mux(stream.encode(frame))
    found = [picture[:8, :8].mean() for picture in open_video(tmp_path / name).pictures(range(11))]
    np.testing.assert_allclose(found, range(20, 240, 20), atol=4)


def test_repeated_stamps_and_oblong_pixels_are_read_as_they_are(tmp_path):
    with av.open(tmp_path / "video.mkv", "w") as container:
        stream = container.add_stream("libx264", rate=25, width=64, height=48, options={"bf": "0"})
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        frames = [av.VideoFrame.from_ndarray(image, format="rgb24") for image in shades(5)]
        packets = [packet for frame in [*frames, None] for packet in stream.encode(frame)]
        packets[2].pts, packets[2].dts = packets[1].pts, packets[1].dts
        container.mux(packets)
    take = open_take(tmp_path)
    assert (np.diff(take.times) > 0).all()
    assert take.camera.K[1, 1] / take.camera.K[0, 0] == pytest.approx(4 / 3)


def test_images_are_ordered_by_their_time_not_their_name(tmp_path):
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "._9.9.png").write_text("resource fork")
    for name, image in zip(["9.9.png", "10.0.JPG", "10.1.png"], shades(3), strict=True):
        write_image(tmp_path / "images" / name, image)
    frames = open_take(tmp_path).frames
    assert frames.times.tolist() == [9.9, 10.0, 10.1]
    assert [round(image.mean()) for image in frames.read(range(3))] == [20, 40, 60]


@pytest.mark.parametrize(
    ("shift", "stated", "start"), [(0, None, 0), (1.7e9, None, 1.7e9), (100, 100.4, 100.4)]
)
def test_the_video_joins_the_lidars_clock(take, tmp_path, shift, stated, start):
    copy = linked_copy(take, tmp_path / "take")
    for path in list((copy / "lidar").iterdir()):
        path.rename(path.with_name(f"{float(path.stem) + shift:.7f}.pcd"))
    edit_calibration(copy, video_start=stated)
    assert open_take(copy).frames.times[0] == start


def test_rays_undo_projection_through_a_strong_lens():
    K = np.array([[900.0, 0, 950], [0, 910, 545], [0, 0, 1]])
    camera = Camera(1920, 1080, K, np.array([-0.25, 0.08, 1e-3, -1e-3, -0.005]), np.eye(4))
    pixels = np.random.default_rng(0).uniform(0, (1920, 1080), (200, 2))
    np.testing.assert_allclose(camera.project(5 * camera.rays(pixels)), pixels, atol=0.02)
    assert np.isnan(camera.project(np.array([[0, 0, -1.0], [9, 0, 1]]))).all()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_calibration_saved_by_notepad_with_flat_matrices_reads_the_same(take, tmp_path, encoding):
    keys = json.loads((take / "calibration.json").read_text())
    flat = keys | {"K": np.ravel(keys["K"]).tolist(), "distortion": [keys["distortion"]], "width": 1280.0}
    copy = linked_copy(take, tmp_path / "take", without=["*.json"])
    (copy / "calibration.json").write_text(json.dumps(flat, indent=1), encoding, newline="\r\n")
    np.testing.assert_equal(vars(open_take(copy).camera), vars(open_take(take).camera))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": 1920, "height": 1080}, "1920x1080, but video.mp4 is 1280x720"),
        ({"K": [[1400, 0, 960], [0, 1400, 540], [0, 0, 1]]}, "another image size"),
        ({"K": [[900, 0, 0], [0, 900, 0], [640, 360, 1]]}, "K must be"),
        ({"K": None}, "lacks K"),
        ({"world_to_camera": np.diag([1, 1, -1, 1]).tolist()}, "mirroring"),
        ({"distortion": [0.1, 0.2]}, "not 2"),
        ({"video_start": "soon"}, "video_start must be a number"),
        ({"video_start": 60}, "video_start puts the video at 60.00"),
        ({"lidar_origin": [5e5, 5e6, 400]}, "precision"),
        ({"Up": [0, 0, 1]}, "'Up' as 'up'"),
    ],
)
def test_a_bad_calibration_is_named_with_its_cause(take, tmp_path, changes, message):
    copy = linked_copy(take, tmp_path / "take")
    edit_calibration(copy, **changes)
    with pytest.raises(InputError, match=f"calibration.json: .*{message}"):
        open_take(copy)


def test_scans_named_by_a_counter_are_not_taken_for_seconds(take, tmp_path):
    copy = linked_copy(take, tmp_path / "take")
    for number, path in enumerate(sorted((copy / "lidar").iterdir())):
        path.rename(path.with_name(f"{number:06d}.pcd"))
    with pytest.raises(InputError, match=r"counter.*with --scan-rate"):
        open_take(copy)
    edit_calibration(copy, scan_rate=20)
    np.testing.assert_allclose(open_take(copy).times, open_take(take).times)


def test_the_wall_scan_is_moved_into_the_world(take, tmp_path):
    copy = linked_copy(take, tmp_path / "take")
    (copy / "wall.ply").write_bytes(ply_bytes(POINTS))
    (copy / "wall.jpg").write_text("a photograph, which is ignored")
    edit_calibration(copy, wall_to_world=[[0, -1, 0, 10], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(open_take(copy).wall.points, [[12, 1.5, 3], [10, 4, 0.25]])
    replace_file(copy / "wall.ply", ply_bytes(POINTS)[:-5])
    with pytest.raises(InputError, match=r"wall\.ply"):
        open_take(copy)


@pytest.mark.parametrize(
    ("name", "count"),
    [("bun0.pcd", 397), ("car6.pcd", 10031), ("testply.ply", 102236), ("test_tree.pcd", 102236)],
)
def test_real_clouds_open(shared, name, count):
    assert len(read_cloud(shared / "formats" / "clouds" / name).points) == count
