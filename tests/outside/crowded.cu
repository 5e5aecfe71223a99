// Each of NVIDIA's libraries starts on a GPU where the only room is in afx's idle blocks.

#include <afx/afx.hpp>

#include <iostream>
#include <vector>

using namespace afx;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

/// Takes what the GPU has free, but for about `spare` bytes.
class Crowd {
public:
  explicit Crowd(std::size_t spare) {
    void* spared = nullptr;
    cudaMalloc(&spared, spare);
    for (std::size_t bytes = std::size_t{1} << 38; bytes >= mebibyte; bytes /= 2)
      for (void* block = nullptr; cudaMalloc(&block, bytes) == cudaSuccess;)
        blocks_.push_back(block);
    cudaFree(spared);
  }
  ~Crowd() {
    for (void* block : blocks_) cudaFree(block);
  }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;

private:
  std::vector<void*> blocks_;
};

void expect(const char* what, const Array<float>& result, float value, std::size_t spare = 0) {
  eval(arange<float>(256 * mebibyte) + 1); // It is idle at once.
  synchronize();
  const Crowd crowd(spare);
  std::cout << what << std::endl;
  if (!all(abs(result - value) <= 1e-4F * value).item()) throw std::logic_error("it is wrong");
}

Array<float> stored_ones(const Shape& shape) {
  const Array<float> x = ones<float>(shape);
  eval(x);
  return x;
}

bool shares_host_memory() {
  int is_integrated = 0;
  cudaDeviceGetAttribute(&is_integrated, cudaDevAttrIntegrated, 0);
  return is_integrated != 0;
}

} // namespace

int main() try {
  if (default_device() != Device::cuda(0) || shares_host_memory()) return 77;
  const int n = 600;
  const Matrix<float> a = stored_ones({n, n});
  const Sparse<float> s = sparse(a);
  expect("cuBLAS", (a * a).array(), n);
  expect("cuSOLVER", solve(a + n * eye<float>(n), a).array(), 0.5F / n);
  expect("cuSPARSE", (s * a).array(), n);
  expect("cuDNN", conv2d(stored_ones({8, 16, 32, 32}), stored_ones({16, 16, 3, 3})), 16 * 3 * 3);

  // Each length needs new tables. How cuFFT fails depends on how far it gets.
  for (int length = 1000001, spare = 0; spare <= 100; length += 2, spare += 5)
    expect("cuFFT", abs(fft(stored_ones({length}), axis(0), FftNorm::forward))(0), 1,
           spare * mebibyte);
  std::cout << "all is in order\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
