"""The programs of gradients.cpp, for JAX: each is one jax.jit, and its loops are lax.scan."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from programs.frameworks import Array, Framework, Jax, Run, noise, norm
from programs.loops import seismic


def differentiated(f: Jax, loss: Callable[..., Array], start: Any, *data: Array) -> Run:
    def run(*arguments: Any) -> Sequence[Any]:
        gradient = f.jax.grad(loss)(*arguments)
        return sum(map(norm, f.jax.tree.leaves(gradient))), gradient

    return partial(f.whole(run), *f.jax.tree.map(f.floats, (start, *data)))


def mixture(f: Jax, small: bool) -> Run:
    n, k, d = (50, 3, 4) if small else (65536, 32, 32)
    xp, logsumexp = f.xp, f.jax.nn.logsumexp

    def likelihood(parameters: Sequence[Array], x: Array) -> Array:
        weights, means, log_diagonals, below = parameters
        factors = xp.tril(below, -1) + xp.exp(log_diagonals)[:, None] * xp.eye(d)
        white = (x - means[:, None]) @ factors.mT
        scores = (weights + log_diagonals.sum(1))[:, None] - 0.5 * xp.square(white).sum(2)
        return logsumexp(scores, 0).sum() - n * logsumexp(weights)

    start = [0.1 * noise([k], 2), noise([k, d], 3), 0.1 * noise([k, d], 4)]
    return differentiated(f, likelihood, [*start, 0.1 * noise([k, d, d], 5)], noise([n, d], 1))


def bundle_adjustment(f: Jax, small: bool) -> Run:
    n, xp = 40 if small else 2**20, f.xp
    cameras = 0.1 * noise([3 if small else 1000, 11], 1) + np.array(
        [0, 0, 0.3, 0, 0, -5, 2, 0, 0, 0, 0]
    )

    def projected(camera: Array, point: Array) -> Array:
        x, angle = point - camera[3:6], norm(camera[:3])
        w, cosine = camera[:3] / angle, xp.cos(angle)
        turned = x * cosine + xp.cross(w, x) * xp.sin(angle) + w * (w * x).sum() * (1 - cosine)
        p = turned[:2] / turned[2]
        r2 = xp.square(p).sum()
        return p * (1 + camera[9] * r2 + camera[10] * r2 * r2) * camera[6] + camera[7:9]

    def run(cameras: Array, points: Array, by_camera: Array, of_point: Array) -> Sequence[Any]:
        both = f.jax.vmap(f.jax.jacrev(projected, (0, 1)))(cameras[by_camera], points[of_point])
        return norm(both[0][-40:]) + norm(both[1][-40:]), both

    indices = f.ints(np.arange(n) * 7919 % len(cameras)), f.ints(np.arange(n) // 4)
    return partial(f.whole(run), f.floats(cameras), f.floats(noise([n // 4, 3], 2)), *indices)


def lstm(f: Jax, small: bool) -> Run:
    steps, batch, size, width = (12, 3, 5, 8) if small else (200, 64, 256, 512)
    xp, sigmoid = f.xp, f.jax.nn.sigmoid

    def loss(parameters: Sequence[Array], xs: Array) -> Array:
        from_input, from_state, bias, to_output = parameters

        def step(state: Sequence[Array], x: Array) -> tuple[Sequence[Array], Array]:
            h, c = state
            gates = xp.split(x @ from_input + h @ from_state + bias, 4, 1)
            c = sigmoid(gates[0]) * c + sigmoid(gates[1]) * xp.tanh(gates[2])
            h = sigmoid(gates[3]) * xp.tanh(c)
            return (h, c), h

        states = f.jax.lax.scan(step, (f.zeros(batch, width),) * 2, xs[:-1])[1]
        return xp.square(states @ to_output - xs[1:]).mean()

    start = [
        noise([size, 4 * width], 2) / math.sqrt(size),
        noise([width, 4 * width], 3) / math.sqrt(width),
        0.1 * noise([4 * width], 4),
        noise([width, size], 5) / math.sqrt(width),
    ]
    return differentiated(f, loss, start, noise([steps + 1, batch, size], 1))


def seismic_inversion(f: Jax, small: bool) -> Run:
    _, staged, (c2, wavelet) = seismic(f.xp, f.jax.lax, small)

    def energy(velocity: Array, wavelet: Array) -> Array:
        return f.xp.square(staged(f.xp.square(velocity), wavelet)[1]).sum()

    return differentiated(f, energy, np.sqrt(c2), wavelet)


def in_jax_only(program: Callable[[Jax, bool], Run]) -> Callable[[Framework, bool], Run | None]:
    return lambda f, small: program(f, small) if isinstance(f, Jax) else None


GRADIENTS = {
    "grad_mixture": in_jax_only(mixture),
    "grad_bundle": in_jax_only(bundle_adjustment),
    "grad_lstm": in_jax_only(lstm),
    "grad_seismic": in_jax_only(seismic_inversion),
}
