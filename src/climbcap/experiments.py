"""The paper's Tables 2 to 5, on any labelled takes."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from climbcap.errors import InputError, reading
from climbcap.evaluate.baseline import lifted_joints
from climbcap.evaluate.scores import LABELS, Convention, evaluate
from climbcap.io.body_file import load_body
from climbcap.io.motion_file import read_motion_arrays, write_motion
from climbcap.io.take_folder import open_take
from climbcap.io.truth import read_truth, truth_of
from climbcap.label.annotation import fit_with_suit
from climbcap.network.weights import read_network
from climbcap.observations import Observations
from climbcap.observe.observer import observe
from climbcap.pipeline import fit_observations
from climbcap.progress import Progress, counted, silent
from climbcap.settings import AnnotateSettings, Settings, TermWeights
from climbcap.take import Take

_FULL, _NETWORK, _LIFTED = "climbcap", "climbcap, network alone", "Landmarks lifted by depth"
_VIDEO, _LIDAR, _UNADAPTED = "climbcap, video alone", "climbcap, LiDAR alone", "Without adaptation"
_SUIT_VARIANTS = {
    "Without ST and GR": TermWeights(scene=0, gr=0),
    "With ST": TermWeights(gr=0),
    "With GR": TermWeights(scene=0),
    "With ST and GR": TermWeights(),
}
_SUIT_METRICS = ("placement_mm", "accel_m_per_s2", "accel_mm_per_frame2", "mpjpe_mm", "pa_mpjpe_mm")
_ABLATED_TERMS = ("lwd", "sds", "vlr")
_ABLATION_METRICS = (
    "placement_mm",
    "mpjpe_mm",
    "pa_mpjpe_mm",
    "pck_0.3",
    "wa_mpjpe_mm",
    "w_mpjpe_mm",
    "rte_percent",
)


@dataclass(frozen=True)
class Study:
    weights: Path | None = None
    adapted: Path | None = None
    methods: Sequence[Path] = ()
    convention: Convention = "wham"
    body: Path | None = None
    tables: Sequence[int] = (2, 3, 4, 5)
    """Table 2 needs takes with a suit."""


@dataclass(frozen=True)
class _Scored:
    frames: int
    is_vertical: bool
    by_method: dict[str, dict[str, float]]


def tables(takes: Sequence[Path], other: Sequence[Path], study: Study, progress: Progress = silent) -> str:
    if not takes:
        raise InputError("name at least one labelled take")
    for take in (*takes, *other):
        read_truth(truth_of(take), study.body, ["times", "joints"])
        if absent := [path for method in study.methods if not (path := _result_of(method, take)).is_file()]:
            raise InputError(f"{absent[0]}: no such file; each method needs a result for every take")
    jobs = [(take, True) for take in takes] + [(take, False) for take in other]
    with threadpool_limits(1, user_api="blas"):
        scored = [
            _score(take, study, ablate)
            for take, ablate in counted(jobs, len(jobs), "Scoring takes", progress)
        ]
    main, elsewhere = scored[: len(takes)], scored[len(takes) :]
    compared = [
        *(method.resolve().name for method in study.methods),
        _LIFTED,
        _VIDEO,
        _LIDAR,
        _NETWORK,
        _FULL,
    ]
    ablated = [_VIDEO, *(f"Without {term.upper()}" for term in _ABLATED_TERMS), _UNADAPTED, _FULL]
    scenes = {
        f"{name} scenes": [each for each in main if each.is_vertical == (name == "vertical")]
        for name in ("horizontal", "vertical")
    }
    layouts = [
        *(
            (2, name, group, [_FULL, *_SUIT_VARIANTS], _SUIT_METRICS)
            for name, group in _with_suits(scenes).items()
        ),
        *((3, name, group, compared, tuple(LABELS)) for name, group in scenes.items()),
        (4, "another data set", elsewhere, compared, tuple(LABELS)),
        (5, "ablations", main, ablated, _ABLATION_METRICS),
    ]
    parts = [
        _table(f"Table {number}, {name}", group, methods, metrics)
        for number, name, group, methods, metrics in layouts
        if number in study.tables
    ]
    return "\n\n".join([*filter(None, parts), f"Convention: {study.convention}."])


def _with_suits(scenes: dict[str, list[_Scored]]) -> dict[str, list[_Scored]]:
    return {
        name: [each for each in group if _SUIT_VARIANTS.keys() <= each.by_method.keys()]
        for name, group in scenes.items()
    }


def _score(take: Path, study: Study, ablate: bool) -> _Scored:
    truth = read_truth(truth_of(take), study.body, ["times", "joints"])
    opened = open_take(take)
    seen = observe(opened, Settings(), silent)
    hips = truth["joints"][truth.get("valid", np.ones(len(truth["times"]), bool)).astype(bool), 1:3].mean(1)
    # The paper parts its scenes by the main direction of travel.
    direction = np.linalg.eigh(np.cov(hips.T, bias=True))[1][:, -1]
    with tempfile.TemporaryDirectory() as scratch:
        by_method = {
            name: evaluate(path, truth_of(take), study.convention, study.body).values
            for name, path in _results(opened, seen, truth, study, ablate, Path(scratch) / "motion.npz")
        }
    return _Scored(len(hips), bool(abs(direction @ seen.up) > np.sqrt(0.5)), by_method)


def _results(
    take: Take,
    seen: Observations,
    truth: dict[str, np.ndarray],
    study: Study,
    ablate: bool,
    scratch: Path,
) -> Iterator[tuple[str, Path]]:
    """Each method's name and motion file. Every variant works from the same observations."""
    body, full = load_body(study.body), Settings(weights=study.adapted or study.weights)
    variants = {_FULL: (seen, full), _NETWORK: (seen, replace(full, refine=False))}
    if seen.has_lidar and seen.camera is not None and max(study.tables) > 2:
        # Video alone has no scale of its own, so it is told the height where the labels give it.
        height = body.height(truth["betas"]) if "betas" in truth and truth.get("body") == body.name else None
        variants[_VIDEO] = (
            seen.without_lidar(),
            replace(full, height=height and float(np.clip(height, 0.9, 2.3))),
        )
        variants[_LIDAR] = (seen.without_camera(), full)
        np.savez(
            scratch, times=seen.times, joints=lifted_joints(seen), valid=seen.usable & seen.landmarks.seen
        )
        yield _LIFTED, scratch
    if ablate and 5 in study.tables:
        variants |= {
            f"Without {term.upper()}": (seen, replace(full, term=TermWeights(**{term: 0})))
            for term in _ABLATED_TERMS
        }
    if ablate and 5 in study.tables and study.adapted:
        variants[_UNADAPTED] = (seen, replace(full, weights=study.weights))
    for name, (given, settings) in variants.items():
        fit = fit_observations(take.times, given, read_network(settings.weights), body, settings, silent)
        write_motion(scratch, fit.motion)
        yield name, scratch
        if name == _FULL and ablate and 2 in study.tables and take.read_suit is not None:
            recording = take.read_suit()
            for variant, term in _SUIT_VARIANTS.items():
                write_motion(
                    scratch,
                    fit_with_suit(
                        fit, recording, take.wall, body, None, AnnotateSettings(term=term), silent
                    ).motion,
                )
                yield variant, scratch
    for method in study.methods:
        yield method.resolve().name, _with_joints(_result_of(method, take.path), study.body, scratch)


def _result_of(method: Path, take: Path) -> Path:
    return method / f"{take.resolve().name.removesuffix('.pkl')}.npz"


def _with_joints(path: Path, body_path: Path | None, scratch: Path) -> Path:
    """Another method's file as it is if it holds joints, and else with its SMPL parameters posed."""
    arrays = read_motion_arrays(path, ["times"])
    if "joints" in arrays:
        return path
    if body_path is None or not {"poses", "trans", "betas"} <= arrays.keys():
        raise InputError(
            f"{path}: needs joints, or else poses, trans and betas and the SMPL file given with --body"
        )
    body = load_body(body_path)
    with reading(path, "motion file"):
        betas = np.atleast_2d(arrays["betas"]).mean(0)[: body.shape_count]
        joints = body.pose_smpl(arrays["poses"], arrays["trans"], betas).joints.numpy()
    np.savez(
        scratch,
        allow_pickle=False,
        **arrays | {"joints": joints, "betas": betas, "body": np.array(body.name)},
    )
    return scratch


def _table(title: str, takes: list[_Scored], methods: Sequence[str], metrics: Sequence[str]) -> str:
    """Markdown, with each metric pooled over the takes' frames; empty without takes."""

    def pooled(method: str, metric: str) -> float | None:
        found = [
            (each.by_method[method][metric], each.frames)
            for each in takes
            if metric in each.by_method.get(method, {})
        ]
        return (
            float(np.average([value for value, _ in found], weights=[count for _, count in found]))
            if found
            else None
        )

    if not takes:
        return ""
    methods = [method for method in methods if any(method in each.by_method for each in takes)]
    metrics = [metric for metric in metrics if any(pooled(method, metric) is not None for method in methods)]
    rows = [["Method", *(LABELS[metric] for metric in metrics)], ["---"] * (len(metrics) + 1)]
    for method in methods:
        cells = [(pooled(method, metric), 1 if metric.endswith("_mm") else 2) for metric in metrics]
        rows.append([method, *("" if value is None else f"{value:.{digits}f}" for value, digits in cells)])
    return "\n".join([f"### {title} ({len(takes)} takes)", "", *(f"| {' | '.join(row)} |" for row in rows)])
