"""The GPT-2 example generates the tokens that the same model does in NumPy.

usage: test_gpt2.py <afx-gpt2> <model.safetensors>
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

PROMPT = [464, 3139, 286, 4881, 318, 257, 1748, 810]


def weights_in(path):
    data = memoryview(Path(path).read_bytes())
    end = 8 + int.from_bytes(data[:8], "little")
    return {
        name.removeprefix("transformer."): np.frombuffer(
            data[end:][slice(*entry["data_offsets"])], "<f4"
        ).reshape(entry["shape"])
        for name, entry in json.loads(bytes(data[8:end])).items()
        if entry.get("dtype") == "F32"
    }


def next_token(w, tokens):
    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    n = len(tokens)
    x = w["wte.weight"][tokens] + w["wpe.weight"][:n]
    for i in range(sum(name.endswith("ln_1.bias") for name in w)):
        parts = dense(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn")
        q, k, v = parts.reshape(n, 3, -1, 64).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(n, dtype=bool), q @ k.swapaxes(1, 2) / 8, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        x = x + dense(mixed.swapaxes(0, 1).reshape(n, -1), f"h.{i}.attn.c_proj")
        h = dense(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
        h = h / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h * h * h)))
        x = x + dense(h, f"h.{i}.mlp.c_proj")
    return int(np.argmax(w["wte.weight"] @ norm(x[-1], "ln_f")))


def main():
    program, path = sys.argv[1:]
    weights = weights_in(path)
    tokens = list(PROMPT)
    for _ in range(40):
        tokens.append(next_token(weights, tokens))
    printed = subprocess.check_output([program, path, *map(str, PROMPT)], text=True)
    print(printed)
    assert [int(word) for word in printed.split()] == tokens[len(PROMPT) :], tokens


if __name__ == "__main__":
    main()
