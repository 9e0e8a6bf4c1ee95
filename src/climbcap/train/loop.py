"""The training loop, on whatever Accelerate finds: a CPU, a GPU, or several processes."""

import hashlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate import Accelerator

from climbcap.errors import InputError, reading
from climbcap.io.atomic import staged
from climbcap.network.inputs import Inputs
from climbcap.network.model import Network
from climbcap.network.weights import write_network
from climbcap.progress import Progress
from climbcap.train.batches import STREAMS, Pool, draw_clips, training_batch, with_streams
from climbcap.train.curves import Report, write_curves
from climbcap.train.examples import Labels
from climbcap.train.losses import losses, placement_error
from climbcap.train.recipe import Recipe

WEIGHTS_NAME, CHECKPOINT_NAME = "weights.safetensors", "checkpoint.pt"
_WARM_UP, _WEIGHT_DECAY, _LONGEST_GRADIENT = 0.02, 0.05, 1.0
_VALIDATION_CLIPS = 160
Batch = TypeVar("Batch", Inputs, Labels)


def fit(
    network: Network,
    pools: list[Pool],
    validation: list[Pool],
    recipe: Recipe,
    folder: Path,
    progress: Progress,
) -> list[Report]:
    """Train `network` into `folder`, going on from the checkpoint there if there is one."""
    accelerator = Accelerator()
    groups: list[dict[str, Any]] = [
        {
            "params": [values for values in network.parameters() if values.ndim > 1],
            "weight_decay": _WEIGHT_DECAY,
        },
        {"params": [values for values in network.parameters() if values.ndim == 1], "weight_decay": 0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    model, optimiser = accelerator.prepare(network.train(), adam)
    job = asdict(recipe) | {
        "processes": accelerator.num_processes,
        "data and first weights": _digest(network, pools),
    }
    reports = _resume(folder / CHECKPOINT_NAME, job, network, adam)
    recent: list[dict[str, float]] = []
    for step in range(int(reports[-1]["step"]) if reports else 0, recipe.steps):
        progress("Training", step, recipe.steps)
        rng = np.random.default_rng([recipe.seed, step, accelerator.process_index])
        inputs, labels = training_batch(pools, recipe.clips, recipe.stream_dropout, rng)
        inputs, labels = _moved(inputs, accelerator.device), _moved(labels, accelerator.device)
        done = (step + 1) / (recipe.steps + 1)
        for group in adam.param_groups:
            group["lr"] = recipe.learning_rate * min(done / _WARM_UP, 1 - done)
        found = losses(model(inputs), inputs, labels, network.keypoints)
        optimiser.zero_grad()
        accelerator.backward(sum(found.values()))
        accelerator.clip_grad_norm_(network.parameters(), _LONGEST_GRADIENT)
        optimiser.step()
        recent.append({name: loss.item() for name, loss in found.items()})
        if (step + 1) % recipe.report_every == 0 or step + 1 == recipe.steps:
            means = {f"loss {name}": float(np.mean([each[name] for each in recent])) for name in found}
            if not np.isfinite(sum(means.values())):
                raise InputError(f"{folder}: training diverged by step {step + 1}; lower the learning rate")
            reports.append({"step": step + 1} | means | validate(network, validation))
            recent.clear()
            if accelerator.is_main_process:
                _save(folder, job, network, adam, reports)
    accelerator.wait_for_everyone()
    progress("Training", recipe.steps, recipe.steps)
    return reports


@torch.no_grad()
def validate(network: Network, pools: list[Pool]) -> Report:
    """Placement error in mm with each set of streams, on the same clips every time."""
    if not pools:
        return {}
    device = next(network.parameters()).device
    inputs, labels = draw_clips(pools, _VALIDATION_CLIPS, np.random.default_rng(0))
    inputs, labels, report = (
        replace(inputs, appearance=inputs.appearance[..., :0]),
        _moved(labels, device),
        {},
    )
    for name, streams in STREAMS.items():
        seen = _moved(with_streams(inputs, *map(torch.tensor, streams)), device)
        report[f"mm {name}"] = 1000 * placement_error(network(seen), seen, labels, network.keypoints).item()
    return report


def _moved(batch: Batch, device: torch.device) -> Batch:
    return replace(batch, **{name: values.to(device) for name, values in vars(batch).items()})


def _digest(network: Network, pools: list[Pool]) -> str:
    digest = hashlib.sha256()
    for values in (*network.parameters(), *(pool.columns["trans"] for pool in pools)):
        digest.update(values.detach().cpu().numpy().tobytes())
    return digest.hexdigest()


def _resume(
    path: Path, job: dict[str, object], network: Network, adam: torch.optim.Optimizer
) -> list[Report]:
    if not path.exists():
        if (weights := path.with_name(WEIGHTS_NAME)).exists():
            raise InputError(f"{weights}: would be replaced; choose another folder")
        return []
    with reading(path, "checkpoint"):
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        if changed := [name for name, value in job.items() if checkpoint["job"].get(name) != value]:
            raise InputError(f"{path}: is of a run with other {', '.join(changed)}; choose another folder")
        network.load_state_dict(checkpoint["network"])
        adam.load_state_dict(checkpoint["adam"])
    return checkpoint["reports"]


def _save(
    folder: Path, job: dict[str, object], network: Network, adam: torch.optim.Optimizer, reports: list[Report]
) -> None:
    state = {"job": job, "network": network.state_dict(), "adam": adam.state_dict(), "reports": reports}
    with staged(folder) as scratch:
        torch.save(state, scratch / CHECKPOINT_NAME)
        write_network(scratch / WEIGHTS_NAME, network)
        write_curves(scratch, reports)
