#pragma once

// Zip archives, through libzip.

#include "io/files.hpp"

#include <memory>
#include <vector>

struct zip;

namespace afx::io {

using ZipHandle = std::unique_ptr<zip, void (*)(zip*)>;

class ZipReader {
public:
  explicit ZipReader(const std::string& path);

  /// Of the members, in the archive's order.
  std::vector<std::string> names() const;
  /// Reading a member's last byte verifies its checksum. It must not outlive the reader.
  std::unique_ptr<Input> open(int64_t index) const;

private:
  InputFile file_;
  ZipHandle archive_;
};

struct ZipMember {
  std::string name;
  std::unique_ptr<Input> contents;
};

/// Reads the members one after another, a piece at a time. The same members give the same file.
void write_zip(const std::string& path, std::span<const ZipMember> members, bool deflates);

} // namespace afx::io
