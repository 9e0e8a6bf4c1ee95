"""The viewer's controls and its clock."""

import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import viser

from climbcap.errors import InputError
from climbcap.io.take_folder import frames_of
from climbcap.label.editing import Edit
from climbcap.present.viewer.editor import Editor
from climbcap.present.viewer.footage import Footage
from climbcap.present.viewer.server import start_server
from climbcap.present.viewer.stage import Stage
from climbcap.timeline import nearest

_TICK = 1 / 30
_SPEEDS = {"Normal": 1.0, "Half": 0.5, "Quarter": 0.25}


class Viewer:
    """Serves from its creation until `close`."""

    def __init__(
        self, out: Path, host: str = "127.0.0.1", port: int = 8080, take: Path | None = None
    ) -> None:
        edit = Edit.open(out)
        self.notes = []
        try:
            frames = frames_of(edit.base, take)
        except InputError as error:
            if take is not None:
                raise
            frames = None
            self.notes.append(f"No video: {error}")
        self.server = start_server(host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server.get_port()}"
        self._times, gui = edit.motion.times, self.server.gui
        gui.configure_theme(show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        self.stage = Stage(self.server.scene, edit.base)
        self.stage.take_up(edit.motion)
        self.row, self._shown = int(edit.motion.valid.argmax()), False
        self._started: tuple[float, float] | None = None
        self.stage.aim(self.server.initial_camera, "Angle", self.row)
        self._picture = gui.add_image(np.zeros((2, 2, 3), np.uint8), format="jpeg", visible=False)
        self._add_controls(gui, edit.base.seen.has_lidar)
        self.editor = Editor(self.server, self.stage, edit, self.go_to)
        self._footage = frames and Footage(frames, edit.base.seen, self._await_picture)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def go_to(self, row: int) -> None:
        self._play(False)
        self.row, self._shown = int(np.clip(row, 0, len(self._times) - 1)), False

    def close(self) -> Path | None:
        """Stop serving. Key frames that were not saved go to a file of their own, whose path is returned."""
        self._closing.set()
        self._thread.join()
        if self._footage:
            self._footage.close()
        self.server.stop()
        return None if self.editor.is_saved else self.editor.edit.set_aside()

    def _add_controls(self, gui: viser.GuiApi, has_lidar: bool) -> None:
        self._slider = gui.add_slider("Frame", 0, max(len(self._times) - 1, 1), 1, self.row)
        self._slider.on_update(lambda event: self.go_to(self._slider.value) if event.client else None)
        self._clock = gui.add_text("Time", "", disabled=True)
        self._play_button = gui.add_button("Play")
        self._play_button.on_click(lambda _: self._play(self._started is None))
        steps = gui.add_button_group("Step", ["Back", "Forward"], hint="Or the keys J and L; K plays")
        steps.on_click(lambda _: self.go_to(self.row + (1 if steps.value == "Forward" else -1)))
        gui.add_command("Step back", hotkey="J").on_trigger(lambda _: self.go_to(self.row - 1))
        gui.add_command("Step forward", hotkey="L").on_trigger(lambda _: self.go_to(self.row + 1))
        gui.add_command("Play or pause", hotkey="K").on_trigger(lambda _: self._play(self._started is None))
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS))
        self._speed.on_update(lambda _: self._play(self._started is not None))
        views = gui.add_button_group("View", ["Front", "Side", "Angle"])
        views.on_click(
            lambda event: self.stage.aim(event.client.camera, views.value, self.row) if event.client else None
        )
        for name, layer, is_there in (
            ("LiDAR points", self.stage.points, has_lidar),
            ("Trail", self.stage.trail, True),
        ):
            gui.add_checkbox(name, True, visible=is_there).on_update(partial(_show_layer, layer))

    def _play(self, playing: bool) -> None:
        if playing and self.row == len(self._times) - 1:
            self.row = 0
        self._started = (time.monotonic(), float(self._times[self.row])) if playing else None
        self._play_button.label = "Pause" if playing else "Play"

    def _await_picture(self) -> None:
        self._shown = self._shown and self._picture.visible

    def _run(self) -> None:
        """The one thread that poses, so that a fast scrub shows only its latest frame."""
        while not self._closing.wait(_TICK):
            if started := self._started:
                elapsed = (time.monotonic() - started[0]) * _SPEEDS[self._speed.value]
                moment = self._times[0] + (started[1] - self._times[0] + elapsed) % (
                    np.ptp(self._times) + _TICK
                )
                self.row, self._shown = int(nearest(self._times, np.array(moment))), False
            if not self._shown:
                self._shown = True
                self._show(self.row)

    def _show(self, row: int) -> None:
        image = self._footage.at(self._times[row]) if self._footage else None
        with self.server.atomic():
            self.stage.pose(row)
            self.editor.pose(row)
            self._slider.value = row  # type: ignore[misc]
            words = f"{self._times[row]:.3f} s{'' if self.stage.motion.valid[row] else ', not observed'}"
            self._clock.value = words  # type: ignore[misc]
            self._picture.visible = image is not None
            if image is not None:
                self._picture.image = image


def _show_layer(layer: viser.SceneNodeHandle, event: viser.GuiEvent) -> None:
    layer.visible = event.target.value
