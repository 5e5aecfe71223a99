#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace afx::runtime {

constexpr std::string_view kernel_extension = ".kernel";

/// Compiled kernels of one architecture, a file each. The cache is only ever a shortcut: whatever
/// is wrong with it, a look-up misses and a store does nothing. Entries are code, so they are used
/// only from a folder that no one else can write to.
class DiskCache {
public:
  /// An empty `root` gives a cache that holds nothing.
  DiskCache(const std::string& root, const std::string& architecture,
            std::uintmax_t capacity = std::uintmax_t{256} << 20);

  std::optional<std::string> find(const std::string& key) const;
  /// Returns whether it could.
  bool store(const std::string& key, std::string_view code) const;

private:
  void trim() const;

  std::filesystem::path folder_; ///< Empty if unusable.
  std::uintmax_t capacity_;
};

/// A hash of `text` that is safe to take for its identity.
std::string digest(std::string_view text);

} // namespace afx::runtime
