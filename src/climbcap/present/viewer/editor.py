"""Setting key frames with the mouse."""

import html
import threading
from collections.abc import Callable
from functools import partial

import numpy as np
import viser

from climbcap.body.skeleton import LIMBS, Joint
from climbcap.errors import InputError
from climbcap.geometry import transform
from climbcap.label.doubts import doubts
from climbcap.label.editing import Edit
from climbcap.present.viewer.stage import Stage, segments

HANDLES = [Joint.PELVIS, *(joint for limb in LIMBS for joint in limb[1:3])]
_FREE, _KEYED, _DOUBTED, _BEFORE = (255, 255, 255), (255, 210, 0), (230, 30, 30), (120, 120, 120)
_RADIUS, _HIP_RADIUS, _LEAST_DRAG = 0.075, 0.19, 0.005


class Editor:
    def __init__(
        self, server: viser.ViserServer, stage: Stage, edit: Edit, go_to: Callable[[int], None]
    ) -> None:
        self._stage, self._go_to, self._history, self._saved = stage, go_to, [edit], edit
        self._row, self._visited, self._doubted = 0, set[int](), (-1, Joint.PELVIS)
        self._grip = np.zeros(3)
        self._lock, gui = threading.Lock(), server.gui
        self.mode = gui.add_checkbox("Edit", False, hint="Drag a hand, foot, elbow, knee or the hips")
        self.mode.on_update(lambda _: self._go_to(self._row))
        self._buttons = {name: gui.add_button(name) for name in ("Next doubtful frame", "Undo", "Save")}
        actions = (self._next_doubt, self._undo, self._save)
        for button, action in zip(self._buttons.values(), actions, strict=True):
            button.on_click(partial(self._attempt, action))
        self._status = gui.add_html("")
        self._handles = {
            joint: server.scene.add_icosphere(
                f"/handles/{joint.name}",
                _RADIUS if joint else _HIP_RADIUS,
                _FREE,
                opacity=0.65,
                cast_shadow=False,
            )
            for joint in HANDLES
        }
        for joint, handle in self._handles.items():
            handle.on_drag(partial(self._drag, joint))
        self._spread = [
            server.scene.add_line_segments(f"/spread/{name}", np.zeros((0, 2, 3)), colour, thickness=0.01)
            for name, colour in (("before", _BEFORE), ("after", _KEYED))
        ]
        self._say("")

    @property
    def edit(self) -> Edit:
        return self._history[-1]

    @property
    def is_saved(self) -> bool:
        return self.edit.keys == self._saved.keys

    def pose(self, row: int) -> None:
        self._row, motion = row, self._stage.motion
        keyed = [key.joint for key in self.edit.keys if abs(key.time - motion.times[row]) < 1e-3]
        for joint, handle in self._handles.items():
            handle.visible = self.mode.value and bool(motion.valid[row])
            if handle.visible:
                handle.position = motion.joints[row, joint]
                handle.color = (
                    _KEYED if joint in keyed else _DOUBTED if (row, joint) == self._doubted else _FREE
                )
        for line in self._spread:
            line.visible = self.mode.value

    async def _drag(self, joint: Joint, event: viser.SceneNodeDragEvent) -> None:
        """In the plane of the screen. A coroutine, since viser keeps only their events in order."""
        row = self._row
        if event.phase == "start":
            self._go_to(row)
            self._grip = np.array(event.start_position)
            return
        place = self._stage.motion.joints[row, joint] + event.end_position - self._grip
        self._handles[joint].position = place
        if event.phase == "end" and np.linalg.norm(event.end_position - self._grip) > _LEAST_DRAG:
            threading.Thread(
                target=self._attempt, args=(partial(self._set_key, row, joint, place), event)
            ).start()

    def _set_key(self, row: int, joint: Joint, place: np.ndarray) -> str:
        self._say("Solving…")
        before, position = (
            self._stage.motion.joints[:, joint],
            transform(np.linalg.inv(self._stage.to_stage), place),
        )
        self._history.append(self.edit.with_key(float(self._stage.motion.times[row]), joint, position))
        self._stage.take_up(self.edit.motion)
        after = self._stage.motion.joints[:, joint]
        changed = np.append(np.flatnonzero(np.linalg.norm(after - before, axis=1) > 0.002), row)
        for line, path in zip(self._spread, (before, after), strict=True):
            line.points = segments(path[max(changed.min() - 1, 0) : changed.max() + 2])
        miss = self.edit.miss(self.edit.keys[-1])
        short = f" The body reaches to within {100 * miss:.0f} cm of it." * (miss > 0.02)
        return (
            f"The {_words(joint)}'s key spread over {np.ptp(self._stage.motion.times[changed]):.1f} s.{short}"
        )

    def _undo(self) -> str:
        del self._history[max(len(self._history) - 1, 1) :]
        self._stage.take_up(self.edit.motion)
        for line in self._spread:
            line.points = line.points[:0]
        return "Undone."

    def _save(self) -> str:
        self.edit.save()
        self._saved = self.edit
        return "Saved."

    def _next_doubt(self) -> str:
        found = doubts(self.edit.motion, self.edit.keys, len(self._visited) + 1)
        if (doubt := next((each for each in found if each.row not in self._visited), None)) is None:
            self._visited.clear()
            return "No more doubtful frames."
        self._visited.add(doubt.row)
        self._row, self._doubted = doubt.row, (doubt.row, doubt.joint)
        return f"The {_words(doubt.joint)}: {doubt.reason}."

    def _attempt(self, action: Callable[[], str], event: object) -> None:
        with self._lock:
            try:
                words = action()
            except InputError as error:
                words = str(error)
            self._go_to(self._row)
            self._say(words)

    def _say(self, words: str) -> None:
        self._buttons["Undo"].disabled, self._buttons["Save"].disabled = len(self._history) < 2, self.is_saved
        state = f"Key frames: {len(self.edit.keys)}{'' if self.is_saved else ', not saved'}."
        self._status.content = (
            f'<p style="margin:4px 12px;font-size:13px">{html.escape(f"{state} {words}")}</p>'
        )


def _words(joint: Joint) -> str:
    return joint.name.lower().replace("_", " ")
