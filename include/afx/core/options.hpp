#pragma once

#include <afx/core/device.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace afx {

/// How a GPU may multiply float matrices. The CPU, and factorizations, always use `full`.
enum class Precision : std::uint8_t {
  full,
  split_bf16, ///< On tensor cores, from three bfloat16 parts of each element: as exact as `full`.
  tf32        ///< On tensor cores, from the leading 11 bits of each element.
};

/// What is done about the tables of measured choices, which lie in the cache folder.
enum class Tuning : std::uint8_t {
  off,
  use,
  measure ///< Also measures each product and elementwise kernel that they lack, and adds it.
};

/// Which arrays move to the host when a device is full.
enum class Eviction : std::uint8_t {
  next_use,     ///< Those needed last, as the plan says, or as earlier runs of it suggest.
  lru,          ///< The least recently used.
  mru,          ///< The most recently used.
  lfu,          ///< The least frequently used.
  fewest_bytes, ///< Those that make the room with least to spare.
  address       ///< Neighbours in memory, so that the room is contiguous.
};

struct Options;

namespace detail {
const Options& options();
} // namespace detail

/// The settings. A field that is left out keeps the value now in force on this thread, which starts
/// as that of the environment variable, so `Options{}` reads them all.
struct Options {
  /// Where new arrays are made. Empty: as set_default_device() says, or else AFX_DEVICE.
  std::optional<Device> device = detail::options().device;
  /// AFX_FUSION: off gives one kernel per operation and no rewrites.
  bool fusion = detail::options().fusion;
  /// AFX_REASSOCIATE: off keeps matrix products, their scalars and sums in the order written.
  bool reassociate = detail::options().reassociate;
  /// AFX_PRECISION: full, split_bf16 or tf32.
  Precision precision = detail::options().precision;
  /// AFX_GRAPHS: off stops a GPU from replaying repeated plans as CUDA graphs.
  bool graphs = detail::options().graphs;
  /// AFX_TUNING: off, use or measure.
  Tuning tuning = detail::options().tuning;
  /// AFX_WARM: a GPU architecture such as sm_90, for which each plan is also compiled into the
  /// cache.
  std::string warm = detail::options().warm;
  /// AFX_CACHE_DIR: the folder of compiled kernels. Empty: none are kept on disk.
  std::string cache_dir = detail::options().cache_dir;
  /// AFX_MEMORY_LIMIT: the bytes that afx may hold on each device. 0: nine tenths of what a GPU has
  /// free, and no limit on the CPU.
  std::int64_t memory_limit = detail::options().memory_limit;
  /// AFX_EVICTION: next_use, lru, mru, lfu, fewest_bytes or address.
  Eviction eviction = detail::options().eviction;
  /// AFX_TILE_DEVICES: other GPUs that take a share of a product that is computed in tiles.
  std::vector<Device> tile_devices = detail::options().tile_devices;
  /// AFX_CXX: the compiler of CPU kernels. Empty: the first of c++, g++ and clang++ on the PATH.
  std::string cxx = detail::options().cxx;
  /// AFX_DEBUG: logs 1 launches, 2 plans, 3 source, 4 the kernel IR, 5 the program after each pass.
  int debug = detail::options().debug;
  /// AFX_SYNCHRONOUS: on waits after each step, so that a fault names the step.
  bool synchronous = detail::options().synchronous;
  /// AFX_POOLING: off gives each block back to the device as soon as it is freed.
  bool pooling = detail::options().pooling;
  /// AFX_THREADS: how many threads work on the host together, up to 4096. 0: the processors that
  /// the process may use, within its CPU quota.
  int threads = detail::options().threads;
  /// AFX_VERIFY: on checks the program after each pass of the planner.
  bool verify = detail::options().verify;
};

/// Applies options to the statements that this thread writes while the guard lives.
class ScopedOptions {
public:
  [[nodiscard]] explicit ScopedOptions(Options options);
  ~ScopedOptions();
  ScopedOptions(const ScopedOptions&) = delete;
  ScopedOptions& operator=(const ScopedOptions&) = delete;

private:
  Options options_;
  const Options* outer_;
};

} // namespace afx
