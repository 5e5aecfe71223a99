#pragma once

#include "support/vocabulary.hpp"

#include <string>
#include <vector>

namespace afx::ir {

using detail::BlockFunction;

/// A user's elementwise function, for one list of operand types.
struct Function {
  std::string name;
  std::string source; ///< The parameters and the body of a lambda.
  std::vector<DType> operands;
  DType result;
  BlockFunction on_host; ///< The same code as the user's compiler built it, for the interpreter.
  /// The operands by which it is differentiated, if it is a derivative. Then it has no `on_host`.
  std::vector<int> by = {};

  /// Guessed from the source, in the units of the operation table.
  int cost() const;
};

/// One lasting object for equal functions, so that its address can stand for it. Needs the Lock.
const Function* intern(Function function);

} // namespace afx::ir
