#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace afx {

/// Owns a file descriptor. Failures leave their cause in errno.
class File {
public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  /// A file that lives in memory, and so needs no writable folder.
  static File in_memory();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  /// Everything from the start of the file; of a pipe, everything that is left.
  std::optional<std::string> read_all() const;
  bool write_all(std::string_view bytes) const;

private:
  int descriptor_;
};

/// Gives a file new contents, all at once or not at all. Others can read it but not write to it.
bool replace_file(const std::filesystem::path& path, std::string_view bytes);

/// The text of errno.
std::string last_error();

} // namespace afx
