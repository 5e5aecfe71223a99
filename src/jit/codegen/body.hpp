#pragma once

#include "jit/codegen/names.hpp"

namespace afx::jit {

/// Writes the statements of one pass: its values, its reductions and its stores. The pass after the
/// last is what follows the reductions of a row.
///
/// On the CPU, the functions that have a vector routine are called on whole runs of lanes.
void write_pass(Writer& out, const Names& names, int pass, bool on_cpu);

/// Writes the statements that compute one value, and leave it in the Pack `result`.
void write_value(Writer& out, const Names& names, int value);

/// Where each lane `l` of a value goes.
struct Assignment {
  int value;
  std::string target;
};

void write_assignments(Writer& out, const Names& names, const std::vector<Assignment>& assignments,
                       const std::vector<ir::Store>& stores, bool on_cpu);

/// The statements that take a scan's values into its state, and store nothing.
void write_rehearsal(Writer& out, const Names& names);

/// The statements that return where the inner scope ends at one outer point.
void write_inner_end(Writer& out, const Names& names);
/// Writes the gathers that are made ahead, and returns the declarations of what holds them.
std::vector<std::string> write_gathers(Writer& out, const Names& names);

} // namespace afx::jit
