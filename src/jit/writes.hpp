#pragma once

// A write runs in one of three ways:
//
//   in place            if nothing else needs its base. Where its value reads the region at other
//                       points, that value is stored first.
//   into a new buffer   if it cannot simply run in place, and its region is most of the base. Its
//                       kernel then also copies the frame: what lies around the region.
//   into a copy         otherwise.

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// Whether the kernel of a write, if it computed `operand` itself, might read an element of the
/// base that it writes at another point.
bool reads_what_is_written(const Program& program, int write, int operand);

/// See prelude::Slab.
using Slab = std::array<SymInt, 4>;

/// The frame of a write that can go into a new buffer. Its slabs may overlap each other.
std::optional<std::vector<Slab>> frame_of(const Program& program, int write, const Target& target);

} // namespace afx::jit
