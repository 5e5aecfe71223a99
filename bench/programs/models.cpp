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

Floats gelu(const Floats& x) {
  return 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
}

struct LayerNorm {
  Floats gain;
  Floats bias;

  Floats operator()(const Floats& x) const {
    return (x - mean(x, -1, keepdims)) / sqrt(var(x, -1, keepdims) + 1e-5) * gain + bias;
  }
};

struct Linear {
  Floats weights;
  Floats bias;

  Floats operator()(const Floats& x) const { return matmul(x, weights) + bias; }
};

/// GPT-2, with random weights.
class Gpt {
public:
  explicit Gpt(bool small) : width_(small ? 48 : 768) {
    std::uint32_t seed = 0;
    const auto random = [&](const Shape& shape, float offset = 0) {
      Floats x = offset + 0.02F * noise(shape, ++seed);
      eval(x);
      return x;
    };
    const auto layer_norm = [&] { return LayerNorm{random({width_}, 1), random({width_})}; };
    const auto linear = [&](int64_t in, int64_t out) {
      return Linear{random({in * width_, out * width_}), random({out * width_})};
    };
    by_token_ = random({small ? 211 : 50257, width_});
    by_place_ = random({1024, width_});
    last_norm_ = layer_norm();
    for (int i = 0; i < (small ? 2 : 12); ++i)
      blocks_.push_back(
          {layer_norm(), linear(1, 3), linear(1, 1), layer_norm(), linear(1, 4), linear(4, 1)});
  }

  Indices prompt(int64_t length) const {
    return arange<int64_t>(length) * 7919 % by_token_.shape(0);
  }
  void clear(int64_t capacity) {
    cache.assign(2 * blocks_.size(), zeros<float>({heads, capacity, width_ / heads}));
  }

  /// The logits after the last of these tokens, the first of which is at `place`. They attend to
  /// the first `seen` places of the cache, under a mask.
  Floats forward(const Indices& tokens, int64_t place, int64_t seen) {
    const int64_t length = tokens.size();
    const int64_t depth = width_ / heads;
    const slice places(place, place + length);
    Floats x = by_token_(tokens) + by_place_(places);
    auto cached = cache.begin();
    for (const Block& block : blocks_) {
      Floats& keys = *cached++;
      Floats& values = *cached++;
      const Floats qkv =
          permute(reshape(block.qkv(block.first_norm(x)), {length, 3, heads, depth}), {1, 2, 0, 3});
      keys(whole, places) = qkv(1);
      values(whole, places) = qkv(2);
      const Floats scores = matmul(qkv(0), keys(whole, slice(0, seen)).t()) / std::sqrt(depth);
      const auto visible =
          arange<int64_t>(seen) <= arange<int64_t>(place, place + length)(whole, newaxis);
      const Floats mixed =
          matmul(softmax(where(visible, scores, -1e30F)), values(whole, slice(0, seen)));
      x += block.out(reshape(permute(mixed, {1, 0, 2}), {length, width_}));
      x += block.down(gelu(block.up(block.second_norm(x))));
    }
    return matmul(last_norm_(x(-1)), by_token_.t());
  }

  std::vector<Floats> cache; ///< The keys and the values of each block.

private:
  struct Block {
    LayerNorm first_norm;
    Linear qkv;
    Linear out;
    LayerNorm second_norm;
    Linear up;
    Linear down;
  };

  static constexpr int64_t heads = 12;

  int64_t width_;
  Floats by_token_;
  Floats by_place_;
  LayerNorm last_norm_;
  std::vector<Block> blocks_;
};

Program gpt_prefill(bool small) {
  Gpt gpt(small);
  const Indices tokens = gpt.prompt(small ? 32 : 1024);
  eval(tokens);
  return [=]() mutable {
    gpt.clear(tokens.size());
    const Floats logits = gpt.forward(tokens, 0, tokens.size());
    eval(logits, gpt.cache);
    return magnitude(logits);
  };
}

/// Greedy steps after a prompt, reading each token as a chat program would. If `IsFixed`, they
/// attend to the whole cache, as JAX must. Otherwise each run has a slightly larger cache, so that,
/// as in a real generation, no step has the sizes of an earlier one.
template <bool IsFixed> Program gpt_decode(bool small) {
  Gpt gpt(small);
  const int64_t start = small ? 20 : 924;
  const int64_t end = small ? 32 : 1024;
  gpt.clear(end);
  const Indices first = argmax(gpt.forward(gpt.prompt(start), 0, start))(newaxis);
  eval(first, gpt.cache);
  return [=]() mutable {
    if (!IsFixed)
      for (Floats& x : gpt.cache) eval(x = pad(x, {{0, 0}, {0, 16}, {0, 0}}));
    Indices token = first;
    Floats logits;
    for (int64_t place = start; place < end; ++place) {
      logits = gpt.forward(token, place, IsFixed ? end : place + 1);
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

/// The same, by grad.
Floats mlp_by_grad(const std::vector<Floats>& p, const Floats& x, const Indices& y,
                   std::vector<Floats>& g) {
  const auto loss = [&](const std::vector<Floats>& at) {
    Floats h = x;
    for (std::size_t i = 0; i < at.size(); i += 2) {
      h = matmul(h, at[i]) + at[i + 1];
      if (i + 2 < at.size()) h = maximum(h, 0);
    }
    const Floats hot = cast<float>(y(whole, newaxis) == arange<int64_t>(h.shape(1)));
    return -mean(log(sum(softmax(h) * hot, 1)));
  };
  Floats value;
  std::tie(value, g) = value_and_grad(loss)(p);
  return value;
}

template <auto Gradient> Program mlp_adam(bool small) {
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
      loss = Gradient(p, X(step), y, g);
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
  return {workload("jobs.attention", attention, 6.791744),
          workload("jobs.mlp_adam", mlp_adam<mlp_gradient>, 2.373336),
          workload("jobs.mlp_adam_by_grad", mlp_adam<mlp_by_grad>, 2.373336),
          workload("jobs.gpt_prefill", gpt_prefill, 2.074345),
          workload("jobs.gpt_decode", gpt_decode<false>, 2.100537),
          workload("jobs.gpt_decode_fixed", gpt_decode<true>, 2.100537)};
}

} // namespace bench
