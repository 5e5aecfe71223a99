#include "memory/limit.hpp"
#include "support/simulation.hpp"

#include <afx/interop/borrow.hpp>
#include <afx/interop/fmt.hpp>
#include <afx/interop/pointer.hpp>

#include <future>
#include <iterator>
#include <list>

namespace afx::test {
namespace {

/// Memory of the default device, which afx takes for the program's.
template <class T = double> struct Outside {
  explicit Outside(const Shape& shape) : owner(counting<T>(shape)), pointer(write_pointer(owner)) {}

  Borrowed<T> borrowed(const Shape& shape, const BorrowOptions& options = {},
                       int64_t first = 0) const {
    return Borrowed<T>(
        {detail::dtype_of<T>, pointer.data() + first, shape, options, default_device()});
  }

  Array<T> owner;
  Pointer<T> pointer;
};

TEST_CASE("a borrow copies nothing, whatever its strides and alignment", "[interop]") {
  const Outside<float> memory({4, 6});
  const Stats cost = cost_of([&] {
    CHECK_VALUES(memory.borrowed({2, 2}, {Shape{1, 6}}, 1) + 0, {1, 7, 2, 8});
    CHECK_VALUES(memory.borrowed({2, 2}, {Shape{-6, 0}}, 23) + 0, {23, 23, 17, 17});
    CHECK_VALUES(memory.borrowed({5}, {}, 3) * 2, {6, 8, 10, 12, 14});
    const auto block = memory.borrowed({2, 2}, {Shape{6, 1}}, 1);
    CHECK_VALUES(block.matrix() * block.matrix().t(), {5, 23, 23, 113});
    const auto overlapping = memory.borrowed({2, 3}, {Shape{1, 1}});
    CHECK_VALUES(matmul(overlapping, overlapping.t()), {5, 8, 8, 14});
  });
  CHECK(cost.copies == 0);
  CHECK(cost.bytes_to_device == 0);
}

TEST_CASE("afx never writes to borrowed memory", "[interop]") {
  const Outside memory({2, 2});
  auto borrowed = memory.borrowed({2, 2});
  Matrix<double> x = std::move(borrowed);
  x(0, 0) = 7;
  CHECK_VALUES(x, {7, 1, 2, 3});
  eval(memory.borrowed({4}) + 1);
  eval(lu(memory.borrowed({2, 2})));
  CHECK_VALUES(memory.borrowed({4}), {0, 1, 2, 3});
}

TEST_CASE("what outlives a borrow keeps its value", "[interop]") {
  std::vector<double> host{1, 2, 3, 4};
  const Array<double> pending = 2 * borrow(host, Shape{2, 2}).t();
  const Array<double> view = borrow(std::span(host))(slice({}, {}, -2));
  const auto lent = read_pointer(borrow(host));
  host.assign(4, nan);
  CHECK(pending.device() == Device::cpu());
  CHECK_VALUES(pending, {2, 6, 4, 8});
  CHECK_VALUES(view, {4, 2});
  CHECK(lent.span()[3] == 4);

  const Array<float> shifted = Outside<float>(8).borrowed({3}, {}, 5);
  eval(full<float>({8}, nan) * 1);
  CHECK_VALUES(shifted, {5, 6, 7});
}

TEST_CASE("without room for that copy, it goes to the host or is an error", "[simulated]") {
  SmallDevice device(256 * kibibyte);
  const Outside memory(20'000);
  const Array<double> spilled = memory.borrowed({20'000});
  CHECK(spilled(-1).item() == 19'999);
  trim_memory();
  device.refuse_after(0, 100);
  const Array<double> lost = memory.borrowed({1000}) + 1;
  device.stop_refusing();
  CHECK_FAILS(ValueError, eval(lost), "lost", "borrow");
}

TEST_CASE("adopted memory is released when nothing needs it, outside afx's lock", "[interop]") {
  auto values = std::make_shared<std::vector<int>>(std::vector{1, 2, 3});
  const std::weak_ptr watch = values;
  bool could_work = false;
  const int* data = values->data();
  Array<int> x = adopt(
      data, {3}, {data, [&, kept = std::move(values)](const void*) mutable {
                    could_work =
                        std::async(std::launch::async, stats).wait_for(std::chrono::minutes(1)) ==
                        std::future_status::ready;
                    CHECK(*kept == std::vector{1, 2, 3});
                    kept.reset();
                  }});
  CHECK(read_pointer(x).data() == data);
  x += 1;
  CHECK(!watch.expired());
  CHECK_VALUES(x, {2, 3, 4});
  CHECK(watch.expired());
  CHECK(could_work);
}

TEST_CASE("a borrow that cannot be right is refused", "[interop]") {
  const std::vector<double> host(4);
  const auto* odd = reinterpret_cast<const double*>(reinterpret_cast<const char*>(host.data()) + 1);
  CHECK_FAILS(ShapeError, borrow(host, Shape{5}), "borrow", "4 elements", "(5,)");
  CHECK_FAILS(ShapeError, borrow(host.data(), {2, 2}, {Shape{1}}), "strides (1,)");
  CHECK_FAILS(ShapeError, borrow(host.data(), {2}, {Shape{INT64_MIN}}), "beyond");
  CHECK_FAILS(ValueError, borrow<double>(nullptr, {1}), "null");
  CHECK_FAILS(ValueError, borrow(odd, {1}), "aligned");
  CHECK(borrow<double>(nullptr, {0, 3}).shape() == Shape{0, 3});
}

TEST_CASE("from_host takes any range", "[interop]") {
  struct Words { // They can be read only once.
    auto begin() { return std::istream_iterator<int>(in); }
    static auto end() { return std::istream_iterator<int>(); }
    std::istream& in;
  };
  std::istringstream words("4 5 6");
  CHECK_VALUES(from_host(Words{words}), {4, 5, 6});
  CHECK_VALUES(from_host(std::list{1, 2, 3, 4}, {2, 2}, col_major), {1, 3, 2, 4});
  CHECK_VALUES(from_host(std::vector{true, false}), {1, 0});
}

TEST_CASE("fmt formats arrays, shapes and devices", "[interop]") {
  const Array<int> x{1, 2};
  CHECK(fmt::format("{} {:>6} {} {:.2f}", x + 1, x.shape(), Device::cuda(1), float16(0.5)) ==
        "[2 3]   (2,) cuda:1 0.50");
}

} // namespace
} // namespace afx::test
