"""The `tiles` workloads of afx-bench, for its peers."""

from __future__ import annotations

import math
from typing import Any

from workload import MEGA, Array, Input, Workload


def written_out(xp: Any, q: Array, k: Array, v: Array) -> Array:
    scores = q @ k.mT / math.sqrt(q.shape[-1])
    terms = xp.exp(scores - xp.amax(scores, -1, keepdims=True))
    return terms / terms.sum(-1, keepdims=True) @ v


def nearest(_: Any, points: Array, centres: Array) -> Array:
    return ((centres * centres).sum(1) - 2 * points @ centres.T).argmin(1)


def gelu_layer(xp: Any, x: Array, w: Array, b: Array) -> Array:
    z = x @ w + b
    return 0.5 * z * (1 + xp.tanh(0.7978845608 * (z + 0.044715 * z * z * z)))


def heads(dtype: str) -> list[Input]:
    return [Input((8, 12, 2048, 64), dtype=dtype)] * 3


def own_call(dtype: str, *, is_causal: bool) -> Workload:
    """Give PyTorch's own attention call, which is FlashAttention in bfloat16."""
    return Workload(
        lambda xp, *x: xp.attention(*x, is_causal=is_causal), heads(dtype), needs="attention"
    )


CONTRACTIONS = {
    "tiles.attention_f32": Workload(written_out, heads("float32"), needs="topk"),
    "tiles.causal_f32": own_call("float32", is_causal=True),
    "tiles.attention_bf16": own_call("bfloat16", is_causal=False),
    "tiles.causal_bf16": own_call("bfloat16", is_causal=True),
    "tiles.nearest": Workload(nearest, [Input((MEGA // 4, 128)), Input((2048, 128))]),
    "tiles.gelu": Workload(
        gelu_layer,
        [Input(shape, dtype="bfloat16") for shape in ((16384, 768), (768, 3072), (3072,))],
        needs="topk",
    ),
}
