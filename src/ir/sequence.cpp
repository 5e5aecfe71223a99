#include "ir/sequence.hpp"

#include <fmt/format.h>

namespace afx::ir {

std::vector<int> Sequence::starts() const {
  std::vector<int> starts{0};
  for (const Part& part : parts)
    starts.push_back(starts.back() + prelude::shape_words + part.words);
  return starts;
}

std::string Sequence::name() const {
  const std::string first = (repeats ? "loop_of_" : "") + parts.front().kernel.name();
  return parts.size() == 1 ? first : fmt::format("{}_and_{}_more", first, parts.size() - 1);
}

std::string Sequence::listing() const {
  std::string out;
  for (const auto& [kernel, waits, words] : parts)
    out += fmt::format("{}{}\n", waits ? "barrier\n" : "", kernel.listing());
  return out;
}

} // namespace afx::ir
