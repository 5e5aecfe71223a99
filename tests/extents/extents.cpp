#include "extents/extents.hpp"

#include <cstdlib>
#include <unistd.h>

namespace afx::test {
namespace {

std::vector<int64_t> extents() {
  const char* listed = std::getenv("AFX_TEST_EXTENTS");
  if (listed == nullptr) return {(1 << 16) + 3, 8500003, (1 << 24) + 7};
  std::vector<int64_t> all;
  std::istringstream list(listed);
  for (std::string word; std::getline(list, word, ',');) all.push_back(std::stoll(word));
  return all;
}

int64_t room() {
  if (default_device().is_cuda()) return memory_use(default_device()).limit;
  return sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE);
}

} // namespace

void at_each_extent(const std::string& what, int64_t bytes,
                    const std::function<bool(int64_t)>& is_right) {
  // Measured once, so that memory which one case leaks cannot make a later one skip.
  static const int64_t room_at_first = room();
  for (const int64_t n : extents()) {
    if (n * bytes > room_at_first) continue;
    INFO(what << ", with n = " << n);
    try {
      const bool result_is_right = is_right(n);
      CHECK(result_is_right);
    } catch (const Error& error) {
      INFO(error.what());
      const bool is_refusal = dynamic_cast<const ShapeError*>(&error) != nullptr ||
                              dynamic_cast<const ValueError*>(&error) != nullptr;
      CHECK((is_refusal && n > 1 << 27));
    }
  }
}

bool is_too_many_calls(int64_t batch) { return default_device().is_cpu() && batch > 1 << 17; }

} // namespace afx::test
