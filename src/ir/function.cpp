#include "ir/function.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>

namespace afx::ir {

int Function::cost() const {
  // A bracket is mostly a call or a loop, and a dozen characters are about one operation.
  const auto brackets = std::count(source.begin(), source.end(), '(') - 1;
  return static_cast<int>((8 * brackets + std::ssize(source) / 12) * (1 + 2 * std::ssize(by)));
}

const Function* intern(Function function) {
  const auto key = [](const Function& f) {
    return std::tuple_cat(std::tuple(std::bit_cast<std::uintptr_t>(f.on_host)),
                          std::tie(f.operands, f.result, f.name, f.source, f.by));
  };
  const auto before = [key](const Function& a, const Function& b) { return key(a) < key(b); };
  static auto& known = *new std::set<Function, decltype(before)>(before);
  return &*known.insert(std::move(function)).first;
}

} // namespace afx::ir
