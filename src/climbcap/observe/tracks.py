"""Following everything that moves in front of the static scene, scan by scan."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from climbcap.observe.background import Background
from climbcap.observe.clusters import LARGEST_PERSON, extent, find_clusters, parted
from climbcap.parallel import mapped
from climbcap.progress import Progress, counted
from climbcap.take import Cloud, Scans
from climbcap.timeline import runs

KEPT_POINTS = 256
_LEAST_POINTS = 6
_WHOLE_PERSON = 0.95
_ARM_REACH = 1.15
_LIMB_SHARE = 0.25
_FAINT_REACH = 0.25
_PATIENCE = 1.0
_TOP_SPEED = 5.0
_LONGEST_SWEEP = 0.25
_ROCKING = 0.05


@dataclass(frozen=True)
class Patch:
    """One object in one scan."""

    time: float
    """When the sweep crossed it."""
    points: np.ndarray
    """At most `KEPT_POINTS`, in random order."""
    count: int
    centre: np.ndarray
    extent: float


@dataclass(eq=False)
class Track:
    patches: dict[int, Patch] = field(default_factory=dict)
    """By scan, in rising order."""

    @property
    def first(self) -> Patch:
        return next(iter(self.patches.values()))

    @property
    def last(self) -> Patch:
        return next(reversed(self.patches.values()))

    @property
    def centres(self) -> np.ndarray:
        return np.array([patch.centre for patch in self.patches.values()])

    @property
    def extent(self) -> float:
        return float(np.quantile([patch.extent for patch in self.patches.values()], 0.75))


def make_patch(cloud: Cloud, indices: np.ndarray, stamp: float) -> Patch:
    points = cloud.points[indices]
    delay = 0.0
    if cloud.times is not None:
        time = float(np.median(cloud.times[indices]))
        delay = next((delay for delay in (time, time - stamp) if abs(delay) < _LONGEST_SWEEP), 0.0)
    # Sorted first, so that the order of the points in the file does not matter.
    shuffled = np.random.default_rng(0).permutation(np.argsort(points[:, 0] + points[:, 1] * np.e))
    return Patch(stamp + delay, points[shuffled[:KEPT_POINTS]], len(points), points.mean(0), extent(points))


def track_objects(scans: Scans, background: Background, progress: Progress) -> tuple[list[Track], int]:
    """And how many scans were left out because the LiDAR rocked or froze."""
    behind, sums = np.zeros((2, len(scans.times)))
    tracks: dict[Track, None] = {}
    live: list[Track] = []

    def foreground(index: int) -> tuple[Cloud, int, list[np.ndarray]]:
        """The clear points and then the faint ones, how many are clear, and their clusters."""
        cloud = scans.read(index)
        sums[index] = cloud.points[::7].sum(dtype=float)
        clear, faint, behind[index] = background.split(cloud.points)
        return (
            cloud.select(np.append(clear, faint)),
            len(clear),
            find_clusters(cloud.points[clear], scans.origin),
        )

    found = counted(
        mapped(foreground, range(len(scans.times))), len(scans.times), "Tracking people", progress
    )
    for index, (stamp, (cloud, clear, clusters)) in enumerate(zip(scans.times, found, strict=True)):
        live = [track for track in live if stamp - track.last.time < _PATIENCE]
        points, faint = cloud.points[:clear], cloud.points[clear:]
        pieces = _claim(points, clusters, live, stamp, scans.origin)
        for track, members in _assemble(points, pieces).items():
            distance, _ = KDTree(points[members]).query(faint, distance_upper_bound=_FAINT_REACH)
            indices = np.concatenate([members, clear + np.flatnonzero(distance < np.inf)])
            track.patches[index] = make_patch(cloud, indices, stamp)
            if track not in tracks:
                tracks[track] = None
                live.append(track)
    is_false = behind > _ROCKING + 2 * np.quantile(behind, 0.75)
    # One repeat does no harm. Without noise, a scene at rest gives the same scan honestly.
    for repeats in runs((np.diff(sums, prepend=np.nan) == 0) & (sums != 0) & background.is_noisy):
        is_false[repeats] |= repeats.stop - repeats.start > 1
    for track in tracks:
        track.patches = {index: patch for index, patch in track.patches.items() if not is_false[index]}
    lasting = [track for track in tracks if len(track.patches) >= min(3, len(scans.times))]
    return _bridge_gaps(lasting), int(is_false.sum())


def _claim(
    points: np.ndarray, clusters: list[np.ndarray], live: list[Track], stamp: float, origin: np.ndarray
) -> list[tuple[Track | None, np.ndarray]]:
    """Each cluster with the track that was last there. People who touch share theirs: by trunk, or point by point."""
    distances = np.full((len(live) + 1, len(points)), np.inf)
    for row, track in zip(distances[1:], live, strict=True):
        away = stamp - track.last.time
        reach = min(0.3 + _TOP_SPEED * away, 1.2)
        # The penalty lets a track seen just now win over a stale one.
        row[:] = KDTree(track.last.points).query(points, distance_upper_bound=reach)[0] + 0.5 * away
    nearest = distances.argmin(0)
    pieces: list[tuple[Track | None, np.ndarray]] = []
    for cluster in clusters:
        if (sides := parted(points[cluster], origin)) is not None:
            halves = cluster[sides], cluster[~sides]
            shares = np.array(
                [np.bincount(nearest[half], minlength=len(distances))[1:] / len(half) for half in halves]
            )
            for own, other, half in zip(shares, shares[::-1], halves, strict=True):
                claims = own * (own > other)
                pieces.append((live[claims.argmax()] if claims.any() else None, half))
            continue
        votes = np.bincount(nearest[cluster], minlength=len(distances))[1:]
        whole = [k for k in np.flatnonzero(votes > 0.1 * len(cluster)) if live[k].last.extent > _WHOLE_PERSON]
        if len(whole) > 1:
            owner = distances[np.add(whole, 1)][:, cluster].argmin(0)
            pieces += [(live[k], cluster[owner == place]) for place, k in enumerate(whole)]
        else:
            pieces.append((live[whole[0] if whole else votes.argmax()] if votes.any() else None, cluster))
    return pieces


def _assemble(points: np.ndarray, pieces: list[tuple[Track | None, np.ndarray]]) -> dict[Track, np.ndarray]:
    """Each track's points. A limb cut off by a shadow joins the body that it is within reach of."""
    bodies: dict[Track, tuple[np.ndarray, float, list[np.ndarray]]] = {}
    for track, members in sorted(pieces, key=lambda piece: -len(piece[1])):
        centre, size = points[members].mean(0), extent(points[members]) if len(members) > 2 else 0.0
        if size > LARGEST_PERSON:
            continue
        is_someone = track is not None and track not in bodies and track.last.extent > _WHOLE_PERSON
        hosts = [
            (host is not track, distance, parts)
            for host, (middle, host_size, parts) in bodies.items()
            if (distance := float(np.linalg.norm(centre - middle))) < _ARM_REACH
            and (
                len(members) < _LIMB_SHARE * len(parts[0])
                or (min(size, host_size) < _WHOLE_PERSON and not is_someone)
            )
        ]
        if hosts:
            min(hosts, key=lambda host: host[:2])[2].append(members)
        elif len(members) >= _LEAST_POINTS:
            bodies[Track() if track is None or track in bodies else track] = (centre, size, [members])
    return {track: np.concatenate(parts) for track, (_, _, parts) in bodies.items()}


def _bridge_gaps(tracks: list[Track]) -> list[Track]:
    """Join each track to one that ended earlier near where it begins: the same person, hidden meanwhile."""
    joined: list[Track] = []
    for track in tracks:
        options = []
        for earlier in joined if track.extent > _WHOLE_PERSON / 2 else ():
            gap = track.first.time - earlier.last.time
            distance = float(np.linalg.norm(track.first.centre - earlier.last.centre))
            if gap > 0 and distance < 1 + min(gap, 2.5) and earlier.extent > _WHOLE_PERSON / 2:
                options.append((distance + 0.2 * gap, earlier))
        if options:
            min(options, key=lambda option: option[0])[1].patches.update(track.patches)
        else:
            joined.append(track)
    return joined
