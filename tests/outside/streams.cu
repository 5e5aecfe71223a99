// afx beside a program's own kernels and streams. Each kernel dawdles, so a missing wait shows.

#include <afx/afx.hpp>
#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#include <dlfcn.h>

#include <iostream>
#include <thread>

using namespace afx;

namespace {

constexpr int count = (1 << 22) + 3;

void require(bool condition, const char* claim) {
  if (!condition) throw std::logic_error(std::string("it is not so that ") + claim);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

__global__ void dawdle() {
  for (const long long start = clock64(); clock64() - start < 50'000'000;) continue;
}

__global__ void add(float* to, const float* from, float amount) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) to[i] = (from != nullptr ? from[i] : 0) + amount;
}

void add_on(cudaStream_t stream, bool is_late, float* to, const float* from, float amount) {
  if (is_late) dawdle<<<1, 1, 0, stream>>>();
  add<<<count / 256 + 1, 256, 0, stream>>>(to, from, amount);
}

/// Keeps afx's stream busy.
void delay_afx() {
  static const Matrix<float> a = randn<float>({6000, 6000});
  eval(a * a);
}

bool are_all(const Array<float>& x, float value) { return all(x == value).item(); }

void exchange(cudaStream_t stream, bool is_late) {
  float* own = nullptr;
  check(cudaMalloc(&own, (count + 1) * sizeof(float)));
  float* const odd = own + 1; // It is misaligned, and ends where the allocation does.

  Array<float> doubled, pending;
  add_on(stream, is_late, odd, nullptr, 1);
  {
    const auto x = borrow(odd, {count}, {.stream = stream});
    require(x.device() == Device::cuda(0), "a pointer tells its device");
    if (!is_late) delay_afx();
    eval(doubled = 2 * x);
    pending = 3 * x;
  }
  add_on(stream, false, odd, nullptr, -1);
  require(are_all(doubled, 2) && are_all(pending, 3), "a borrow is ordered");

  if (!is_late) delay_afx();
  add_on(stream, is_late, odd, read_pointer(doubled += 1, stream).data(), 1);
  eval(doubled += 100);
  require(are_all(borrow(odd, {count}, {.stream = stream}), 4), "a read pointer is ordered");

  if (!is_late) delay_afx();
  {
    const auto pointer = write_pointer(pending += 1, stream);
    add_on(stream, is_late, pointer.data(), pointer.data(), 1);
  }
  require(pending.to_vector() == std::vector<float>(count, 5), "a write pointer is ordered");
  check(cudaFree(own));
}

void contexts() {
  const auto current = [] {
    void* context = nullptr;
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"))(&context);
    return context;
  };
  const auto left_by_work = [&] {
    const Matrix<double> a = randn<double>({40, 40});
    sum(sort(solve(a, a * a))).item();
    return current();
  };
  void* const before = current();
  require(before != nullptr && left_by_work() == before, "the current context stays");
  void* left = before;
  std::thread([&] { left = left_by_work(); }).join();
  require(left == nullptr, "a thread without a context keeps none");
}

void other_memory() {
  float* managed = nullptr;
  float* pinned = nullptr;
  check(cudaMallocManaged(&managed, sizeof(float)));
  check(cudaMallocHost(&pinned, sizeof(float)));
  *managed = *pinned = 2;
  require(borrow(managed, {1}).device().is_cuda() && are_all(borrow(managed, {1}), 2),
          "managed memory is the GPU's");
  require(borrow(pinned, {1}).device().is_cpu(), "pinned memory is the CPU's");
  check(cudaFree(managed));
  check(cudaFreeHost(pinned));
}

} // namespace

int main() try {
  if (default_device() != Device::cuda(0)) return 77;
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int round = 0; round < 2; ++round) // Compiling hides races in the first.
    for (cudaStream_t each : {stream, cudaStream_t{}, cudaStreamPerThread})
      for (const bool is_late : {true, false}) exchange(each, is_late);
  contexts();
  other_memory();
  std::cout << "all is in order\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
