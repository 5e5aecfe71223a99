"""The jobs of models.cpp, for PyTorch and JAX."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from programs.frameworks import Array, Framework, Function, Run, noise, norm

HEADS = 12
Arrays = list[Array]


def attention(f: Framework, small: bool) -> Run:
    shape = (2, 3, 32, 16) if small else (8, 12, 2048, 64)

    def run(q: Array, k: Array, v: Array) -> Arrays:
        out = f.softmax(q @ k.mT / math.sqrt(shape[-1])) @ v
        return [norm(out[0, 0]), out]

    return partial(f.whole(f.part(run)), *(f.floats(noise(shape, seed)) for seed in (1, 2, 3)))


def mlp_adam(f: Framework, small: bool) -> Run:
    xp = f.xp
    inputs, hidden, batch = (20, 32, 16) if small else (784, 1024, 256)
    start = []
    for seed, (a, b) in enumerate(itertools.pairwise([inputs, hidden, hidden, 10]), 1):
        start += [f.floats(noise((a, b), seed) / math.sqrt(a)), f.zeros(b)]
    labels, classes = f.ints(np.arange(batch) % 10), f.ints(np.arange(10))
    corrections = f.floats([[1 - 0.9**t, 1 - 0.999**t] for t in range(1, 21)])

    def gradient(x: Array, p: Arrays) -> tuple[Array, Arrays]:
        h = [x]
        for layer in range(3):
            z = h[-1] @ p[2 * layer] + p[2 * layer + 1]
            h.append(xp.clip(z, 0, None) if layer < 2 else z)
        probability, hot = f.softmax(h[-1]), 1.0 * (labels[:, None] == classes)
        d = (probability - hot) / batch
        g: Arrays = []
        for layer in (2, 1, 0):
            g = [h[layer].T @ d, d.sum(0), *g]
            if layer > 0:
                d = xp.where(h[layer] > 0, d @ p[2 * layer].T, 0)
        return -xp.log((probability * hot).sum(1)).mean(), g

    @f.part
    def step(x: Array, c: Array, p: Arrays, m: Arrays, v: Arrays) -> tuple[Any, ...]:
        loss, g = gradient(x, p)
        m = [0.9 * a + 0.1 * b for a, b in zip(m, g, strict=True)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g, strict=True)]
        moves = [(a / c[0]) / (xp.sqrt(b / c[1]) + 1e-8) for a, b in zip(m, v, strict=True)]
        return loss, [w - 1e-3 * move for w, move in zip(p, moves, strict=True)], m, v

    def run(p: Arrays, data: Array) -> Any:
        m, v = ([xp.zeros_like(w) for w in p] for _ in range(2))
        return f.loop(20, lambda i, s: step(data[i], corrections[i], *s[1:]), (0.0, p, m, v))

    return partial(f.whole(run), start, f.floats(noise((20, batch, inputs), 4)))


class Gpt:
    """GPT-2, with random weights."""

    def __init__(self, f: Framework, small: bool) -> None:
        self.f = f
        self.width, self.vocabulary, layers = (48, 211, 2) if small else (768, 50257, 12)
        seeds, d = itertools.count(1), self.width

        def w(*shape: int, offset: int = 0) -> Array:
            return f.floats(offset + 0.02 * noise(shape, next(seeds)))

        def block() -> Arrays:
            mixing = [w(d, offset=1), w(d), w(d, 3 * d), w(3 * d), w(d, d), w(d)]
            return [*mixing, w(d, offset=1), w(d), w(d, 4 * d), w(4 * d), w(4 * d, d), w(d)]

        ends = [w(self.vocabulary, d), w(1024, d), w(d, offset=1), w(d)]
        self.weights = ends, [block() for _ in range(layers)]

    def prompt(self, length: int) -> Array:
        return self.f.ints(np.arange(length) * 7919 % self.vocabulary)

    def empty_cache(self, length: int) -> list[Arrays]:
        shape = HEADS, length, self.width // HEADS
        return [[self.f.zeros(*shape), self.f.zeros(*shape)] for _ in self.weights[1]]

    def layer_norm(self, x: Array, gain: Array, bias: Array) -> Array:
        return (x - x.mean(-1)[..., None]) / self.f.xp.sqrt(self.f.variance(x) + 1e-5) * gain + bias

    def block(self, x: Array, w: Arrays, cache: Arrays, places: Array, keys: Array) -> Arrays:
        f, xp = self.f, self.f.xp
        length, n, d = len(x), len(keys), self.width // HEADS
        qkv = (self.layer_norm(x, w[0], w[1]) @ w[2] + w[3]).reshape(length, 3, HEADS, d)
        q, *new = xp.moveaxis(qkv, 0, 2)
        k, v = (f.set_rows(old, places, rows) for old, rows in zip(cache, new, strict=True))
        scores = xp.where(keys <= places[:, None], q @ k[:, :n].mT / math.sqrt(d), -1e30)
        mixed = xp.swapaxes(f.softmax(scores) @ v[:, :n], 0, 1).reshape(length, self.width)
        x = x + (mixed @ w[4] + w[5])
        u = self.layer_norm(x, w[6], w[7]) @ w[8] + w[9]
        gelu = 0.5 * u * (1 + xp.tanh(0.7978845608 * (u + 0.044715 * u * u * u)))
        return [x + (gelu @ w[10] + w[11]), k, v]

    def forward(
        self, block: Function, weights: Any, cache: list[Arrays], tokens: Array, *where: Array
    ) -> tuple[Array, list[Arrays]]:
        """`where` is the places of the tokens, and those of the keys that they may see."""
        (by_token, by_place, gain, bias), blocks = weights
        x, new_cache = by_token[tokens] + by_place[where[0]], []
        for w, old in zip(blocks, cache, strict=True):
            x, *new = block(x, w, old, *where)
            new_cache.append(new)
        return by_token @ self.layer_norm(x[-1], gain, bias), new_cache


def gpt_prefill(f: Framework, small: bool) -> Run:
    gpt, n = Gpt(f, small), 32 if small else 1024
    block, places = f.part(gpt.block), f.ints(np.arange(n))

    def run(weights: Any, tokens: Array) -> Arrays:
        logits, cache = gpt.forward(block, weights, gpt.empty_cache(n), tokens, places, places)
        return [norm(logits), cache]

    return partial(f.whole(run), gpt.weights, gpt.prompt(n))


def gpt_decode(f: Framework, small: bool, *, fixed: bool) -> Run | None:
    if f.needs_fixed_shapes and not fixed:
        return None
    gpt, (start, end) = Gpt(f, small), (20, 32) if small else (924, 1024)
    keys = f.ints(np.arange(end))
    places = [keys[place : place + 1] for place in range(end)]

    def advance(block: Function, *arguments: Any) -> Arrays:
        logits, cache = gpt.forward(block, *arguments)
        return [logits.argmax()[None], logits, cache]

    first, _, cache = f.whole(partial(advance, gpt.block))(
        gpt.weights, gpt.empty_cache(end), gpt.prompt(start), keys[:start], keys[:start]
    )
    step = f.whole(partial(advance, f.part(gpt.block)), donated=1)

    def run() -> Arrays:
        nonlocal cache
        token = first
        for place in range(start, end):
            seen = keys if fixed else keys[: place + 1]
            token, logits, cache = step(gpt.weights, cache, token, places[place], seen)
            token.item()
        return [norm(logits)]

    return run


MODELS: dict[str, Callable[[Framework, bool], Run | None]] = {
    "attention": attention,
    "mlp_adam": mlp_adam,
    "mlp_adam_by_grad": mlp_adam,
    "gpt_prefill": gpt_prefill,
    "gpt_decode": partial(gpt_decode, fixed=False),
    "gpt_decode_fixed": partial(gpt_decode, fixed=True),
}
