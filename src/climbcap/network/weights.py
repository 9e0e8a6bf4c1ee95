"""Storing the network. Its size and its body go with its weights."""

from dataclasses import asdict
from pathlib import Path

from climbcap.body.markers import place_markers
from climbcap.errors import InputError, reading
from climbcap.io.body_file import DEFAULT_BODY, default_body
from climbcap.io.tensor_file import read_tensors, write_tensors
from climbcap.network.model import Network, Size

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
FORMAT_VERSION = 1


def write_network(path: Path, network: Network) -> None:
    """In half precision, which halves the file."""
    about = {"format_version": FORMAT_VERSION, "body": DEFAULT_BODY, "size": asdict(network.size)}
    write_tensors(
        path, {name: values.detach().cpu().half() for name, values in network.state_dict().items()}, about
    )


def read_network(path: Path | None) -> Network:
    """The weights at `path`, or the shipped ones."""
    path = path or SHIPPED_WEIGHTS
    tensors, about = read_tensors(path)
    if about is None:
        raise InputError(f"{path}: holds no climbcap weights")
    with reading(path, "weights file"):
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path}: has format version {about['format_version']}; upgrade climbcap to read it"
            )
        network = Network(place_markers(default_body()), Size(**about["size"]))
        network.load_state_dict(tensors)
    return network.eval()
