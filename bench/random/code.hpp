#pragma once

#include "term.hpp"

namespace bench::random {

/// C++ that makes the inputs and times the formula, to paste after `using namespace afx`.
std::string code_of(const Term& formula);

} // namespace bench::random
