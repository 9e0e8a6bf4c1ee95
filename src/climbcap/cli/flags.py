"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

from tyro.conf import FlagCreatePairsOff, Positional, arg

Out = Annotated[Path, arg(aliases=["-o"], metavar="OUT")]
Result = Annotated[Positional[Path], arg(metavar="OUT")]
Take = Annotated[Positional[Path], arg(metavar="TAKE")]
Takes = Annotated[Positional[tuple[Path, ...]], arg(metavar="TAKES")]
Switch = FlagCreatePairsOff[bool]
