#pragma once

#include <span>
#include <string>

namespace bench {

/// Compiles an expression in the whole language, and times it. Each of `inputs` is
/// `NAME=[TYPE:]SHAPE`. Returns the exit status.
int time_expression(const std::string& expression, std::span<const std::string> inputs);

} // namespace bench
