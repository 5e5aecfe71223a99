// afx beside a program's own kernels and streams. Each kernel dawdles, so a missing wait shows.

#include <afx/afx.hpp>
#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#include <dlfcn.h>

#include <atomic>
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

/// New plans become graphs, and graphs get new arguments, around products.
bool loop_is_right(int size) {
  const Matrix<float> identity = eye<float>(size);
  Matrix<float> x = zeros<float>({size, size});
  eval(identity, x);
  for (int step = 1; step <= 100; ++step) {
    x = abs(x) + step;
    x = x * identity;
    eval(x = x - min(x) + max(x));
  }
  return are_all(x, 5050);
}

/// The graphs that are started by a loop of one product, whose arguments never change.
std::int64_t graphs_of_products(int size) {
  const Matrix<double> a = ones<double>({size, size});
  Matrix<double> c = zeros<double>({size, size});
  eval(a, c);
  const std::int64_t before = stats().graph_launches;
  for (int step = 0; step < 50; ++step) eval(c += a * a);
  const std::int64_t graphs = stats().graph_launches - before;
  require(all(c == 50 * size).item(), "a loop of products is right");
  return graphs;
}

void device_wide_waits() {
  require(graphs_of_products(33) > 40, "a program of one thread has its products captured");
  std::atomic<bool> is_done = false;
  std::atomic<int> failures = 0;
  std::thread waiter([&] {
    while (!is_done) failures += cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
  });
  const std::int64_t before = stats().graph_launches;
  int wrong = 0;
  for (int size = 20; size < 40; ++size) wrong += loop_is_right(size) ? 0 : 1;
  require(graphs_of_products(34) == 0, "nothing is captured beside another thread");
  is_done = true;
  waiter.join();
  require(failures == 0, "another thread can wait for the device throughout");
  require(wrong == 0 && stats().graph_launches > before + 20 * 90, "loops replay meanwhile");
}

void own_capture(cudaStream_t stream) {
  float* own = nullptr;
  check(cudaMalloc(&own, count * sizeof(float)));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add_on(stream, false, own, nullptr, 7);
  bool is_right_elsewhere = false;
  std::thread([&] { is_right_elsewhere = loop_is_right(50); }).join();
  require(is_right_elsewhere && loop_is_right(51), "afx works while the program captures");
  bool is_refused = false;
  try {
    const auto x = borrow(own, {count}, {.stream = stream});
  } catch (const DeviceError&) {
    is_refused = true;
  }
  require(is_refused, "a stream that is being captured is refused");

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&instance, graph));
  check(cudaGraphLaunch(instance, stream));
  require(are_all(borrow(own, {count}, {.stream = stream}), 7), "the program's capture is whole");
  check(cudaGraphExecDestroy(instance));
  check(cudaGraphDestroy(graph));
  check(cudaFree(own));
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
  device_wide_waits();
  own_capture(stream);
  check(cudaGetLastError());
  std::cout << "all is in order\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
