#pragma once

#include "programs/program.hpp"

namespace afx::test {

/// Adds a slice of a variable that has an axis.
void take_slice(Program& program, int chosen);
/// Makes a few writes to such a variable. Their regions and their sources overlap at random.
void write_slices(Program& program, int chosen);

} // namespace afx::test
