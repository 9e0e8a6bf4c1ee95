"""What the viewer draws, in the wall's upright frame."""

import numpy as np
import trimesh
import viser

from climbcap.analysis.climb import analyse
from climbcap.analysis.posture import centre_of_mass
from climbcap.analysis.smoothing import low_pass
from climbcap.body.rig import Rig, bone_turns
from climbcap.body.skeleton import TIPS
from climbcap.geometry import transform
from climbcap.io.body_file import body_of
from climbcap.motion import Motion
from climbcap.present.wall_mesh import wall_mesh
from climbcap.result import Capture
from climbcap.timeline import nearest

_BODY, _POINTS, _CONTACT, _TRAIL, _HOLD = (
    (240, 170, 90),
    (20, 60, 200),
    (18, 161, 80),
    (194, 24, 91),
    (60, 70, 80),
)
_EYES = {"Front": (0, -1, 0.05), "Side": (-1, -0.08, 0.05), "Angle": (-0.55, -0.85, 0.15)}
_WIDEST_VIEW = 6.0


class Stage:
    def __init__(self, scene: viser.SceneApi, result: Capture) -> None:
        analysis, self._seen = analyse(result), result.seen
        self._body, self.to_stage = body_of(result), analysis.wall.to_upright
        scene.set_up_direction("+z")
        places = result.scene.points if result.scene else result.motion.joints[result.motion.valid]
        ground = transform(self.to_stage, places)[..., 2].min() - 0.03
        scene.add_grid("/grid", 30, 30, position=(0, 0, ground), fade_distance=25, shadow_opacity=0)
        if mesh := wall_mesh(result.scene, analysis.wall):
            vertices = transform(self.to_stage, mesh.vertices)
            wall = trimesh.Trimesh(vertices, mesh.faces, vertex_colors=mesh.colours**2.2, process=False)
            scene.add_mesh_trimesh("/wall", wall, cast_shadow=False, receive_shadow=False)
        holds = transform(self.to_stage, np.array([hold.position for hold in analysis.holds]).reshape(-1, 3))
        scene.add_point_cloud("/holds", holds, _HOLD, point_size=0.05, point_shape="circle")
        self._climber = scene.add_mesh_skinned(
            "/climber",
            (rig := Rig.of(self._body, result.motion.betas)).vertices,
            rig.faces,
            bone_wxyzs=np.tile([1.0, 0, 0, 0], (len(rig.rest_joints), 1)),
            bone_positions=rig.rest_joints,
            skin_weights=self._body.mesh.weights.numpy(),
            color=_BODY,
            cast_shadow=False,
        )
        self._contacts = [
            scene.add_icosphere(f"/contacts/{limb}", 0.07, _CONTACT, opacity=0.5, cast_shadow=False)
            for limb in TIPS
        ]
        self.points = scene.add_point_cloud(
            "/points", np.zeros((0, 3)), _POINTS, point_size=0.015, point_shape="circle", precision="float32"
        )
        self.trail = scene.add_line_segments("/trail", np.zeros((0, 2, 3)), _TRAIL, thickness=0.012)
        self.take_up(result.motion)

    def take_up(self, motion: Motion) -> None:
        self.motion = motion.moved(self.to_stage)
        self._turns = np.roll(bone_turns(self._body, self.motion), 1, axis=-1)
        shown = self.motion.select(motion.valid)
        self.trail.points = segments(low_pass(shown.times, centre_of_mass(shown.joints)))

    def pose(self, row: int) -> None:
        motion, seen = self.motion, self._seen
        self._climber.visible = bool(motion.valid[row])
        for bone, turn, joint in zip(self._climber.bones, self._turns[row], motion.joints[row], strict=True):
            bone.wxyz, bone.position = turn, joint
        for ball, tip, touches in zip(self._contacts, TIPS, motion.contact[row], strict=True):
            ball.position, ball.visible = motion.joints[row, tip], bool(touches)
        if seen.has_lidar:
            scan = nearest(seen.times, motion.times[row])
            self.points.points = transform(self.to_stage, seen.points[scan, : seen.point_counts[scan]])

    def aim(self, camera: viser.CameraHandle | viser.InitialCameraConfig, view: str, row: int) -> None:
        """At the whole route or, where that is too large, at the climber."""
        hips = self.motion.joints[self.motion.valid, 0]
        size, target = np.ptp(hips, axis=0)[[0, 2]].max() + 2.6, (hips.min(0) + hips.max(0)) / 2
        if size > _WIDEST_VIEW:
            size, target = _WIDEST_VIEW, self.motion.joints[row, 0]
        camera.position, camera.fov = target + 1.8 * size * np.array(_EYES[view]), 0.55
        camera.look_at = target


def segments(path: np.ndarray) -> np.ndarray:
    return np.stack([path[:-1], path[1:]], axis=1).astype(np.float32)
