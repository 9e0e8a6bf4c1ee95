"""Bags, other tools' files, and takes as people really save them."""

import json
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from bags import EPOCH, write_bag
from helpers import linked_copy, placement_mm
from mcap.reader import make_reader

import climbcap
from climbcap import InputError
from climbcap.camera import Camera
from climbcap.io.calibration import parse_calibration
from climbcap.io.clouds import read_cloud
from climbcap.io.e57 import e57_pieces
from climbcap.io.foreign_calibration import calibration_keys
from climbcap.io.las import las_pieces
from climbcap.io.stamped import stamped_files
from climbcap.io.take_folder import find_parts, frames_of, open_take
from climbcap.io.video import open_video, write_video
from climbcap.settings import TakeOptions


@pytest.fixture(scope="module")
def boulder(shared):
    return shared / "takes" / "boulder"


@pytest.fixture(scope="module")
def as_good_as_clean(boulder):
    truth = np.load(boulder / "truth.npz")["joints"]
    clean = placement_mm(climbcap.capture(boulder).motion.joints, truth)

    def check(take):
        result = climbcap.capture(take)
        assert result.motion.valid.all()
        assert placement_mm(result.motion.joints, truth) < clean + 3
        return result

    return check


def encode(path, images, rotation=0, codec="libx264", pixels="yuv420p", rate=30):
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, rate=Fraction(rate), options={"crf": "17", "preset": "ultrafast"}
        )
        stream.set_display_rotation(rotation)
        for number, image in enumerate(images):
            stored = np.ascontiguousarray(np.rot90(image, -rotation // 90))
            if not number:
                stream.height, stream.width, stream.pix_fmt = *stored.shape[:2], pixels
            container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, format="rgb24")))
        container.mux(stream.encode())


def test_boulder_as_a_ros2_bag(boulder, as_good_as_clean, tmp_path):
    bag = write_bag(tmp_path / "bag", open_take(boulder))
    (bag / "wall.ply").symlink_to(boulder / "wall.ply")
    as_good_as_clean(bag)


def test_boulder_as_shuffled_windows_text_with_strays_and_a_sideways_video(
    boulder, as_good_as_clean, tmp_path
):
    copy, rng = (
        linked_copy(boulder, tmp_path / "Zoë à l'été", without=["*.pcd", "video.*"]),
        np.random.default_rng(0),
    )
    for path in (boulder / "lidar").iterdir():
        points = rng.permutation(read_cloud(path).points)
        header = (
            f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\nHEIGHT 1\n"
        )
        text = f"{header}POINTS {len(points)}\nDATA ascii\n" + "%.4f %.4f %.4f \n" * len(points) % tuple(
            points.ravel()
        )
        (copy / "lidar" / f"{path.stem}.PCD").write_text(text, newline="\r\n")
    for stray in (".DS_Store", "._video.MP4", "lidar/.DS_Store", "lidar/._0.050000.PCD", "lidar/Thumbs.db"):
        (copy / stray).write_bytes(b"\0\5\26\7")
    video = open_video(boulder / "video.mp4")
    encode(copy / "video.MP4", video.read(range(len(video.times))), rotation=-90)
    (copy / "wall.ply").rename(copy / "WALL.PLY")
    as_good_as_clean(copy)


def test_boulder_on_an_epoch_clock_with_a_late_video(boulder, as_good_as_clean, tmp_path):
    copy = linked_copy(boulder, tmp_path / "take", without=["video.*"])
    for path in list((copy / "lidar").iterdir()):
        path.rename(path.with_name(f"{EPOCH + float(path.stem):.6f}.pcd".replace(".", "_", 1)))
    video = open_video(boulder / "video.mp4")
    encode(copy / "video.mp4", video.read(range(12, len(video.times))))
    result = as_good_as_clean(copy)
    assert frames_of(result).times[0] == pytest.approx(EPOCH + 0.4, abs=0.02)
    assert "by the climber's motion" in str(result.summary)


def test_a_video_that_starts_long_before_the_scans_is_placed(take, truth, tmp_path):
    copy, video = linked_copy(take, tmp_path / "take", without=["video.*"]), open_video(take / "video.mp4")
    images = list(video.read(range(75)))
    write_video(copy / "video.mp4", np.arange(165) / 30, [np.full_like(images[0], 90)] * 90 + images)
    result = climbcap.capture(copy)
    assert result.seen.video_start == pytest.approx(-3, abs=0.02)
    assert placement_mm(result.motion.joints, truth.joints) < 25


@pytest.mark.parametrize(
    ("name", "options"), [("a.bag", {"raw": True}), ("b", {"mcap": True, "lidar_clock": 990})]
)
def test_other_bags_read_as_the_take_does(take, tmp_path, name, options):
    source = open_take(take)
    bag = write_bag(tmp_path / name, source, count=12, **options)
    read = open_take(next(bag.glob("*.mcap"), bag))
    np.testing.assert_allclose(read.times - options.get("lidar_clock", EPOCH), source.times[:12], atol=1e-5)
    assert read.frames.times[0] == pytest.approx(read.times[0], abs=1e-3)
    for index in (11, 2, 3, 0):
        np.testing.assert_array_equal(read.scans.read(index).points, source.scans.read(index).points)
    assert np.abs(next(read.frames.read([7])).astype(int) - next(source.frames.read([7]))).mean() < 2
    for key in ("K", "distortion", "world_to_camera"):
        np.testing.assert_allclose(getattr(read.camera, key), getattr(source.camera, key), atol=1e-9)


def test_a_bag_beside_a_video_is_used_by_its_name_and_else_reported(take, tmp_path):
    copy = linked_copy(take, tmp_path / "take", without=["lidar"])
    bag = write_bag(copy / "run.bag", open_take(take), count=3)
    assert "name it lidar.bag" in open_take(copy).assumptions[0]
    bag.rename(copy / "lidar.bag")
    assert (len(open_take(copy).times), len(open_take(copy).frames.times)) == (3, 75)


def test_several_topics_are_listed_and_one_can_be_chosen(take, tmp_path):
    bag = write_bag(tmp_path / "bag", open_take(take), clouds=("/left", "/right"), count=3)
    with pytest.raises(InputError, match="--lidar-topic as one of /left, /right"):
        open_take(bag)
    read = open_take(bag, options=TakeOptions(lidar_topic="right", camera_topic="none"))
    assert (len(read.times), read.frames) == (3, None)


@pytest.mark.parametrize(
    ("name", "module", "extra"), [("a.bag", "rosbags", "bags"), ("a.osf", "ouster.sdk", "ouster")]
)
def test_a_missing_extra_prints_its_install_command(tmp_path, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=rf'pip install "\.\[{extra}\]"'):
        open_take(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("bags/PointCloud2.bag", [124914]),
        ("bags/test.mcap", [45716, 45809]),
        ("ouster/OS-1-128_v2.3.0_1024x10_lb_n3.pcap", [107647, 107357, 107532]),
        ("ouster/OS-1-128_v2.3.0_1024x10_lb_n3.osf", [107647, 107357, 107532]),
    ],
)
def test_real_recordings_open(shared, name, counts):
    if name.startswith("ouster"):
        pytest.importorskip("ouster.sdk")
    take = open_take(shared / "formats" / name)
    clouds = [take.scans.read(index) for index in range(len(take.times))]
    assert ([len(cloud.points) for cloud in clouds], take.frames) == (counts, None)
    if len(counts) > 1:
        assert 1 < np.median(np.linalg.norm(clouds[0].points, axis=1)) < 30
        assert np.diff(take.times) == pytest.approx(0.1, abs=0.005)
        assert np.ptp(clouds[1].times) == pytest.approx(0.1, abs=0.01)


def test_real_calibrations_open(shared):
    def read(name):
        path = shared / "formats" / "calibration" / name
        return parse_calibration(calibration_keys([path]), path)

    kalibr, ros, opencv, kitti = map(
        read, ["camchain.yaml", "ost.yaml", "left_intrinsics.yml", "kitti_street.txt"]
    )
    assert (kalibr.fisheye, kalibr.width, ros.fisheye, ros.height, opencv.width) == (
        True,
        752,
        False,
        1080,
        640,
    )
    np.testing.assert_allclose(kalibr.K, [[461.487, 0, 356.391], [0, 460.111, 231.157], [0, 0, 1]], atol=1e-3)
    np.testing.assert_allclose([ros.K[0, 2], ros.distortion[1]], [1072.26205, -0.380963])
    np.testing.assert_allclose([opencv.K[1, 2], opencv.distortion[4]], [235.570829, 0.2383915], atol=1e-6)
    street = json.loads((shared / "takes" / "street" / "calibration.json").read_text())
    np.testing.assert_allclose(kitti.K, street["K"])
    np.testing.assert_allclose(kitti.world_to_camera, street["world_to_camera"], atol=1e-5)


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
def test_opencvs_own_files_give_the_intrinsics(take, tmp_path, suffix):
    copy, camera = linked_copy(take, tmp_path / "take", without=["*.json"]), open_take(take).camera
    (copy / "calibration.json").write_text(json.dumps({"world_to_camera": camera.world_to_camera.tolist()}))
    storage = cv2.FileStorage(str(tmp_path / f"mine{suffix}"), cv2.FILE_STORAGE_WRITE)
    for name, value in {
        "image_width": 1280,
        "camera_matrix": camera.K,
        "distCoeffs": camera.distortion,
    }.items():
        storage.write(name, value)
    storage.release()
    read = open_take(copy, options=TakeOptions(calibration=tmp_path / f"mine{suffix}")).camera
    np.testing.assert_allclose([*read.K.ravel(), *read.distortion], [*camera.K.ravel(), *camera.distortion])


def test_a_fisheye_follows_its_model():
    K = np.array([[460.0, 0, 376], [0, 460, 240], [0, 0, 1]])
    camera = Camera(752, 480, K, np.array([0.05, 0, 0, 0]), np.eye(4), fisheye=True)
    pixel = camera.project(np.array([np.sin(0.7), 0, np.cos(0.7)]))
    np.testing.assert_allclose(pixel, [376 + 460 * 0.7 * (1 + 0.05 * 0.7**2), 240])
    np.testing.assert_allclose(camera.rays(pixel), [np.sin(0.7), 0, np.cos(0.7)], atol=1e-6)


@pytest.mark.parametrize(
    ("names", "rate", "start"),
    [
        (["1700000000_950000", "1700000001_000000", "1700000001_050000"], None, EPOCH + 0.95),
        (["1700000000_950000000", "1700000001_0", "1700000001_50000000"], None, EPOCH + 0.95),
        (["1700000000950000000", "1700000001000000000", "1700000001050000000"], None, EPOCH + 0.95),
        (["1700000000950", "1700000001000", "1700000001050"], None, EPOCH + 0.95),
        (["950000000", "1000000000", "1050000000"], None, 0.95),
        (["scan_9", "scan_10", "scan_11"], 20, 0.45),
        (["9,95", "10", "10,05"], None, 9.95),
    ],
)
def test_scan_names(tmp_path, names, rate, start):
    for name in names:
        (tmp_path / f"{name}.pcd").touch()
    times, paths = stamped_files(tmp_path, [".pcd"], rate, "scan_rate")
    np.testing.assert_allclose(times - start, [0, 0.05, 0.1], atol=1e-6)
    assert [path.stem for path in paths] == names


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_ten_bit_hevc_at_240_fps_gives_the_same_parts_as_wholes(tmp_path, rotation):
    image = cv2.resize(np.random.default_rng(0).integers(60, 200, (6, 8, 3), np.uint8), (256, 192))
    encode(tmp_path / "a.mov", [image] * 4, rotation, "libx265", "yuv420p10le", 240)
    frames = find_parts(tmp_path / "a.mov").frames
    picture = next(frames.pictures([2]))
    assert frames.times[2] == pytest.approx(2 / 240, abs=1e-4)
    assert np.abs(picture.whole().astype(int) - image).mean() < 3
    assert np.abs(picture[31:120, 17:202].astype(int) - image[31:120, 17:202]).mean() < 3
    assert (
        np.corrcoef(picture.brightness(5).ravel(), cv2.resize(image[:190, :255, 1], (51, 38)).ravel())[0, 1]
        > 0.8
    )


@pytest.mark.parametrize(
    ("name", "count"), [("plane.laz", 28185), ("simple.las", 1065), ("pumpAVisualReferenceImage.e57", 155201)]
)
def test_real_survey_scans_open(shared, name, count):
    pieces = (e57_pieces if name.endswith("e57") else las_pieces)(shared / "formats" / "clouds" / name)
    assert sum(np.isfinite(piece["x"]).sum() for piece in pieces) == count


def test_a_damaged_chunk_costs_only_its_messages(take, tmp_path):
    (path,) = write_bag(tmp_path / "bag", open_take(take), mcap=True, count=10).glob("*.mcap")
    with path.open("r+b") as file:
        file.seek(make_reader(file).get_summary().chunk_indexes[4].chunk_start_offset + 9)
        file.write(b"\xff" * 64)
    read = open_take(path)
    assert 8 <= len(read.times) < 10
    assert all(len(read.scans.read(index).points) for index in range(len(read.times)))
    assert "damaged chunks" in read.warnings[0]
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="mcap recover"):
        open_take(path)
