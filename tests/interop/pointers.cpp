#include "memory/limit.hpp"

#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

namespace afx::test {
namespace {

/// What lies at a pointer, on any device.
template <class T> auto seen_at(const Pointer<T>& p) {
  return Borrowed<std::remove_const_t<T>>(
             {detail::dtype_of<T>, p.data(), p.shape(), {p.strides()}, p.device()})
      .to_vector();
}

TEST_CASE("a read pointer is to the array's own memory if its layout allows", "[interop]") {
  const Matrix<double> x = counting({2, 3});
  const auto whole = read_pointer(x);
  CHECK(whole.device() == default_device());
  CHECK(read_pointer(x(1)).data() == whole.data() + 3);
  CHECK(strided_pointer(x.t()).data() == whole.data());
  CHECK(strided_pointer(x.t()).strides() == Shape{1, 3});
  CHECK(read_pointer(x.t()).strides() == Shape{2, 1});
  CHECK(read_pointer(x(slice(0, 1))).strides() == Shape{3, 1});
  CHECK_VALUES(seen_at(read_pointer(x.t() + 1)), {1, 4, 2, 5, 3, 6});
  CHECK(strided_pointer(flip(x)).strides() == Shape{3, 1});
  CHECK(read_pointer(zeros<int>({0})).data() == nullptr);
  CHECK_FAILS(LinalgError, std::ignore = read_pointer(inv(zeros<double>({2, 2}))), "singular");
}

TEST_CASE("what a pointer shows survives writes, eviction and the array itself", "[interop]") {
  const Limit limit(mebibyte);
  Array<float> x = counting<float>({64 * kibibyte});
  const std::vector<float> expected = x.to_vector();
  offload(x);
  const auto pointer = read_pointer(x);
  offload(x);
  CHECK(sum(cast<double>(x)).item() == 65535.0 * 32768);
  x(0) = 5;
  eval(x += 1);
  x = {};
  std::vector<Array<float>> others(8);
  for (Array<float>& other : others) eval(other = ones<float>({64 * kibibyte}));
  CHECK(memory_use().evicted > 0);
  CHECK(seen_at(pointer) == expected);
}

TEST_CASE("a write pointer changes one variable", "[interop]") {
  const ScopedOptions on_host({.device = Device::cpu()});
  Array<int> x{1, 2, 3};
  const Array<int> copy = x;
  const Array<int> pending = x * 10;
  const int* place = nullptr;
  {
    const auto pointer = write_pointer(x);
    place = pointer.data();
    pointer.span()[1] = 7;
    CHECK_VALUES(pending, {10, 20, 30});
    CHECK_FAILS(ValueError, eval(x + 1), "write_pointer");
    CHECK_FAILS(ValueError, x.to_vector(), "write_pointer");
    CHECK_FAILS(ValueError, std::ignore = write_pointer(x), "write_pointer");
  }
  CHECK_VALUES(x, {1, 7, 3});
  CHECK_VALUES(copy, {1, 2, 3});
  CHECK(write_pointer(x).data() == place);

  Array<int> repeated = broadcast_to(copy, {2, 3});
  write_pointer(repeated).data()[0] = 9;
  CHECK_VALUES(repeated, {9, 2, 3, 1, 2, 3});
  const auto strided = strided_pointer(repeated.t());
  CHECK_FAILS(ValueError, strided.span(), "read_pointer");
}

TEST_CASE("a write is not undone by an older copy on the host", "[interop]") {
  const ScopedOptions limited({.device = Device::cpu(), .memory_limit = mebibyte});
  Array<int> x{1, 2, 3};
  offload(x);
  write_pointer(x).data()[0] = 9;
  offload(x);
  CHECK_VALUES(x, {9, 2, 3});
}

} // namespace
} // namespace afx::test
