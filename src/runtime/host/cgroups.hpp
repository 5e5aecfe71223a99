#pragma once

// The limits that a container or a service manager sets through control groups, of version 1 or 2.
// Each is the tightest of those of the process's group and of the groups above it.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace afx::runtime {

/// In processors, rounded up. `root` holds the folders proc and sys.
std::optional<std::int64_t> cpu_quota(const std::filesystem::path& root = "/");
/// In bytes.
std::optional<std::int64_t> memory_quota(const std::filesystem::path& root = "/");

} // namespace afx::runtime
