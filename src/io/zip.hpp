#pragma once

// As much of the zip format as npz uses: stored and deflated members, of any size.

#include "io/files.hpp"

#include <memory>
#include <vector>

namespace afx::io {

struct ZipMember {
  std::string name;
  bool is_deflated = false;
  std::uint32_t checksum = 0;
  std::uint64_t bytes = 0;
  std::uint64_t packed_bytes = 0;
  std::uint64_t position = 0;
};

std::vector<ZipMember> list_zip(const InputFile& file);

/// Reading its last byte verifies its checksum.
std::unique_ptr<Input> open_member(const InputFile& file, const ZipMember& member);

class ZipWriter {
public:
  explicit ZipWriter(const std::string& path) : file_(path) {}

  void add(const std::string& name, std::span<const std::string_view> parts, bool deflates);
  void commit();

private:
  OutputFile file_;
  std::string directory_;
  std::uint64_t count_ = 0;
};

} // namespace afx::io
