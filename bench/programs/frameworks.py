"""What the jobs need of PyTorch and of JAX, under common names."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

Array = Any
Function = Callable[..., Any]
Run = Callable[[], Sequence[Any]]  # Gives its check, and then its other results.


def noise(shape: Sequence[int], seed: int) -> Array:
    """Give NumPy's copy of the noise of program.hpp."""
    h = np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)
    h = (h ^ (h >> 16)) * np.uint32(0x7FEB352D)
    h = (h ^ (h >> 15)) * np.uint32(0x846CA68B)
    return (((h >> 8).astype(np.float32) / 16777216 - 0.5) * 3.4641016).reshape(shape)


def neighbours(u: Array) -> Array:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def norm(x: Array) -> Array:
    return (x * x).sum() ** 0.5


class Framework(Protocol):
    """JAX compiles a `whole` run, loops and all. PyTorch compiles each `part`, and Python loops."""

    xp: Any
    needs_fixed_shapes: bool

    def whole(self, run: Function, donated: int | None = None) -> Function: ...
    def part(self, body: Function, *, any_size: bool = False) -> Function: ...
    def loop(self, count: int, body: Function, state: Any) -> Any: ...
    def recur(self, a: Array, x: Array) -> Array: ...
    def wait(self, results: Any) -> None: ...
    def floats(self, values: Any) -> Array: ...
    def ints(self, values: Any) -> Array: ...
    def zeros(self, *shape: int) -> Array: ...
    def truncated(self, x: Array) -> Array: ...
    def softmax(self, x: Array) -> Array: ...
    def variance(self, x: Array) -> Array: ...
    def pad(self, x: Array, width: int, *, edge: bool = False) -> Array: ...
    def set(self, x: Array, at: Any, values: Array) -> Array: ...
    def add(self, x: Array, at: Any, values: Array) -> Array: ...
    def set_rows(self, x: Array, rows: Array, values: Array) -> Array: ...


class Jax:
    needs_fixed_shapes = True

    def __init__(self) -> None:
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax = jax
        self.xp: Any = jax.numpy

    def whole(self, run: Function, donated: int | None = None) -> Any:
        return self.jax.jit(run, donate_argnums=donated)

    def part(self, body: Function, *, any_size: bool = False) -> Function:
        return body

    def loop(self, count: int, body: Function, state: Any) -> Any:
        return self.jax.lax.fori_loop(0, count, body, state)

    def recur(self, a: Array, x: Array) -> Array:
        start = self.xp.zeros_like(x[0])
        return self.jax.lax.scan(lambda h, ax: (ax[0] * h + ax[1],) * 2, start, (a, x))[1]

    def wait(self, results: Any) -> None:
        self.jax.block_until_ready(results)

    def floats(self, values: Any) -> Array:
        return self.xp.asarray(values, "float32")

    def ints(self, values: Any) -> Array:
        return self.xp.asarray(values, "int32")

    def zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, "float32")

    def truncated(self, x: Array) -> Array:
        return x.astype("int32")

    def softmax(self, x: Array) -> Array:
        return self.jax.nn.softmax(x, -1)

    def variance(self, x: Array) -> Array:
        return x.var(-1, keepdims=True)

    def pad(self, x: Array, width: int, *, edge: bool = False) -> Array:
        return self.xp.pad(x, width, "edge" if edge else "constant")

    def set(self, x: Array, at: Any, values: Array) -> Array:
        return x.at[at].set(values)

    def add(self, x: Array, at: Any, values: Array) -> Array:
        return x.at[at].add(values)

    def set_rows(self, x: Array, rows: Array, values: Array) -> Array:
        return self.jax.lax.dynamic_update_slice_in_dim(x, values, rows[0], 1)


class Torch:
    def __init__(self, *, compiled: bool) -> None:
        import torch

        torch.set_grad_enabled(False)
        torch.set_float32_matmul_precision("highest")
        self.xp: Any = torch
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.needs_fixed_shapes = compiled

    def whole(self, run: Function, donated: int | None = None) -> Function:
        return run

    def part(self, body: Function, *, any_size: bool = False) -> Any:
        return self.xp.compile(body, dynamic=any_size) if self.needs_fixed_shapes else body

    def loop(self, count: int, body: Function, state: Any) -> Any:
        for i in range(count):
            state = body(i, state)
        return state

    def recur(self, a: Array, x: Array) -> Array:
        out, h = self.xp.empty_like(x), self.xp.zeros_like(x[0])
        for t in range(len(x)):  # Compiling gains nothing on one operation.
            h = self.xp.addcmul(x[t], a[t], h, out=out[t])
        return out

    def wait(self, results: Any) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def floats(self, values: Any) -> Array:
        return self.xp.as_tensor(values, dtype=self.xp.float32, device=self.device)

    def ints(self, values: Any) -> Array:
        return self.xp.as_tensor(values, dtype=self.xp.int64, device=self.device)

    def zeros(self, *shape: int) -> Array:
        return self.xp.zeros(shape, device=self.device)

    def truncated(self, x: Array) -> Array:
        return x.long()

    def softmax(self, x: Array) -> Array:
        return x.softmax(-1)

    def variance(self, x: Array) -> Array:
        return x.var(-1, correction=0, keepdim=True)

    def pad(self, x: Array, width: int, *, edge: bool = False) -> Array:
        mode = "replicate" if edge else "constant"
        return self.xp.nn.functional.pad(x[None], (width,) * 4, mode)[0]

    def set(self, x: Array, at: Any, values: Array) -> Array:
        x[at] = values
        return x

    def add(self, x: Array, at: Any, values: Array) -> Array:
        x[at] += values
        return x

    def set_rows(self, x: Array, rows: Array, values: Array) -> Array:
        return x.index_copy_(1, rows, values)
