"""How a workload of afx-bench is described to its peers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MEGA = 1 << 20

Array = Any


@dataclass(frozen=True)
class Input:
    """An array that is uniform on [low, high), with `diagonal` added to its diagonal."""

    shape: tuple[int, ...]
    low: float = -1
    high: float = 1
    dtype: str = "float32"
    diagonal: float = 0
    symmetric: bool = True  # With a diagonal, its transpose is added too.
    shrinks: bool = True  # --shrink divides its first axis.


@dataclass(frozen=True)
class Workload:
    """`formula` takes a namespace of functions, and then the inputs.

    If there is a `loop`, that is timed. It takes the compiled formula, and then the inputs.
    """

    formula: Callable[..., Any]
    inputs: list[Input]
    loop: Callable[..., Any] | None = None
    needs: str = "exp"  # A peer without this function is left out.
    count: int = 0  # A size that no input gives. It shrinks, and `formula` takes it by name.
