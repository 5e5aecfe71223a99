// Stands in for the CUDA back end in a build without the toolkit.

#include "runtime/backend.hpp"

namespace afx::runtime {

int cuda_device_count() { throw DeviceError("this build of afx has no CUDA support"); }

std::optional<int> cuda_device_at(const void* /*memory*/) { return std::nullopt; }

std::unique_ptr<Backend> open_cuda(int /*index*/, int /*imitated*/) {
  cuda_device_count();
  return nullptr;
}

std::unique_ptr<Compiler> cuda_compiler(int /*capability*/, bool /*emits_ptx*/) {
  cuda_device_count();
  return nullptr;
}

void push_range(const char* /*name*/) {}
void pop_range() {}

} // namespace afx::runtime
