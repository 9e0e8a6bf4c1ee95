"""The `climbcap` command."""

import sys

import tyro
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

from climbcap.cli import capturing, labelling, learning, presenting
from climbcap.errors import InputError
from climbcap.settings import Pick

_COMMANDS = (
    *(capturing.capture, presenting.overlay, presenting.view),
    *(presenting.report, presenting.compare, presenting.export),
    *(labelling.calibrate, labelling.annotate, labelling.review, labelling.repair),
    *(capturing.evaluate, capturing.simulate, capturing.demo),
    *(learning.train, learning.adapt, learning.experiments),
)
_INTERRUPTED = 130
_registry = ConstructorRegistry()


@_registry.primitive_rule
def _pick_rule(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    if info.type != Pick | None:
        return None
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="U,V[,SECONDS]",
        instance_from_str=lambda words: _parse_pick(words[0]),
        is_instance=lambda value: value is None or isinstance(value, Pick),
        str_from_instance=lambda value: [str(value)],
    )


def _parse_pick(text: str) -> Pick:
    numbers = text.split(",")
    if len(numbers) not in (2, 3):
        raise ValueError("expected U,V or U,V,SECONDS, such as 761,215")
    return Pick(*map(float, numbers))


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
