// What happens to a process when its surroundings fail.

#include "engine/probe.hpp"

#include <future>

namespace afx::test {
namespace {

std::string with_fault(const std::string& name) {
  const fs::path saboteur =
      fs::read_symlink("/proc/self/exe").replace_filename("../lib/libafx-test-saboteur.so");
  return " ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD='" + saboteur.string() +
         "' AFX_TEST_FAULT=" + name;
}

TEST_CASE("processes may race on a cold cache", "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + (folder.path() / "not/yet").string();
  std::array<std::future<std::string>, 6> racers;
  for (auto& racer : racers) racer = std::async(std::launch::async, probe, cache, "");
  for (auto& racer : racers) {
    const std::string output = racer.get();
    CHECK((output == compiled || output == cached));
  }
  CHECK(entries_in(folder.path()).size() == 1);
  CHECK(probe(cache) == cached);
}

TEST_CASE("a kill during a write to the cache leaves nothing that is loaded", "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + folder.path().string();
  CHECK(probe(cache + with_fault("kill")).starts_with("failed"));
  CHECK(fs::file_size(entries_in(folder.path()).at(0)) > 0);
  CHECK(probe(cache) == compiled);
  CHECK(probe(cache) == cached);
  output_of(cache, "afx", "cache clear");
  CHECK(entries_in(folder.path()).empty());
}

TEST_CASE("a full disk costs a kernel nothing, and a tuning table nothing that it had",
          "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + folder.path().string();
  CHECK(probe(cache + with_fault("full")) == compiled);
  CHECK(entries_in(folder.path()).empty());

  output_of(cache, "afx", "tune --type float32 5x6x7");
  const fs::path table = entries_in(folder.path() / "tuning").at(0);
  const std::string before = folder.read(table);
  CHECK(lacks(output_of(cache + with_fault("full"), "afx", "tune --type float32 5x6x8"),
              {"could not be written", "No space left"}) == "");
  CHECK(entries_in(folder.path() / "tuning") == std::vector{table});
  CHECK(folder.read(table) == before);
}

TEST_CASE("a missing library is named by the work that needs it", "[processes]") {
  const std::vector<std::string> libraries =
      default_device().is_cpu()
          ? std::vector<std::string>{"libfftw3"}
          : std::vector<std::string>{"libcublas", "libcusolver", "libcufft", "libcusparse"};
  for (const std::string& library : libraries)
    CHECK(lacks(probe(with_fault(library), "libraries"), {"failed: total 83", library}) == "");
}

#ifdef AFX_HAS_CUDA
TEST_CASE("without the driver or NVRTC, a GPU is refused and the CPU is the default",
          "[processes]") {
  for (const char* library : {"libcuda.so", "libnvrtc"}) {
    CHECK(lacks(probe("-u AFX_DEVICE AFX_DEBUG=2" + with_fault(library)),
                {"plan on cpu", "total 83"}) == "");
    if (default_device().is_cuda())
      CHECK(lacks(probe("AFX_DEVICE=cuda" + with_fault(library)), {"failed", library}) == "");
  }
  CHECK(lacks(probe("AFX_DEVICE=cuda" + with_fault("libcuda.so")), {"driver", "libcuda.so"}) == "");
  CHECK(lacks(probe("AFX_WARM=sm_90" + with_fault("libnvrtc")), {"failed", "libnvrtc"}) == "");
}
#endif

TEST_CASE("a process may end while other threads compute", "[processes]") {
  for (int attempt = 0; attempt < 8; ++attempt) {
    const std::string output = probe("timeout 60", "threads");
    INFO(output);
    CHECK((output == compiled || output == cached));
  }
}

} // namespace
} // namespace afx::test
