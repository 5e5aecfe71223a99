#pragma once

// The body of each test named "manual: ..." is an example in docs/. scripts/manual.py copies it.

#include "support/testing.hpp"

namespace afx::test {

/// What `x` prints, on one line and with single blanks.
template <class X> std::string on_one_line(const X& x) {
  std::istringstream words(printed(x));
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

/// The manual has the expression, and what it prints as a comment.
#define SHOWS(text, ...) CHECK(::afx::test::on_one_line(__VA_ARGS__) == (text))

class InScratchFolder {
public:
  InScratchFolder() { std::filesystem::current_path(folder_.path()); }
  ~InScratchFolder() { std::filesystem::current_path(before_); }

private:
  std::filesystem::path before_ = std::filesystem::current_path();
  TemporaryFolder folder_;
};

} // namespace afx::test
