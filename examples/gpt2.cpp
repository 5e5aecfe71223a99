// Greedy text generation with GPT-2's weights, such as those of distilbert/distilgpt2 on the
// Hugging Face hub. It takes token ids, and prints the 40 that follow them.

#include <afx/afx.hpp>

#include <algorithm>
#include <iostream>
#include <numbers>

using namespace afx;

namespace {

constexpr int generated = 40;
constexpr std::int64_t head_width = 64;

struct Affine {
  Array<float> weight;
  Array<float> bias;
};

struct Block {
  Affine first_norm, to_heads, from_heads, second_norm, widen, narrow;
  Array<float> keys = {}; ///< (heads, positions, head_width), filled as the text grows.
  Array<float> values = {};
};

Array<float> dense(const Array<float>& x, const Affine& layer) {
  return matmul(x, layer.weight) + layer.bias;
}

Array<float> normalized(const Array<float>& x, const Affine& layer) {
  const Array<float> centred = x - mean(x, -1, keepdims);
  return centred * rsqrt(var(x, -1, keepdims) + 1e-5) * layer.weight + layer.bias;
}

Array<float> gelu(const Array<float>& x) {
  return 0.5 * x * (1 + tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

/// The rows of x are the positions from `start` on. Each sees itself and those before it.
Array<float> attended(const Array<float>& x, std::int64_t start, Block& block) {
  const auto [count, width] = x.shape<2>();
  const Array<float> parts = reshape(dense(x, block.to_heads), {count, 3, -1, head_width});
  const Array<float> heads = moveaxis(parts, 0, 2);
  block.keys(slice(), slice(start, start + count)) = heads(1);
  block.values(slice(), slice(start, start + count)) = heads(2);

  const Array<float> scores = matmul(heads(0), block.keys.t()) / std::sqrt(head_width);
  const Array<bool> is_seen =
      arange<int>(block.keys.shape(1)) <= expand_dims(arange<int>(count) + start, 1);
  const Array<float> mixed = matmul(softmax(where(is_seen, scores, -INFINITY), -1), block.values);
  return dense(reshape(swapaxes(mixed, 0, 1), {count, width}), block.from_heads);
}

class Model {
public:
  Model(std::string path, std::int64_t length)
      : path_(std::move(path)), names_(safetensors_names(path_)),
        prefix_(has("wte.weight") ? "" : "transformer."), words_(tensor("wte.weight")),
        places_(tensor("wpe.weight")), last_norm_(affine("ln_f")) {
    const auto empty = zeros<float>({words_.shape(1) / head_width, length, head_width});
    for (int i = 0; has(prefix_ + "h." + std::to_string(i) + ".ln_1.weight"); ++i) {
      const std::string h = "h." + std::to_string(i);
      blocks_.push_back({affine(h + ".ln_1"), affine(h + ".attn.c_attn"),
                         affine(h + ".attn.c_proj"), affine(h + ".ln_2"), affine(h + ".mlp.c_fc"),
                         affine(h + ".mlp.c_proj"), empty, empty});
    }
  }

  /// Reads more tokens, and gives the likeliest next one.
  int next(const std::vector<int>& tokens) {
    const std::int64_t start = std::exchange(seen_, seen_ + std::ssize(tokens));
    Array<float> x = words_(tokens) + take(places_, arange<int>(start, seen_), 0);
    for (Block& block : blocks_) {
      x += attended(normalized(x, block.first_norm), start, block);
      x += dense(gelu(dense(normalized(x, block.second_norm), block.widen)), block.narrow);
    }
    return static_cast<int>(argmax(matmul(words_, normalized(x(-1), last_norm_))).item());
  }

private:
  bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }
  Array<float> tensor(const std::string& name) const {
    return load_safetensors<float>(path_, prefix_ + name);
  }
  Affine affine(const std::string& name) const {
    return {tensor(name + ".weight"), tensor(name + ".bias")};
  }

  std::string path_;
  std::vector<std::string> names_;
  std::string prefix_;
  Array<float> words_;
  Array<float> places_;
  Affine last_norm_;
  std::vector<Block> blocks_;
  std::int64_t seen_ = 0;
};

} // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: afx-gpt2 <model.safetensors> <token id>...\n";
    return 2;
  }
  std::vector<int> tokens;
  for (const char* word : std::span(argv + 2, argv + argc)) tokens.push_back(std::stoi(word));
  Model model(argv[1], std::ssize(tokens) + generated);
  for (int i = 1; i <= generated; ++i) {
    tokens = {model.next(tokens)};
    std::cout << tokens[0] << (i < generated ? ' ' : '\n');
  }
} catch (const std::exception& error) {
  std::cerr << "afx-gpt2: " << error.what() << '\n';
  return 1;
}
