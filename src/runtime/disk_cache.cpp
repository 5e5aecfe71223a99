#include "runtime/disk_cache.hpp"

#include "support/file.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <vector>

namespace afx::runtime {
namespace {

namespace fs = std::filesystem;

bool is_private(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Opens an entry. It covers the key too, so that an entry under another's name is refused.
std::string checksum(const std::string& key, std::string_view code) {
  return digest(key + std::string(code));
}

} // namespace

std::string digest(std::string_view text) {
  return to_string(
      boost::uuids::name_generator_sha1(boost::uuids::uuid{})(text.data(), text.size()));
}

DiskCache::DiskCache(const std::string& root, const std::string& architecture,
                     std::uintmax_t capacity)
    : capacity_(capacity) {
  if (root.empty()) return;
  const fs::path folder = fs::path(root) / architecture;
  std::error_code ignored;
  fs::create_directories(root, ignored);
  const bool is_shared = !detail::options().warm.empty(); // It is made to be shipped.
  mkdir(folder.c_str(), S_IRWXU | (is_shared ? S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH : 0));

  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return;
  static std::atomic_flag warned;
  if (is_private(status)) folder_ = folder;
  else if (!warned.test_and_set())
    log_line(
        fmt::format("not using the kernel cache {}: other users can write to it", folder.string()));
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const File file(
      open((folder_ / key).concat(kernel_extension).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.descriptor(), &status) != 0 || !is_private(status)) return std::nullopt;

  const std::string entry = file.read_all().value_or("");
  const std::size_t line = entry.find('\n');
  if (line == std::string::npos) return std::nullopt;
  std::string code = entry.substr(line + 1);
  if (entry.substr(0, line) != checksum(key, code)) return std::nullopt;
  futimens(file.descriptor(), nullptr); // Recently used entries are the last to be trimmed.
  return code;
}

bool DiskCache::store(const std::string& key, std::string_view code) const {
  if (folder_.empty()) return false;
  const std::string entry = (checksum(key, code) + '\n').append(code);
  const bool is_kept = replace_file((folder_ / key).concat(kernel_extension), entry);
  // Listing a full cache takes as long as compiling a kernel. So the key draws lots, which needs
  // nothing shared between processes: on average it is listed once for each 1/256 that is written.
  if (!is_kept || std::hash<std::string>{}(key) % (capacity_ / 256 + 1) < entry.size()) trim();
  return is_kept;
}

void DiskCache::trim() const {
  std::vector<std::tuple<time_t, long, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator it(folder_, error), end; !error && it != end; it.increment(error)) {
    struct stat status{};
    if (it->path().extension() != kernel_extension || stat(it->path().c_str(), &status) != 0)
      continue;
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size, it->path());
    total += status.st_size;
  }
  if (total <= capacity_ / 8 * 7) return; // The rest is room for what comes before the next look.

  std::sort(entries.begin(), entries.end());
  for (const auto& [seconds, nanoseconds, bytes, path] : entries) {
    if (total <= capacity_ / 4 * 3) break;
    unlink(path.c_str());
    total -= bytes;
  }
}

} // namespace afx::runtime
