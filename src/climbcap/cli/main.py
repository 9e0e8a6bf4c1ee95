"""The `climbcap` command."""

import gc
import sys
from typing import Any

import tyro
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

from climbcap.cli import capturing, labelling, learning, presenting
from climbcap.errors import InputError
from climbcap.settings import Pick, PickPoint

_COMMANDS = (
    *(capturing.capture, capturing.batch, presenting.overlay, presenting.view),
    *(presenting.report, presenting.compare, presenting.export),
    *(labelling.calibrate, labelling.annotate, labelling.review, labelling.repair),
    *(capturing.evaluate, capturing.simulate, capturing.demo),
    *(learning.train, learning.adapt, learning.experiments),
)
_INTERRUPTED = 130
_registry = ConstructorRegistry()


_PICKS: dict[Any, tuple[type, str, int]] = {
    Pick | None: (Pick, "U,V[,SECONDS]", 2),
    PickPoint | None: (PickPoint, "X,Y,Z[,SECONDS]", 3),
}


@_registry.primitive_rule
def _pick_rule(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    if not (found := [each for kind, each in _PICKS.items() if info.type == kind]):
        return None
    kind, form, count = found[0]

    def parse(words: list[str]) -> Any:
        if len(numbers := words[0].split(",")) not in (count, count + 1):
            raise ValueError(f"expected {form}")
        return kind(*map(float, numbers))

    return PrimitiveConstructorSpec(
        nargs=1,
        metavar=form,
        instance_from_str=parse,
        is_instance=lambda value: value is None or isinstance(value, kind),
        str_from_instance=lambda value: [str(value)],
    )


def main(args: list[str] | None = None) -> int:
    try:
        tyro.extras.subcommand_cli_from_dict(
            {command.__name__: command for command in _COMMANDS},
            prog="climbcap",
            description="Motion capture for rock climbing, in world coordinates.",
            args=args,
            registry=_registry,
        )
    except InputError as error:
        print(f"climbcap: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def script() -> int:
    """`main` as a whole process. Collecting among torch's million objects would cost a second, to no gain."""
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    return status
