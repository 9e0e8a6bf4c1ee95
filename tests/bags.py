"""Takes written as ROS bags."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

EPOCH = 1_700_000_000


def write_bag(
    path, take, *, raw=False, lidar_clock=EPOCH, clouds=("/ouster/points",), mcap=False, count=None
):
    """ROS 1 for a .bag, else ROS 2. The camera hangs from a base frame, and the LiDAR from a mount on it."""
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    if is_ros1:
        store.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )

    def make(name, *values):
        return store.types[name.replace("/", "/msg/")](*values)

    def header(time, frame):
        stamp = make("builtin_interfaces/Time", *divmod(round(time * 1e6) * 1000, 10**9))
        return make("std_msgs/Header", *[0] * is_ros1, stamp, frame)

    def link(parent, child, matrix):
        turn = make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
        pose = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", *matrix[:3, 3]), turn)
        return make("geometry_msgs/TransformStamped", header(0, parent), child, pose)

    camera, mount = take.camera, np.eye(4)
    mount[:3] = np.column_stack([Rotation.from_rotvec([0.1, 0.2, 3]).as_matrix(), (0.1, 0, 1.2)])
    links = [
        link("base", "mount", mount),
        link("mount", "lidar", np.eye(4)),
        link("base", "optical", mount @ np.linalg.inv(camera.world_to_camera)),
    ]
    info = make(
        "sensor_msgs/CameraInfo", header(EPOCH, "optical"), camera.height, camera.width, "plumb_bob",
        camera.distortion, camera.K.ravel(), np.eye(3).ravel(), np.zeros(12), 0, 0,
        make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )  # fmt: skip
    messages = [(0, "/tf_static", make("tf2_msgs/TFMessage", links)), (0, "/cam/camera_info", info)]
    fields = [make("sensor_msgs/PointField", name, 4 * k, 7, 1) for k, name in enumerate("xyz")]
    for index, time in enumerate(take.scans.times[:count]):
        points = take.scans.read(index).points
        data = np.ascontiguousarray(np.pad(points, ((0, 0), (0, 1)))).view(np.uint8).ravel()
        cloud = make(
            "sensor_msgs/PointCloud2", header(lidar_clock + time, "lidar"), 1, len(points), fields, False, 16,
            len(data), data, True,
        )  # fmt: skip
        messages += [(time, topic, cloud) for topic in clouds for _ in range(1 + (index == 2))]
    times = take.frames.times[:count]
    for time, image in zip(times, take.frames.read(range(len(times))), strict=True):
        head, image = header(EPOCH + time, "optical"), np.ascontiguousarray(image[..., ::-1])
        if raw:
            picture = make(
                "sensor_msgs/Image", head, *image.shape[:2], "bgr8", 0, image[0].size, image.ravel()
            )
        else:
            picture = make(
                "sensor_msgs/CompressedImage", head, "jpeg", cv2.imencode(".jpg", image)[1].ravel()
            )
        messages.append((time, "/cam/image_raw" + "/compressed" * (not raw), picture))
    plugin = rosbag2.StoragePlugin.MCAP if mcap else rosbag2.StoragePlugin.SQLITE3
    with (
        rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer
    ):
        connections = {}
        for time, topic, message in sorted(messages, key=lambda each: each[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            content = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(message, kind)
            writer.write(connections[topic], round((EPOCH + time + 0.06) * 1e9), content)
    return path
