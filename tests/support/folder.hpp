#pragma once

#include <filesystem>
#include <string>

namespace afx::test {

/// A private folder that lasts as long as the object.
class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string write(const std::string& name, const std::string& contents) const;
  std::string read(const std::string& name) const;

private:
  std::filesystem::path path_;
};

} // namespace afx::test
