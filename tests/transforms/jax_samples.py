#!/usr/bin/env python3
"""Write jax_samples.hpp: what JAX gives for the functions of jax.cpp, in the same order."""

from pathlib import Path

import jax
import jax.numpy as xp
from jax.experimental import sparse
from jax.scipy import linalg, signal, special

jax.config.update("jax_enable_x64", True)


def complex_of(x):
    return x[0] + 1j * x[1]


def definite(x):
    return x @ x.T + xp.eye(3)


def after_writes(x):
    x = x.at[1:, 0].set(x[0, 1:] * x[2, :2])
    return xp.where(x < 0, x * x, x)


def sparse_product(x):
    return sparse.BCOO((x[0], xp.array([[0, 1], [2, 0], [2, 2]])), shape=(3, 3)) @ x


FUNCTIONS = [
    lambda x: xp.logaddexp(x, x.T) * jax.nn.sigmoid(x) + special.gammaln(x + 2) * special.erf(x),
    lambda x: xp.abs(xp.exp(complex_of(x)) / (complex_of(x) + 2)),
    lambda x: x.prod(0) + x.max(1) * x.var(0) + xp.linalg.norm(x, axis=1),
    lambda x: xp.cumprod(x, 1) + xp.cumsum(x, 0),
    lambda x: xp.roll(x, 1, 1)[::-1] * xp.pad(x, 1, "reflect")[:3, 2:],
    after_writes,
    lambda x: x.at[xp.array([0, 0, 2])].add(x[xp.array([1, 2, 1])] * x),
    lambda x: xp.sort(x) * xp.median(x, 0),
    lambda x: xp.einsum("ij,kj->ik", x, x @ x),
    lambda x: xp.linalg.solve(x, x[0]) * xp.linalg.det(x) + xp.linalg.lstsq(x[:, :2], x[1])[0][0],
    lambda x: xp.linalg.cholesky(definite(x)) * xp.linalg.eigvalsh(definite(x)),
    lambda x: xp.abs(xp.linalg.qr(x)[1]) * xp.linalg.svd(x)[1] + xp.square(xp.linalg.svd(x)[0]),
    linalg.expm,
    lambda x: xp.abs(xp.fft.fft2(x)) + xp.fft.irfft(xp.square(xp.fft.rfft(x)), 3),
    lambda x: signal.convolve(x, x[:2], "same"),
    sparse_product,
]


def derivatives(f, x):
    gradient = jax.grad(lambda at: xp.sin(f(at)).sum())
    return xp.stack(jax.jvp(gradient, (x,), (x.T,))).ravel()


def main():
    x = xp.sin(xp.square(xp.arange(1.0, 10.0))).reshape(3, 3)
    rows = ["{" + ", ".join(f"{v:.12g}" for v in derivatives(f, x)) + "}" for f in FUNCTIONS]
    Path(__file__).with_suffix(".hpp").write_text(
        f"#pragma once\n\n// From JAX {jax.__version__}, by jax_samples.py.\n\n#include <array>\n\n"
        "namespace afx::test {\n\n"
        f"inline constexpr std::array<std::array<double, 18>, {len(rows)}> jax_samples{{{{"
        + ",\n".join(rows)
        + "}};\n\n} // namespace afx::test\n"
    )


if __name__ == "__main__":
    main()
