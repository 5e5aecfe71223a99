// Plans every schedule for several cards, compiles it, and holds it to that card's limits. None of
// it needs a GPU.

#include "contractions/tiled.hpp"
#include "graph/build.hpp"
#include "internal/gpu_plan.hpp"

#include <elf.h>

#include <cstring>

namespace afx::test {
namespace {

/// The limits that differ, from the table of technical specifications in CUDA's programming guide.
struct Card {
  const char* name;
  int capability;
  int threads_per_multiprocessor;
  int shared_kibibytes; ///< Of one block.
};

constexpr Card t4{"T4", 75, 1024, 64};
constexpr Card h100{"H100", 90, 2048, 227};
constexpr std::array cards{t4,
                           Card{"A100", 80, 2048, 163},
                           Card{"Jetson Orin", 87, 1536, 163},
                           Card{"RTX 4090", 89, 1536, 99},
                           h100,
                           Card{"B200", 100, 2048, 227},
                           Card{"RTX 5090", 120, 1536, 99}};

/// What the compiler has given the one kernel of a cubin.
class Resources {
public:
  explicit Resources(std::string cubin) : cubin_(std::move(cubin)) {
    const auto header = read<Elf64_Ehdr>(0);
    const auto section = [&](int i) {
      return read<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr));
    };
    for (int i = 0; i < header.e_shnum; ++i) {
      const std::string_view name =
          &cubin_[section(header.e_shstrndx).sh_offset + section(i).sh_name];
      if (name == ".nv.shared.afx_kernel") shared_bytes = static_cast<int64_t>(section(i).sh_size);
      if (name == ".nv.info") find_registers(section(i));
    }
  }

  int64_t registers = 0;
  int64_t shared_bytes = 0;

private:
  template <class T> T read(std::size_t offset) const {
    T value{};
    std::memcpy(&value, &cubin_.at(offset), sizeof value);
    return value;
  }

  /// An attribute has a format and a kind of one byte each, and two for a value or a length.
  void find_registers(const Elf64_Shdr& attributes) {
    constexpr char has_length = 4;
    constexpr char register_count = 0x2f;
    for (std::size_t at = attributes.sh_offset; at < attributes.sh_offset + attributes.sh_size;
         at += 4 + (cubin_[at] == has_length ? read<std::uint16_t>(at + 2) : 0))
      if (cubin_[at + 1] == register_count) registers = read<std::uint32_t>(at + 8);
  }

  std::string cubin_;
};

AFX_FUNCTION(halved, (auto x) { return std::isfinite(x) ? std::fma(x, 0.5, 0) : M_PI; });

std::vector<runtime::KernelStep> plain_schedules(int capability) {
  const Array<float> x = sample<float>({256, 512});
  const Array<c128> z = sample<c128>({64});
  const Array<float> points = sample<float>({40000, 8});
  std::vector<runtime::KernelStep> kernels;
  const auto kernels_of = [&](const auto& expression, const jit::Choice& choice = {}) {
    return gpu_kernels(expression, choice, capability);
  };
  const auto add = [&](const auto& expression) {
    for (const runtime::KernelStep& kernel : kernels_of(expression)) kernels.push_back(kernel);
  };
  add(1 / (1 + exp(-x)));
  add(x(slice(1, {}), slice(1, {})) + randn<float>({511}));
  add(x + reshape(x, {512, 256}).t());
  add(cast<bf16>(cast<float16>(x) * 2) > 0);
  add(pow(cast<std::int8_t>(x), 3) / 2 << 1);
  add(sum(asinh(z) / z));
  add(argmax(x, 0));
  add(exp(x) / sum(exp(x), 1, keepdims));
  add(argmin(sum(square(points(slice(), newaxis) - points(slice(0, 9))), 2), 1));
  add(max(arange<double>(int64_t{1} << 33)));
  add(x(slice(1, {})).t() * 2);
  add(points / sum(points, 1, keepdims));
  add(var(x, 0));
  add(cumsum(x, 1) + cumprod(x, 0));
  add(halved(pad(x, 1)));
  add(scatter_add(x, Array<int>{1, 1}, 2));
  Array<float> relaxed = x;
  relaxed(slice(1, -1), slice(1, -1)) =
      x(slice(2, {}), slice(2, {})) + x(slice(0, -2), slice(0, -2));
  add(relaxed);
  CHECK(kernels.back().code->kernel.frame_slabs == 4);
  const Matrix<float> tall = sample<float>({20000, 256});
  add(tall.t() * (tanh(tall * tall(0)) - tall(slice(), 0)));
  add(tall.t() * flip(tall * tall(0)));
  const Matrix<float> w = x.matrix();
  kernels.push_back(kernels_of(tanh((w + 1) * w.t()), {.tile = {16, 32}}).at(0));
  kernels.push_back(
      kernels_of(cast<double>(w).t() * cast<double>(w(slice(), slice(0, 9))), {.tile = {16, 16}})
          .at(0));
  CHECK(kernels.back().code->kernel.schedule.contraction->rows == 16);

  add(var(tall(slice(), slice(0, 37)), 1));
  CHECK(kernels.back().code->kernel.schedule.rows > 1);

  kernels.push_back(kernels_of(tanh(convolve(2 * x, x(slice(0, 5), slice(0, 3))))).at(0));
  CHECK(kernels.back().code->kernel.schedule.filter.down.taps == 5);
  kernels.push_back(
      kernels_of(correlate(cast<double>(tall(slice(), 0)), x(0, slice(0, 99)))).at(0));
  CHECK(kernels.back().code->kernel.schedule.filter.across.taps == 99);

  const auto schedule_of = [&](const auto& expression) {
    add(expression);
    return kernels.back().code->kernel.schedule;
  };
  const Array<float> batch = sample<float>({1024, 9, 9});
  CHECK(schedule_of(tanh(matmul(batch, batch))).batch.products > 0);
  CHECK(schedule_of(sum(exp(points(slice(), slice(0, 1)) - x(0)), 1)).peels_batches);
  CHECK(schedule_of(bincount(cast<int>(8 * abs(points(slice(), 0))))).combines_scatter);
  add(inv(batch(slice(), slice(0, 3), slice(0, 3))));
  const Array<float> lines = sample<float>({4, 1 << 16});
  add(log(sum(exp(lines - max(lines, axis(1), keepdims)), 1)));
  CHECK(schedule_of(cumsum(x, 0)).shares_columns);
  CHECK(schedule_of(Array<float>(detail::like<Array<float>>(
                        graph::operation(prim::Scan{ir::Reducer::sum, 0b10}, DType::float32,
                                         lines.shape(), {detail::value_of(lines)}))))
            .chains_scan);

  const Array<std::uint8_t> bytes = counting<std::uint8_t>({301, 401});
  CHECK(schedule_of(bytes - bytes(0)).lane_slack > 0);
  CHECK(schedule_of(argmax(bytes, 1)).masks_lanes);
  // Its indices may be overwritten.
  CHECK_FALSE(kernels_of(take(x(0), bytes, 0) - bytes(0)).at(0).code->kernel.schedule.masks_lanes);
  CHECK(schedule_of(take(x, Array<int>{3, 1}, 0) + 1).gathers_ahead);
  CHECK(schedule_of(max(x(slice(), newaxis) - x, axis(2))).tiles_pairs);

  return kernels;
}

std::vector<runtime::KernelStep> contraction_schedules(int capability) {
  std::vector<runtime::KernelStep> kernels;
  const auto add = [&](const auto& expression) {
    insist_on_tiles(detail::value_of(expression));
    for (const runtime::KernelStep& kernel : gpu_kernels(expression, {}, capability))
      kernels.push_back(kernel);
    CHECK(kernels.back().code->kernel.schedule.contraction.has_value());
  };
  const Array<bf16> heads = noise<bf16>({2, 512, 64}, 1);
  add(Array<bf16>(
      matmul(softmax(where(causal(512, 512), matmul(heads, heads.t()), -inf), -1), heads)));
  const Array<float> wide = noise<float>({600, 250}, 2);
  add(Array<float>(matmul(softmax(matmul(wide, wide.t()), -1), wide(slice(), slice(0, 16)))));
  const Array<float16> deep = noise<float16>({600, 640}, 3);
  add(Array<float16>(tanh(matmul(deep.t(), deep(slice(), slice(0, 632))))));
  const Array<double> points = noise<double>({300, 3}, 4);
  add(argmin(matmul(points, points.t()), 1));
  return kernels;
}

void check_limits(const Card& card, const runtime::KernelStep& kernel, const Resources& used) {
  constexpr int64_t registers = 64 * kibibyte;
  const ir::Schedule& schedule = kernel.code->kernel.schedule;
  const ir::Launch& launch = kernel.launch;
  const int64_t threads = launch.block_x * launch.block_y;
  CHECK(threads <= std::min(schedule.threads, 1024));
  CHECK(schedule.threads * schedule.resident_blocks <= card.threads_per_multiprocessor);
  CHECK(used.registers > 0);
  CHECK(ceil_div(used.registers, 8) * 8 * ceil_div(threads, 32) * 32 <= registers);
  CHECK(used.shared_bytes + launch.shared_bytes <= card.shared_kibibytes * kibibyte);
  CHECK(launch.grid_x <= INT32_MAX);
  CHECK(launch.splits <= UINT16_MAX);
  CHECK(8 * kernel.words.size() <= 4096);
}

void check_card(const Card& card) {
  const auto compiler = runtime::cuda_compiler(card.capability);
  for (const auto schedules : {plain_schedules, contraction_schedules})
    for (const runtime::KernelStep& kernel : schedules(card.capability)) {
      INFO(card.name << ": " << kernel.code->name());
      const std::string code = compiler->compile(kernel.code->source);
      REQUIRE(code.starts_with(ELFMAG));
      check_limits(card, kernel, Resources(code));
    }
}

TEST_CASE("every schedule fits each card", "[nvrtc]") {
  for (const Card& card : cards) check_card(card);
}

TEST_CASE("every schedule becomes PTX for a card that is newer than NVRTC", "[nvrtc]") {
  constexpr int capability = 999;
  const auto compiler = runtime::cuda_compiler(capability);
  for (const auto schedules : {plain_schedules, contraction_schedules})
    for (const runtime::KernelStep& kernel : schedules(capability))
      CHECK(lacks(compiler->compile(kernel.code->source), {".entry afx_kernel"}) == "");
}

TEST_CASE("every schedule compiles with CUDA 12", "[.cuda12]") {
  REQUIRE(runtime::cuda_compiler(h100.capability)->version().starts_with("NVRTC 12."));
  for (const Card& card : {t4, h100}) check_card(card);
}

} // namespace
} // namespace afx::test
