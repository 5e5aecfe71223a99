// What a consumer of DLPack tensors can change.

#if __has_include(<dlpack/dlpack.h>)
#include "support/testing.hpp"

#include <afx/interop/dlpack.hpp>

namespace afx::test {
namespace {

/// Writes to the first element, as PyTorch would, and returns where that was.
const void* scribble_on(DLManagedTensor* tensor) {
  void* const data = tensor->dl_tensor.data;
  *static_cast<int*>(data) = 9;
  tensor->deleter(tensor);
  return data;
}

TEST_CASE("a consumer that writes to a tensor changes no array", "[interop]") {
  const ScopedOptions on_host({.device = Device::cpu()});
  Array<int> x{1, 2, 3};
  const Array<int> copy = x;
  const Array<int> pending = x * 10;
  scribble_on(to_dlpack(x));
  scribble_on(to_dlpack(x(slice(1, 3))));
  scribble_on(to_dlpack(std::move(x)));
  CHECK_VALUES(copy, {1, 2, 3});
  CHECK_VALUES(pending, {10, 20, 30});
}

TEST_CASE("a tensor is no copy if it is made from a pointer, or of a last reference", "[interop]") {
  const ScopedOptions on_host({.device = Device::cpu()});
  Array<int> x{1, 2, 3};
  const Array<int> copy = x;
  scribble_on(to_dlpack(write_pointer(x)));
  CHECK_VALUES(x, {9, 2, 3});
  CHECK_VALUES(copy, {1, 2, 3});

  const void* const place = read_pointer(x).data();
  DLManagedTensor* const shared = to_dlpack(strided_pointer(x));
  CHECK(shared->dl_tensor.data == place);
  shared->deleter(shared);
  const void* const written = scribble_on(to_dlpack(std::move(x)));
  CHECK(written == place);
}

} // namespace
} // namespace afx::test
#endif
