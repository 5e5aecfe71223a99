"""The jobs of simulations.cpp, for PyTorch and JAX."""

from __future__ import annotations

import itertools
from functools import partial

import numpy as np

from programs.frameworks import Array, Framework, Run, neighbours, noise, norm

INNER = np.s_[1:-1, 1:-1]
Arrays = list[Array]


def lbm(f: Framework, small: bool) -> Run:
    xp, n = f.xp, 32 if small else 2048
    moves = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
    cx, cy = f.floats(np.transpose(moves).reshape(2, 9, 1, 1))
    weights = f.floats(np.reshape([16, 4, 4, 4, 4, 1, 1, 1, 1], (9, 1, 1)) / 36)
    opposite, x = f.ints([0, 3, 4, 1, 2, 7, 8, 5, 6]), f.ints(np.arange(n))
    disc = (x - n // 4) ** 2 + (x[:, None] - n // 2) ** 2 < n * n // 64

    def equilibrium(rho: Array, ux: Array, uy: Array) -> Array:
        cu = 3 * (cx * ux + cy * uy)
        return weights * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy))

    @f.part
    def step(flow: Array, solid: Array) -> Array:
        rho = flow.sum(0)
        ux, uy = (flow * cx).sum(0) / rho, (flow * cy).sum(0) / rho
        post = xp.where(solid, flow[opposite], flow + 1.7 * (equilibrium(rho, ux, uy) - flow))
        return xp.stack([xp.roll(post[i], move, (1, 0)) for i, move in enumerate(moves)])

    def run(flow: Array, solid: Array) -> Arrays:
        flow = f.loop(20, lambda _, flow: step(flow, solid), flow)
        return [(flow[1] - flow[3]).mean(), flow]

    return partial(f.whole(run), equilibrium(*(f.zeros(n, n) + v for v in (1, 0.05, 0))), disc)


def nbody(f: Framework, small: bool) -> Run:
    n = 64 if small else 32768

    @f.part
    def step(x: Array, v: Array) -> Arrays:
        d = x - x[:, None]
        r2 = (d * d).sum(-1)[..., None] + 0.01
        v = v + 0.01 / n * (d / (r2 * f.xp.sqrt(r2))).sum(1)
        return [x + 0.01 * v, v]

    def run(x: Array) -> Arrays:
        x, v = f.loop(2, lambda _, state: step(*state), [x, f.xp.zeros_like(x)])
        return [norm(v), x]

    return partial(f.whole(run), f.floats(noise((n, 3), 1)))


def multigrid(f: Framework, small: bool) -> Run:
    n = 33 if small else 4097

    def smooth(u: Array, b: Array) -> Array:
        for _ in range(2):
            u = f.set(u, INNER, 0.2 * u[INNER] + 0.2 * (neighbours(u) + b[INNER]))
        return u

    def restrict(u: Array, b: Array) -> Array:
        r = f.pad(b[INNER] - 4 * u[INNER] + neighbours(u), 1)
        rows = 0.5 * r[1:-2:2] + r[2:-1:2] + 0.5 * r[3::2]
        return f.pad(0.5 * rows[:, 1:-2:2] + rows[:, 2:-1:2] + 0.5 * rows[:, 3::2], 1)

    def prolong(u: Array, e: Array) -> Array:
        u = f.add(u, np.s_[::2, ::2], e)
        u = f.add(u, np.s_[1::2, ::2], 0.5 * (e[:-1] + e[1:]))
        u = f.add(u, np.s_[::2, 1::2], 0.5 * (e[:, :-1] + e[:, 1:]))
        corners = e[:-1, :-1] + e[:-1, 1:] + e[1:, :-1] + e[1:, 1:]
        return f.add(u, np.s_[1::2, 1::2], 0.25 * corners)

    plain = smooth, restrict, prolong
    compiled = [f.part(stage, any_size=True) for stage in plain]

    def v_cycle(u: Array, b: Array) -> Array:
        # torch.compile would compile each of the smallest grids again.
        smoothed, restricted, prolonged = compiled if len(u) > 5 else plain
        u = smoothed(u, b)
        if len(u) > 3:
            coarse = restricted(u, b)
            u = prolonged(u, v_cycle(f.xp.zeros_like(coarse), coarse))
        return smoothed(u, b)

    def run(u: Array, b: Array) -> Arrays:
        u = v_cycle(u + 0, b)
        return [norm(u), u]

    return partial(f.whole(run), f.zeros(n, n), f.floats(noise((n, n), 1)))


def bilateral(f: Framework, small: bool) -> Run:
    n = 32 if small else 4096

    def run(image: Array) -> Arrays:
        padded = f.pad(image, 3, edge=True)
        top = bottom = f.xp.zeros_like(image)
        for i, j in itertools.product(range(7), repeat=2):
            other = padded[i : i + n, j : j + n]
            w = f.xp.exp(-50 * f.xp.square(other - image) - ((i - 3) ** 2 + (j - 3) ** 2) / 8)
            top, bottom = top + w * other, bottom + w
        out = top / bottom
        return [norm(out[0]), out]

    return partial(f.whole(f.part(run)), f.floats(0.1 * noise((n, n), 1)))


def warp(f: Framework, small: bool) -> Run:
    xp, n = f.xp, 32 if small else 4096
    grid = f.floats(np.arange(n))

    def run(image: Array, fx: Array, fy: Array) -> Arrays:
        x, y = xp.clip(grid + fx, 0, n - 1), xp.clip(grid[:, None] + fy, 0, n - 1)
        j, i = xp.clip(f.truncated(x), None, n - 2), xp.clip(f.truncated(y), None, n - 2)
        a, b = x - j, y - i
        above, below = ((1 - a) * image[row, j] + a * image[row, j + 1] for row in (i, i + 1))
        out = (1 - b) * above + b * below
        return [norm(out[0]), out]

    fields = noise((n, n), 1), 2 * noise((n, n), 2), 2 * noise((n, n), 3)
    return partial(f.whole(f.part(run)), *map(f.floats, fields))


def recurrence(f: Framework, small: bool) -> Run:
    shape = (64, 16) if small else (2048, 4096)

    def run(a: Array, x: Array) -> Arrays:
        out = f.recur(a, x)
        return [norm(out[-1]), out]

    decay = 1 / (1 + np.exp(-(2 + noise(shape, 1))))
    return partial(f.whole(run), f.floats(decay), f.floats(noise(shape, 2)))


SIMULATIONS = {job.__name__: job for job in (lbm, nbody, multigrid, bilateral, warp, recurrence)}
