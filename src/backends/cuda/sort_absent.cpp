#include "backends/cuda/sort.hpp"

const char* afx::cuda::sort_lines(const SortJob& /*job*/) {
  return "this afx was built without nvcc, which CUB needs; sort x.to(Device::cpu()) instead";
}
