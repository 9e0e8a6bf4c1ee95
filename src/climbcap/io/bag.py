"""ROS 1 and ROS 2 bags and MCAP files, as topics of decoded messages."""

import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from climbcap.errors import InputError, needs_extra, reading

BAG_SUFFIXES = (".bag", ".mcap", ".db3")
_TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_NEARBY = 8


class Bag:
    def __init__(self, path: Path) -> None:
        with needs_extra("bags"):
            import mcap  # noqa: F401
            import rosbags  # noqa: F401
        self.path, self._own = path, threading.local()
        self.damaged: set[int] = set()
        """The ends of the chunks that were skipped."""
        self._is_mcap = path.suffix.lower() == ".mcap"
        with reading(path, "bag"):
            self.topics = self._mcap_topics() if self._is_mcap else self._bag_topics()
            """The type of each topic, such as `PointCloud2`."""

    def messages(self, *topics: str, start: int | None = None) -> Iterator[tuple[str, int, Any]]:
        """Each topic, time of recording in nanoseconds, and message; None for one that is damaged."""
        with reading(self.path, "bag"):
            for topic, time, kind, is_ros1, content in (self._mcap if self._is_mcap else self._bag)(
                topics, start
            ):
                store = self._stores[is_ros1]
                try:
                    message = (store.deserialize_ros1 if is_ros1 else store.deserialize_cdr)(content, kind)
                except Exception:  # Whatever the generated decoder trips over.
                    message = None
                yield topic, time, message

    def message(self, topic: str, times: np.ndarray, place: int) -> Any:
        """The topic's message at `place` among all of its `times` of recording. Reading in order is fast."""
        position, cursor = vars(self._own).get(topic, (len(times), None))
        if not position <= place < position + _NEARBY:
            position, cursor = (
                int(np.searchsorted(times, times[place])),
                self.messages(topic, start=int(times[place])),
            )
        found = next(islice(cursor, place - position, None), (None,))[-1]
        vars(self._own)[topic] = (place + 1, cursor)
        if found is None:
            raise InputError(f"{self.path}: message {place} of {topic} is damaged")
        return found

    @cached_property
    def _stores(self) -> dict[bool, Any]:
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore

        ros1 = get_typestore(Stores.ROS1_NOETIC)
        ros1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF_MESSAGE))
        return {True: ros1, False: get_typestore(Stores.LATEST)}

    @property
    def _reader(self) -> Any:
        """One for each thread, kept open: a large ROS 1 bag takes seconds to index."""
        if not hasattr(self._own, "reader"):
            from rosbags import rosbag1, rosbag2

            reader = (rosbag1 if self.path.suffix.lower() == ".bag" else rosbag2).Reader(self.path)
            reader.open()
            weakref.finalize(self, _close, reader)
            self._own.reader = reader
        return self._own.reader

    def _bag_topics(self) -> dict[str, str]:
        return {
            each.topic: each.msgtype.rpartition("/")[2] for each in self._reader.connections if each.msgcount
        }

    def _bag(self, topics: tuple[str, ...], start: int | None) -> Iterator[tuple[str, int, str, bool, bytes]]:
        wanted = [each for each in self._reader.connections if each.topic in topics]
        for connection, time, content in self._reader.messages(wanted, start) if wanted else ():
            yield connection.topic, time, connection.msgtype, self.path.suffix.lower() == ".bag", content

    def _mcap_topics(self) -> dict[str, str]:
        from mcap.exceptions import McapError
        from mcap.reader import make_reader

        try:
            with self.path.open("rb") as file:
                summary = make_reader(file).get_summary()
        except (McapError, struct.error, OverflowError):
            summary = None
        if summary is None:
            raise InputError(
                f"{self.path}: has no index: it was cut short or left unfinished; try mcap recover"
            )
        self._chunks = sorted(
            (chunk.message_start_time, chunk.message_end_time) for chunk in summary.chunk_indexes
        )
        counts = summary.statistics.channel_message_counts if summary.statistics else summary.channels
        return {
            channel.topic: summary.schemas[channel.schema_id].name.rpartition("/")[2]
            for number, channel in summary.channels.items()
            if channel.message_encoding in ("ros1", "cdr") and counts.get(number)
        }

    def _mcap(
        self, topics: tuple[str, ...], start: int | None
    ) -> Iterator[tuple[str, int, str, bool, bytes]]:
        from mcap.reader import make_reader

        start, latest = start or 0, (start or 0) - 1
        while topics:
            try:
                with self.path.open("rb") as file:
                    for schema, channel, message in make_reader(file).iter_messages(
                        topics, starting_at=start
                    ):
                        package, *_, name = schema.name.split("/") if schema else ("", "")
                        latest, is_ros1 = message.log_time, channel.message_encoding == "ros1"
                        yield channel.topic, latest, f"{package}/msg/{name}", is_ros1, message.data
                return
            except OSError:
                raise
            except Exception:  # Each decompressor has errors of its own. Go on after the chunk that was due.
                if (
                    due := next((end for _, end in self._chunks if end > max(latest, start - 1)), None)
                ) is None:
                    raise
                self.damaged.add(due)
                start = due + 1


def _close(reader: Any) -> None:
    with suppress(Exception):  # SQLite objects to being closed from another thread.
        reader.close()
