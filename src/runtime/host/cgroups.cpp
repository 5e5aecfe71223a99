#include "runtime/host/cgroups.hpp"

#include "support/vocabulary.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <vector>

namespace afx::runtime {
namespace {

namespace fs = std::filesystem;

/// The folders in which a limit of this controller may be set. In a container only the topmost may
/// exist.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) { // "4:cpu,cpuacct:/a/b", or "0::/a/b"
    std::istringstream fields(line);
    std::string number;
    std::string controllers;
    std::string group;
    std::getline(std::getline(std::getline(fields, number, ':'), controllers, ':'), group);
    const bool is_unified = controllers.empty();
    if (!is_unified && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos)
      continue;
    folders.push_back(root / "sys/fs/cgroup" / (is_unified ? "" : controller));
    for (const fs::path& name : fs::path(group).relative_path())
      folders.push_back(folders.back() / name);
  }
  return folders;
}

void tighten(std::optional<int64_t>& limit, int64_t other) {
  limit = std::min(limit.value_or(other), other);
}

} // namespace

// Where there is no limit, a file says "max" or -1.

std::optional<int64_t> cpu_quota(const fs::path& root) {
  std::optional<int64_t> processors;
  for (const fs::path& folder : group_folders(root, "cpu")) {
    int64_t time = 0;
    int64_t period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> time >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> time;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (time > 0 && period > 0) tighten(processors, ceil_div(time, period));
  }
  return processors;
}

std::optional<int64_t> memory_quota(const fs::path& root) {
  std::optional<int64_t> bytes;
  for (const fs::path& folder : group_folders(root, "memory"))
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      if (int64_t allowed = 0; std::ifstream(folder / file) >> allowed && allowed > 0)
        tighten(bytes, allowed);
  return bytes;
}

} // namespace afx::runtime
