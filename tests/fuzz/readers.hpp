#pragma once

#include <string>
#include <vector>

namespace afx::test {

/// One of afx's parsers.
struct Reader {
  std::string name;
  /// Good files, to start from.
  std::vector<std::string> (*samples)();
  /// Returns whether it took the file. Anything but a clean refusal escapes.
  bool (*read)(const std::string& bytes);
};

const std::vector<Reader>& readers();

} // namespace afx::test
