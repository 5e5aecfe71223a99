// Neural networks: GPT-2, attention, and a perceptron that Adam trains.

#include "programs/program.hpp"

#include <cmath>

namespace bench {
namespace programs {
namespace {

Floats softmax(const Floats& x) {
  const Floats e = exp(x - max(x, axis(-1), keepdims));
  return e / sum(e, -1, keepdims);
}

struct Gpt {
  struct Block {
    Floats g1, b1, Wqkv, bqkv, Wo, bo, g2, b2, Wfc, bfc, Wp, bp, K, V;
  };
  Floats wte;
  Floats wpe;
  Floats gf;
  Floats bf;
  std::vector<Block> blocks;
  int64_t heads = 12;
  bool fixed =
      false; // attend to the whole cache under a mask, as JAX must, or only to its filled part

  static Floats layer_norm(const Floats& x, const Floats& g, const Floats& b) {
    return (x - mean(x, -1, keepdims)) / sqrt(var(x, -1, keepdims) + 1e-5) * g + b;
  }
  static Floats gelu(const Floats& x) {
    return 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
  }
  void clear(int64_t capacity) {
    for (auto& b : blocks) b.K = b.V = zeros<float>({heads, capacity, wte.shape(1) / heads});
  }
  /// The logits after the last of these tokens, the first of which is at `pos`.
  Floats forward(const Indices& tokens, int64_t pos) {
    const int64_t T = tokens.size();
    const int64_t D = wte.shape(1);
    const int64_t d = D / heads;
    Floats x = wte(tokens) + wpe(slice(pos, pos + T));
    for (auto& b : blocks) {
      const Floats qkv =
          permute(reshape(matmul(layer_norm(x, b.g1, b.b1), b.Wqkv) + b.bqkv, {T, 3, heads, d}),
                  {1, 2, 0, 3});
      b.K(whole, slice(pos, pos + T)) = qkv(1);
      b.V(whole, slice(pos, pos + T)) = qkv(2);
      const int64_t n = fixed ? b.K.shape(1) : pos + T;
      const Floats scores = matmul(qkv(0), b.K(whole, slice(0, n)).t()) / std::sqrt(d);
      const auto visible = arange<int64_t>(n) <= arange<int64_t>(pos, pos + T)(whole, newaxis);
      const Floats a = matmul(softmax(where(visible, scores, -1e30F)), b.V(whole, slice(0, n)));
      x += matmul(reshape(permute(a, {1, 0, 2}), {T, D}), b.Wo) + b.bo;
      x += matmul(gelu(matmul(layer_norm(x, b.g2, b.b2), b.Wfc) + b.bfc), b.Wp) + b.bp;
    }
    return matmul(layer_norm(x(-1), gf, bf), wte.t());
  }
};

Gpt random_gpt(bool small) {
  const int64_t D = small ? 48 : 768;
  const int64_t vocabulary = small ? 211 : 50257;
  std::uint32_t k = 0;
  const auto w = [&](const Shape& s, float offset = 0) {
    Floats x = offset + 0.02F * noise(s, ++k);
    eval(x);
    return x;
  };
  Gpt m{w({vocabulary, D}), w({1024, D}), w({D}, 1), w({D}), {}};
  for (int i = 0; i < (small ? 2 : 12); ++i)
    m.blocks.push_back({w({D}, 1),
                        w({D}),
                        w({D, 3 * D}),
                        w({3 * D}),
                        w({D, D}),
                        w({D}),
                        w({D}, 1),
                        w({D}),
                        w({D, 4 * D}),
                        w({4 * D}),
                        w({4 * D, D}),
                        w({D}),
                        {},
                        {}});
  return m;
}
Indices prompt(int64_t n, bool small) { return arange<int64_t>(n) * 7919 % (small ? 211 : 50257); }

Program gpt_prefill(bool small) {
  Gpt m = random_gpt(small);
  const Indices tokens = prompt(small ? 32 : 1024, small);
  eval(tokens);
  return [=]() mutable {
    m.clear(tokens.size());
    const Floats logits = m.forward(tokens, 0);
    std::vector<Floats> kept{logits};
    for (auto& b : m.blocks) {
      kept.push_back(b.K);
      kept.push_back(b.V);
    }
    eval(kept);
    return magnitude(logits);
  };
}

/// Greedy steps after a prompt, reading each token as a chat program would. Unless `fixed`, each
/// run has a slightly larger cache, so that, as in a real generation, no step finds the plan of an
/// earlier run.
Program gpt_decode(bool small, bool fixed) {
  Gpt m = random_gpt(small);
  const int64_t start = small ? 20 : 924;
  const int64_t steps = small ? 12 : 100;
  m.clear(start + steps);
  const Indices first = argmax(m.forward(prompt(start, small), 0))(newaxis);
  eval(first);
  for (auto& b : m.blocks) eval(b.K, b.V);
  m.fixed = fixed;
  return [=]() mutable {
    if (!fixed)
      for (auto& b : m.blocks)
        eval(b.K = pad(b.K, {{0, 0}, {0, 16}, {0, 0}}), b.V = pad(b.V, {{0, 0}, {0, 16}, {0, 0}}));
    Indices token = first;
    Floats logits;
    for (int64_t pos = start; pos < start + steps; ++pos) {
      logits = m.forward(token, pos);
      token = argmax(logits)(newaxis);
      token.item();
    }
    return magnitude(logits);
  };
}

Program attention(bool small) {
  const Shape s = small ? Shape{2, 3, 32, 16} : Shape{8, 12, 2048, 64};
  const Floats Q = noise(s, 1);
  const Floats K = noise(s, 2);
  const Floats V = noise(s, 3);
  eval(Q, K, V);
  return [=] {
    const Floats out = matmul(softmax(matmul(Q, K.t()) / std::sqrt(Q.shape(-1))), V);
    eval(out);
    return magnitude(out(0, 0));
  };
}

struct Adam {
  std::vector<Floats> m;
  std::vector<Floats> v;
  int t = 0;
  void step(std::vector<Floats>& p, const std::vector<Floats>& g, float rate = 1e-3F) {
    if (t++ == 0)
      for (const Floats& x : p) {
        m.push_back(zeros_like(x));
        v.push_back(zeros_like(x));
      }
    for (std::size_t i = 0; i < p.size(); ++i) {
      m[i] = 0.9 * m[i] + 0.1 * g[i];
      v[i] = 0.999 * v[i] + 0.001 * square(g[i]);
      p[i] -=
          rate * (m[i] / (1 - std::pow(0.9, t))) / (sqrt(v[i] / (1 - std::pow(0.999, t))) + 1e-8);
    }
  }
};
/// The loss of a ReLU network, and its gradient, by hand.
Floats mlp_gradient(const std::vector<Floats>& p, const Floats& x, const Indices& y,
                    std::vector<Floats>& g) {
  const std::size_t layers = p.size() / 2;
  std::vector<Floats> h{x};
  for (std::size_t l = 0; l < layers; ++l) {
    Floats z = matmul(h[l], p[2 * l]) + p[2 * l + 1];
    if (l + 1 < layers) z = maximum(z, 0);
    h.push_back(z);
  }
  const Floats probability = softmax(h.back());
  const Floats hot = cast<float>(y(whole, newaxis) == arange<int64_t>(probability.shape(1)));
  Floats d = (probability - hot) / x.shape(0);
  g.resize(p.size());
  for (std::size_t l = layers; l-- > 0;) {
    g[2 * l] = matmul(h[l].t(), d);
    g[2 * l + 1] = sum(d, 0);
    if (l > 0) d = where(h[l] > 0, matmul(d, p[2 * l].t()), 0);
  }
  return -mean(log(sum(probability * hot, 1)));
}
Program mlp_adam(bool small) { // 20 steps
  const int64_t in = small ? 20 : 784;
  const int64_t hidden = small ? 32 : 1024;
  const int64_t batch = small ? 16 : 256;
  const std::vector<Floats> start{
      noise({in, hidden}, 1) / std::sqrt(in),         zeros<float>({hidden}),
      noise({hidden, hidden}, 2) / std::sqrt(hidden), zeros<float>({hidden}),
      noise({hidden, 10}, 3) / std::sqrt(hidden),     zeros<float>({10})};
  const Floats X = noise({20, batch, in}, 4);
  const Indices y = arange<int64_t>(batch) % 10;
  eval(start, X, y);
  return [=] {
    std::vector<Floats> p = start;
    std::vector<Floats> g;
    Adam adam;
    Floats loss;
    for (int step = 0; step < 20; ++step) {
      loss = mlp_gradient(p, X(step), y, g);
      adam.step(p, g);
      eval(loss, p, adam.m, adam.v);
    }
    return Doubles(cast<double>(loss));
  };
}

} // namespace
} // namespace programs

std::vector<Workload> model_workloads() {
  using namespace programs;
  return {
      workload("jobs.attention", attention, 6.791744),
      workload("jobs.mlp_adam", mlp_adam, 2.373336),
      workload("jobs.gpt_prefill", gpt_prefill, 2.074345),
      workload(
          "jobs.gpt_decode", [](bool small) { return gpt_decode(small, false); }, 2.100537),
      workload(
          "jobs.gpt_decode_fixed", [](bool small) { return gpt_decode(small, true); }, 2.100537)};
}

} // namespace bench
