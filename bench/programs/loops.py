"""The programs of loops.cpp, for NumPy, CuPy and JAX.

Each has two forms. `plain` follows afx's statement for statement. `staged` is the same algorithm
with fixed shapes, rewritten for one jax.jit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from programs.frameworks import Array, neighbours, noise, norm

Arrays = tuple[Array, ...]
Form = Callable[..., Arrays]  # Gives its check, and then its other results.
Program = tuple[Form, Form, list[Array]]  # Plain, staged, and their inputs on the host.
INNER = np.s_[1:-1, 1:-1]


def noise64(shape: tuple[int, ...], seed: int) -> Array:
    return noise(shape, seed).astype("float64")


def magnitude(x: Array) -> Array:
    return norm(x.astype("float64"))


def seismic(xp: Any, lax: Any, small: bool) -> Program:
    n, steps = (32, 100) if small else (512, 1000)
    y, x, k, i = n // 4, n // 2, (0.4 - 1) / (0.4 + 1), slice(1, -1)
    phase = np.square((np.arange(steps, dtype=np.float32) - 40) / 12)

    def plain(c2: Array, wavelet: Array) -> Arrays:
        old, now, u, record = (
            xp.zeros_like(c2),
            xp.zeros_like(c2),
            xp.zeros_like(c2),
            xp.zeros((steps, n), xp.float32),
        )
        for t in range(steps):
            u[INNER] = 2 * now[INNER] - old[INNER] + c2[INNER] * (neighbours(now) - 4 * now[INNER])
            u[0, i] = now[1, i] + k * (u[1, i] - now[0, i])
            u[-1, i] = now[-2, i] + k * (u[-2, i] - now[-1, i])
            u[i, 0] = now[i, 1] + k * (u[i, 1] - now[i, 0])
            u[i, -1] = now[i, -2] + k * (u[i, -2] - now[i, -1])
            u[y, x] += wavelet[t]
            record[t] = u[2]
            old, now, u = now, u, old
        return magnitude(record), record, now

    def staged(c2: Array, wavelet: Array) -> Arrays:
        def step(state: Arrays, source: Array) -> tuple[Arrays, Array]:
            old, now = state
            u = old.at[INNER].set(
                2 * now[INNER] - old[INNER] + c2[INNER] * (neighbours(now) - 4 * now[INNER])
            )
            u = u.at[0, i].set(now[1, i] + k * (u[1, i] - now[0, i]))
            u = u.at[-1, i].set(now[-2, i] + k * (u[-2, i] - now[-1, i]))
            u = u.at[i, 0].set(now[i, 1] + k * (u[i, 1] - now[i, 0]))
            u = u.at[i, -1].set(now[i, -2] + k * (u[i, -2] - now[i, -1]))
            u = u.at[y, x].add(source)
            return (now, u), u[2]

        (_, now), record = lax.scan(step, (xp.zeros_like(c2), xp.zeros_like(c2)), wavelet)
        return magnitude(record), record, now

    return (
        plain,
        staged,
        [np.square(0.4 + 0.02 * noise((n, n), 1)), (1 - 2 * phase) * np.exp(-phase)],
    )


def poisson(xp: Any, lax: Any, small: bool) -> Program:
    n, sweeps = (17, 100) if small else (129, 4000)

    def plain(b: Array) -> Arrays:
        p = xp.zeros_like(b)
        for _ in range(sweeps):
            old = p.copy()
            p[INNER] = 0.25 * (neighbours(old) - b[INNER])
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[:, 0] = 0
            p[-1] = 1
        return magnitude(p), p

    def staged(b: Array) -> Arrays:
        def sweep(_: Array, p: Array) -> Array:
            p = p.at[INNER].set(0.25 * (neighbours(p) - b[INNER]))
            p = p.at[:, -1].set(p[:, -2])
            return p.at[0].set(p[1]).at[:, 0].set(0).at[-1].set(1)

        p = lax.fori_loop(0, sweeps, sweep, xp.zeros_like(b))
        return magnitude(p), p

    return plain, staged, [0.01 * noise64((n, n), 1)]


def heat_large(xp: Any, lax: Any, small: bool) -> Program:
    n, steps = (64, 12) if small else (8192, 96)

    def plain(start: Array) -> Arrays:
        u = start.copy()
        for _ in range(steps):
            u[INNER] = 0.2 * (u[INNER] + neighbours(u))
        return magnitude(u[n // 2]), u

    def staged(start: Array) -> Arrays:
        u = lax.fori_loop(
            0, steps, lambda _, u: u.at[INNER].set(0.2 * (u[INNER] + neighbours(u))), start
        )
        return magnitude(u[n // 2]), u

    return plain, staged, [noise((n, n), 1)]


def substitution(xp: Any, lax: Any, small: bool) -> Program:
    n = 48 if small else 4000

    def plain(L: Array, b: Array) -> Arrays:
        x = xp.zeros_like(b)
        for i in range(n):
            x[i] = (b[i] - xp.dot(L[i, :i], x[:i])) / L[i, i]
        return magnitude(x), x

    def staged(L: Array, b: Array) -> Arrays:
        def row(i: Array, x: Array) -> Array:
            return x.at[i].set((b[i] - xp.where(xp.arange(n) < i, L[i] * x, 0).sum()) / L[i, i])

        x = lax.fori_loop(0, n, row, xp.zeros_like(b))
        return magnitude(x), x

    return (
        plain,
        staged,
        [np.tril(noise64((n, n), 1)) / math.sqrt(n) + 2 * np.eye(n), noise64((n,), 2)],
    )


def tridiagonal(xp: Any, lax: Any, small: bool) -> Program:
    n = 48 if small else 2048

    def plain(a: Array, b: Array, c: Array, d: Array) -> Arrays:
        cp, dp, x = xp.zeros_like(d), xp.zeros_like(d), xp.zeros_like(d)
        cp[0] = c[0] / b[0]
        dp[0] = d[0] / b[0]
        for i in range(1, n):
            m = b[i] - a[i] * cp[i - 1]
            cp[i] = c[i] / m
            dp[i] = (d[i] - a[i] * dp[i - 1]) / m
        x[-1] = dp[-1]
        for i in range(n - 2, -1, -1):
            x[i] = dp[i] - cp[i] * x[i + 1]
        return magnitude(x), x

    def staged(*system: Array) -> Arrays:
        def forward(above: Arrays, row: Arrays) -> tuple[Arrays, Arrays]:
            (cp, dp), (a, b, c, d) = above, row
            m = b - a * cp
            new = c / m, (d - a * dp) / m
            return new, new

        def backward(below: Array, row: Arrays) -> Arrays:
            x = row[1] - row[0] * below
            return x, x

        _, rows = lax.scan(forward, (xp.zeros(n), xp.zeros(n)), system)
        _, x = lax.scan(backward, xp.zeros(n), rows, reverse=True)
        return magnitude(x), x

    return (
        plain,
        staged,
        [noise64((n, n), 1), 6 + noise64((n, n), 2), noise64((n, n), 3), noise64((n, n), 4)],
    )


def newton_fractal(xp: Any, lax: Any, small: bool) -> Program:
    n = 32 if small else 1024
    line = np.linspace(-1.5, 1.5, n)

    def plain(start: Array) -> Arrays:
        z, steps = start.copy(), xp.zeros((n, n), xp.int64)
        for _ in range(60):
            active = xp.abs(z * z * z - 1) > 1e-9
            w = z[active]
            z[active] = w - (w * w * w - 1) / (3 * w * w)
            steps[active] += 1
        return magnitude(steps), z, steps

    def staged(start: Array) -> Arrays:
        def step(_: Array, state: Arrays) -> Arrays:
            z, steps = state
            active = xp.abs(z * z * z - 1) > 1e-9
            return xp.where(active, z - (z * z * z - 1) / (3 * z * z), z), steps + active

        z, steps = lax.fori_loop(0, 60, step, (start, xp.zeros((n, n), xp.int64)))
        return magnitude(steps), z, steps

    return plain, staged, [line + 1j * line[:, None]]


def widest_path(xp: Any, lax: Any, small: bool) -> Program:
    n = 48 if small else 2048

    def plain(d: Array) -> Arrays:
        for k in range(n):
            d = xp.maximum(d, xp.minimum(d[:, k, None], d[k]))
        return magnitude(d), d

    def staged(d: Array) -> Arrays:
        d = lax.fori_loop(0, n, lambda k, d: xp.maximum(d, xp.minimum(d[:, k, None], d[k])), d)
        return magnitude(d), d

    return (
        plain,
        staged,
        [np.where(noise((n, n), 1) > 1.732 * (1 - 16 / n), np.abs(noise((n, n), 2)), 0)],
    )


def cluster_means(xp: Any, lax: Any, small: bool) -> Program:
    n, K = (1000, 8) if small else (200000, 32)

    def plain(X: Array) -> Arrays:
        centres = X[:K].copy()
        for _ in range(20):
            label = xp.square(X[:, None] - centres).sum(2).argmin(1)
            for k in range(K):
                centres[k] = X[label == k].mean(0)
        return magnitude(centres), centres

    def staged(X: Array) -> Arrays:
        def step(_: Array, centres: Array) -> Array:
            label = xp.square(X[:, None] - centres).sum(2).argmin(1)
            member = (label[:, None] == xp.arange(K))[:, :, None]
            return xp.where(member, X[:, None], 0).sum(0) / member.sum(0, dtype=xp.float32)

        centres = lax.fori_loop(0, 20, step, X[:K])
        return magnitude(centres), centres

    return plain, staged, [noise((n, 8), 1) + noise((K, 8), 2)[np.arange(n) % K]]


def viterbi(xp: Any, lax: Any, small: bool) -> Program:
    states, T = (8, 100) if small else (64, 5000)

    def plain(A: Array, B: Array, seen: Array) -> Arrays:
        back, path = xp.zeros((T, states), xp.int64), xp.zeros(T, xp.int64)
        score = B[:, seen[0]]
        for t in range(1, T):
            through = score[:, None] + A
            back[t] = through.argmax(0)
            score = through.max(0) + B[:, seen[t]]
        path[-1] = score.argmax()
        for t in range(T - 2, -1, -1):
            path[t] = back[t + 1, path[t + 1]]
        return magnitude(path), path

    def staged(A: Array, B: Array, seen: Array) -> Arrays:
        def step(score: Array, symbol: Array) -> Arrays:
            through = score[:, None] + A
            return through.max(0) + B[:, symbol], through.argmax(0)

        score, back = lax.scan(step, B[:, seen[0]], seen[1:])
        first, rest = lax.scan(
            lambda state, row: (row[state], state), score.argmax(), back, reverse=True
        )
        path = xp.append(first, rest)
        return magnitude(path), path

    return (
        plain,
        staged,
        [
            noise((states, states), 1),
            noise((states, 32), 2),
            (18 * np.abs(noise((T,), 3))).astype(np.int64),
        ],
    )


def lorenz(xp: Any, lax: Any, small: bool) -> Program:
    n, steps = (64, 100) if small else (4096, 2000)
    h = 0.001

    def f(s: Array) -> Array:
        return xp.stack([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]])

    def increment(s: Array) -> Array:
        k1 = f(s)
        k2 = f(s + h / 2 * k1)
        k3 = f(s + h / 2 * k2)
        k4 = f(s + h * k3)
        return h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    def plain(start: Array) -> Arrays:
        s, record = start.copy(), xp.zeros(steps, xp.float32)
        for t in range(steps):
            s += increment(s)
            record[t] = s[0].mean()
        return magnitude(record), record, s

    def staged(start: Array) -> Arrays:
        def step(s: Array, _: None) -> Arrays:
            s += increment(s)
            return s, s[0].mean()

        s, record = lax.scan(step, start, length=steps)
        return magnitude(record), record, s

    return plain, staged, [5 + noise((3, n), 1)]


def power_method(xp: Any, lax: Any, small: bool) -> Program:
    n = 48 if small else 1000
    G, spectrum = noise64((n, n), 1), np.linspace(0, 0.96, n)
    spectrum[-1] = 1

    def plain(A: Array, v: Array) -> Arrays:
        iterations, change = 0, 1.0
        while change > 1e-10:
            w = A @ v
            value = xp.linalg.norm(w)
            new = w / value
            change = float(xp.linalg.norm(new - v))
            v = new
            iterations += 1
        return iterations + value, v

    def staged(A: Array, v: Array) -> Arrays:
        def step(state: Arrays) -> Arrays:
            _, iterations, _, v = state
            w = A @ v
            value = xp.linalg.norm(w)
            new = w / value
            return xp.linalg.norm(new - v), iterations + 1, value, new

        _, iterations, value, v = lax.while_loop(
            lambda state: state[0] > 1e-10, step, (1.0, 0, 0.0, v)
        )
        return iterations + value, v

    return (
        plain,
        staged,
        [np.diag(spectrum) + 0.01 / math.sqrt(n) * (G + G.T), np.ones(n) / math.sqrt(n)],
    )


LOOPS = {
    loop.__name__: loop
    for loop in (
        seismic,
        poisson,
        heat_large,
        substitution,
        tridiagonal,
        newton_fractal,
        widest_path,
        cluster_means,
        viterbi,
        lorenz,
        power_method,
    )
}
