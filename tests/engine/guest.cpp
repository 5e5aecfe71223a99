// afx inside a program that has signals, floating-point modes, threads and libraries of its own.

#include "engine/probe.hpp"
#include "runtime/context.hpp"
#include "runtime/host/cgroups.hpp"
#include "runtime/lock.hpp"
#include "runtime/memory/upload_ring.hpp"
#include "support/hostile_mode.hpp"
#include "support/simulation.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <thread>

namespace afx::test {
namespace {

/// Whether a forked child finds the claim true.
bool holds_in_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(claim() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// In kernels, BLAS and FFTW, each on several threads.
bool is_right_in_hostile_mode(bool computes_in_it) {
  const ScopedOptions guard({.device = Device::cpu(), .threads = 3});
  constexpr float tiny = 0x1p-140F;
  const Array<float> x = from_host(std::vector(512 * 512, tiny), {512, 512});
  const Array<float> one = from_host(std::vector(512 * 512, 1.0F), {512, 512});
  const std::array<Array<float>, 5> results{x + x, one + x, one / (0 * one),
                                            x.matrix() * one.matrix(),
                                            real(fft(x))(slice(), slice(0, 1))};
  bool is_mode_kept = true;
  if (computes_in_it) {
    const HostileMode mode(FE_UPWARD);
    const unsigned before = HostileMode::control();
    eval(results);
    is_mode_kept = HostileMode::control() == before && std::fegetround() == FE_UPWARD;
  }
  const std::array expected{2 * tiny, 1.0F, static_cast<float>(inf), 512 * tiny, 512 * tiny};
  for (std::size_t i = 0; i < results.size(); ++i)
    if (results[i].to_vector() != std::vector(results[i].size(), expected[i])) return false;
  return is_mode_kept;
}

TEST_CASE("the caller's floating-point mode neither changes a result nor is changed", "[fork]") {
  CHECK(is_right_in_hostile_mode(true));
  // A child starts its workers, and OpenBLAS's, afresh.
  CHECK(holds_in_child(
      [] { return is_right_in_hostile_mode(true) && is_right_in_hostile_mode(false); }));
}

TEST_CASE("what the host works out for an operation sets off no trap", "[fork]") {
  const auto work = [] {
    return concatenate({cast<double>(Array<float>{1} * 1e300),
                        linspace<double>(-1e308, 1e308, 3).array(),
                        cast<double>(histogram(Array<double>{-1e308, 1e308}, 2).counts).array()})
        .to_vector();
  };
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const std::vector<double> values = work();
  fedisableexcept(FE_ALL_EXCEPT);
  CHECK_VALUES(values, {inf, -1e308, 0, 1e308, 1, 1});
}

TEST_CASE("a forked child multiplies and solves after its parent has", "[fork]") {
  const auto is_right = [] {
    const ScopedOptions guard({.device = Device::cpu()});
    const Matrix<double> a = from_host(std::vector<double>(160000, 2), {400, 400});
    const Matrix<double> product = a * a;
    return product.to_vector() == std::vector<double>(160000, 1600) &&
           solve(2 * eye<double>(400), a).to_vector() == std::vector<double>(160000, 1);
  };
  REQUIRE(is_right());
  CHECK(holds_in_child(is_right));
  CHECK(is_right());
}

TEST_CASE("no thread of afx or of its libraries takes the program's signals", "[processes]") {
  CHECK(lacks(probe("AFX_THREADS=3", "signals"), {"total 83", "took 3 signals"}) == "");
}

TEST_CASE("kernels compile whatever the program does about its children", "[processes]") {
  for (const char* task : {"ignore-children", "reap-children"})
    CHECK(probe("-u AFX_CXX -u AFX_CACHE_DIR -u HOME -u XDG_CACHE_HOME AFX_DEVICE=cpu", task) ==
          compiled);
}

TEST_CASE("the workers have the process's processors, and not the first caller's", "[processes]") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  const int64_t count = CPU_COUNT(&allowed);
  const int64_t share = std::min(count, runtime::cpu_quota().value_or(count));
  const std::string settings = "AFX_DEVICE=cpu OPENBLAS_NUM_THREADS=1 AFX_THREADS=";
  CHECK(lacks(probe(settings, "pinned"), {", " + std::to_string(share - 1) + " free workers"}) ==
        "");
  CHECK(lacks(probe(settings + "5", "pinned"), {", 4 free workers"}) == "");
  CHECK(lacks(probe(settings + "1", "pinned"), {", 0 free workers"}) == "");
  CHECK(lacks(probe(settings + "many"), {"AFX_THREADS=many", "4096"}) == "");
}

TEST_CASE("the number of threads changes no bit of a reduction", "[engine][threads]") {
  const ScopedOptions on_host({.device = Device::cpu()});
  const Array<float> x = sample<float>({700, 1000});
  const auto results = [&](int threads) {
    const ScopedOptions guard({.threads = threads});
    return std::array{sum(x).to_vector(), sum(x, 0).to_vector(), cumsum(x, 1).to_vector()};
  };
  CHECK((results(1) == results(7) && results(2) == results(0)));
  CHECK((results(1) == results(0)));
  CHECK_FAILS(ValueError, results(-1), "threads", "4096");
}

TEST_CASE("the quotas of control groups are read, in both versions", "[internal]") {
  const TemporaryFolder root;
  const auto put = [&](const fs::path& file, const std::string& contents) {
    fs::create_directories((root.path() / file).parent_path());
    root.write(file, contents);
  };
  CHECK_FALSE(runtime::cpu_quota(root.path()));

  put("proc/self/cgroup", "0::/jobs/a:b\n");
  put("sys/fs/cgroup/jobs/a:b/cpu.max", "max 100000\n");
  put("sys/fs/cgroup/jobs/a:b/memory.max", "max\n");
  CHECK_FALSE((runtime::cpu_quota(root.path()) || runtime::memory_quota(root.path())));
  put("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  put("sys/fs/cgroup/jobs/memory.max", "8589934592\n");
  CHECK(runtime::cpu_quota(root.path()) == 3);
  CHECK(runtime::memory_quota(root.path()) == 8192 * mebibyte);

  put("proc/self/cgroup", "5:cpuset:/jobs\n4:cpu,cpuacct:/docker/hidden\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK_FALSE(runtime::cpu_quota(root.path()));
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(runtime::cpu_quota(root.path()) == 1);
}

TEST_CASE("host memory can be borrowed beside a driver that is too old", "[processes]") {
  const TemporaryFolder folder;
  const std::string driver = folder.path() / "libcuda.so.1";
  for (const char* source : {"extern \"C\" int cuPointerGetAttributes() { return 3; }", ""}) {
    const std::string command = "c++ -shared -fPIC -Wl,-soname,libcuda.so.1 -o '" + driver + "' " +
                                folder.write("driver.cpp", source);
    REQUIRE(std::system(command.c_str()) == 0); // NOLINT(bugprone-command-processor)
    CHECK(lacks(probe("-u AFX_DEVICE ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" + driver,
                      "borrow"),
                {"total 83", "borrowed 6"}) == "");
  }
}

#ifdef AFX_HAS_CUDA
TEST_CASE("a driver that is too old is named", "[processes]") {
  const TemporaryFolder folder;
  const std::string driver = folder.path() / "libcuda.so.1";
  const std::string command =
      "c++ -shared -fPIC -Wl,-soname,libcuda.so.1 -o '" + driver + "' " +
      folder.write("driver.cpp",
                   "extern \"C\" int cuDriverGetVersion(int* v) { *v = 12040; return 0; }");
  REQUIRE(std::system(command.c_str()) == 0); // NOLINT(bugprone-command-processor)
  CHECK(lacks(probe("AFX_DEVICE=cuda LD_PRELOAD=" + driver), {"for CUDA 12.4", "12.8 or later"}) ==
        "");
}
#endif

TEST_CASE("the program may plan with FFTW while afx does", "[engine][threads]") {
  const ScopedOptions on_host({.device = Device::cpu()});
  eval(fft(ones<double>(4)));
  void* const fftw = dlopen("libfftw3.so.3", RTLD_NOW);
  const auto plan = reinterpret_cast<void* (*)(int, void*, void*, int, unsigned)>(
      dlsym(fftw, "fftw_plan_dft_1d"));
  const auto destroy = reinterpret_cast<void (*)(void*)>(dlsym(fftw, "fftw_destroy_plan"));
  const std::jthread planner([&](const std::stop_token& stop) {
    constexpr unsigned estimate = 1U << 6U;
    std::vector<c128> line(400);
    for (int i = 0; !stop.stop_requested(); ++i)
      destroy(plan(100 + i % 300, line.data(), line.data(), -1, estimate));
  });
  for (int length = 100; length < 400; ++length) {
    const std::vector<c128> spectrum = fft(from_host(std::vector<c128>(length, 1))).to_vector();
    CHECK(std::abs(spectrum[0] - c128(length)) + std::abs(spectrum[1]) < 1e-10);
  }
}

TEST_CASE("the source of a small upload is free at once", "[internal]") {
  const Simulation simulation(mebibyte);
  const runtime::Lock lock;
  runtime::Backend& backend = *runtime::context(simulation.device()).backend;
  runtime::UploadRing ring(backend.link(), 1024);
  std::byte* const block = backend.allocate(4000);
  std::vector<int> values(1000);
  for (int i = 0; i < 1000; ++i) CHECK(ring.try_upload(block + 4 * i, &i, 4));
  CHECK_FALSE(ring.try_upload(block, values.data(), 4000));
  backend.download(values.data(), block, 4000);
  CHECK(values == counting<int>({1000}).to_vector());
  backend.free(block);
}

} // namespace
} // namespace afx::test
