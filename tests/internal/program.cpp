// The planner's program, its sizes, its printer and its verifier.

#include "internal/gpu_plan.hpp"
#include "jit/debug/print.hpp"
#include "jit/debug/verify.hpp"
#include "support/catch.hpp"
#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("a tape accepts the sizes that pass its guards, and redoes its arithmetic",
          "[internal]") {
  SizeTape tape(std::array<int64_t, 2>{12, 5});
  SymInt blocks;
  {
    const SizeTape::Recording recording(&tape);
    const SymInt n = tape.argument(0);
    REQUIRE((n % 4 == 0 && n > tape.argument(1)));
    blocks = max(ceil_div(n, tape.argument(1)), 2);
  }
  CHECK(blocks.hint() == 3);
  REQUIRE(tape.accepts(std::array<int64_t, 2>{400, 7}));
  CHECK(tape.values()(blocks) == 58);
  REQUIRE(tape.accepts(std::array<int64_t, 2>{8, 7}));
  CHECK(tape.values()(blocks) == 2);
  CHECK_FALSE(tape.accepts(std::array<int64_t, 2>{401, 7}));
  CHECK_FALSE(tape.accepts(std::array<int64_t, 2>{4, 7}));
  CHECK((SymInt(int64_t{1} << 40) * (int64_t{1} << 40)).hint() == INT64_MAX);
}

/// The sums of the last two of three rows.
struct Sample {
  Sample() {
    IndexMap rows = IndexMap::identity(Shape(2, 4));
    rows.add(0, IndexMap::constant, 1);
    const int x = program.add({prim::Input{{4, 1}, {.address = 0}}, DType::float32, {3, 4}});
    view = program.view(x, rows, {2, 4});
    square = program.apply(Op::multiply, DType::float32, {view, view});
    sum = program.reduce(ir::Reducer::sum, square, 0b10, 2);
    program[sum].keep = jit::Keep::yes;
  }

  jit::Program program{{}};
  int view;
  int square;
  int sum;
};

TEST_CASE("a program is printed a term to a line", "[internal]") {
  CHECK(text_of(Sample().program) == "  %0: float32 (3, 4) = input<entry 0, strides (4, 1)>\n"
                                     "  %1: float32 (2, 4) = view<[0: 1 + i0, 1: i1]>(%0)\n"
                                     "  %2: float32 (2, 4) = multiply(%1, %1)\n"
                                     "  %3: float32 (2,) = reduce<sum, axes (1,)>(%2)  # kept\n");
}

TEST_CASE("the verifier names the term that is wrong", "[internal]") {
  const auto fault_after = [](const auto& spoil) {
    Sample sample;
    spoil(sample, sample.program);
    return fault_in(sample.program);
  };
  CHECK(fault_after([](Sample&, jit::Program&) {}).empty());
  CHECK(lacks(fault_after([](Sample& s, jit::Program& p) {
                p[s.view].as<prim::View>()->map.add(0, IndexMap::constant, 1);
              }),
              {"%1", "reaches outside"}) == "");
  CHECK(lacks(fault_after([](Sample& s, jit::Program& p) { p[s.sum].shape = 4; }),
              {"%3", "shape"}) == "");
  CHECK(lacks(fault_after([](Sample& s, jit::Program& p) { p[s.view].type = DType::int32; }),
              {"%2", "type"}) == "");
  CHECK(lacks(fault_after([](Sample& s, jit::Program& p) { p[s.view].users.clear(); }),
              {"%1", "users"}) == "");
  CHECK(lacks(fault_after(
                  [](Sample& s, jit::Program& p) { p.set_operands(s.square, {s.view, s.sum}); }),
              {"%"}) == "");
}

TEST_CASE("a replaced term leaves nothing behind", "[internal]") {
  Sample sample;
  jit::Program& program = sample.program;
  program.entries = {sample.square};
  program.replace(sample.square, program.apply(Op::square, DType::float32, {sample.view}));
  program.sort();
  CHECK(fault_in(program).empty());
  CHECK(program[program.entries[0]].applies(Op::square));
  CHECK(text_of(program).find("multiply") == std::string::npos);
}

TEST_CASE("schedules follow the device's profile", "[internal]") {
  const auto kernel_on = [](const runtime::DeviceProfile& device, const Array<float>& x) {
    return std::get<runtime::KernelStep>(plan_on({device}, detail::value_of(x)).steps.at(0).work);
  };
  const Array<float> x = sample<float>({2048, 2048});
  const runtime::DeviceProfile large = runtime::nominal_gpu(90);
  const runtime::DeviceProfile small = runtime::nominal_gpu(75);
  const Array<float> total = sum(broadcast_to(x, {8, 2048, 2048}));
  CHECK(kernel_on(large, total).launch.splits == 2 * large.multiprocessors);
  CHECK(kernel_on(small, total).launch.splits == 2 * small.multiprocessors);

  runtime::DeviceProfile cramped = large;
  cramped.shared_bytes = 8 * kibibyte;
  const Array<float> smooth = convolve(x, x(slice(0, 5), slice(0, 5)), ConvolveMode::valid);
  CHECK(kernel_on(large, smooth).code->kernel.schedule.filter.rows > 0);
  CHECK(kernel_on(cramped, smooth).code->kernel.schedule.filter.rows == 0);

  const Matrix<float> data = reshape(x(slice(0, 512)), {-1, 64}); // 4 MiB.
  const Array<float> gradient = data.t() * tanh(data * data(0));
  CHECK(ir::has_partial_reductions(kernel_on(small, gradient).code->kernel.stores));
  CHECK_FALSE(ir::has_partial_reductions(kernel_on(large, gradient).code->kernel.stores));
}

} // namespace
} // namespace afx::test
