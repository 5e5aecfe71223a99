#include "commands.hpp"
#include "jit/tune/tuner.hpp"
#include "runtime/disk_cache.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>

namespace afx::cli {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

Paths children_of(const fs::path& folder) {
  Paths children;
  if (fs::is_directory(folder)) children.assign(fs::directory_iterator(folder), {});
  std::sort(children.begin(), children.end());
  return children;
}

/// The cache may share its folder with other files, which are left alone.
Paths files_in(const fs::path& folder, std::string_view extension) {
  Paths files = children_of(folder);
  std::erase_if(files, [&](const fs::path& file) {
    return file.extension() != extension || !fs::is_regular_file(file);
  });
  return files;
}

Paths tables() {
  Paths files = files_in(jit::Tuner::folder_in(Options{}.cache_dir), ".json");
  std::erase_if(files, [](const fs::path& file) {
    return file.filename().string().find("-with-") == std::string::npos;
  });
  return files;
}

/// By architecture.
std::map<std::string, Paths> kernels() {
  std::map<std::string, Paths> all;
  for (const fs::path& folder : children_of(Options{}.cache_dir))
    if (Paths files = files_in(folder, runtime::kernel_extension); !files.empty())
      all.emplace(folder.filename(), std::move(files));
  return all;
}

Paths all_kernels() {
  Paths all;
  for (const auto& [architecture, files] : kernels())
    all.insert(all.end(), files.begin(), files.end());
  return all;
}

int64_t bytes_of(const Paths& files) {
  int64_t bytes = 0;
  for (const fs::path& file : files) {
    std::error_code gone; // A running program may trim the cache.
    const std::uintmax_t size = fs::file_size(file, gone);
    if (!gone) bytes += static_cast<int64_t>(size);
  }
  return bytes;
}

void clear(const Paths& files) {
  const int64_t bytes = bytes_of(files);
  for (const fs::path& file : files) fs::remove(file);
  fmt::print("removed {} file(s), {}\n", files.size(), bytes_text(bytes));
}

} // namespace

void list_cache() {
  const std::string folder = Options{}.cache_dir;
  fmt::print("cache: {}\n",
             folder.empty() ? "none, since AFX_CACHE_DIR and HOME are not set" : folder);
  for (const auto& [architecture, files] : kernels())
    fmt::print("  {:12}{} kernel(s), {}\n", architecture, files.size(),
               bytes_text(bytes_of(files)));
  for (const fs::path& table : tables())
    fmt::print("  {:12}{}, {}\n", "tuning", table.stem().string(), bytes_text(bytes_of({table})));
}

void cache(Words words) {
  if (words.empty()) throw UsageError("cache needs list, size or clear");
  const bool clears_tuning = words.size() > 1 && words[0] == "clear" && words[1] == "--tuning";
  if (const std::size_t used = clears_tuning ? 2 : 1; words.size() > used) refuse(words[used]);

  if (words[0] == "list") list_cache();
  else if (words[0] == "size") fmt::print("{}\n", bytes_of(all_kernels()) + bytes_of(tables()));
  else if (words[0] == "clear") clear(clears_tuning ? tables() : all_kernels());
  else refuse(words[0]);
}

} // namespace afx::cli
