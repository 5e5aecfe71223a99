#pragma once

// How plans read in explain(), in logs and in errors.

#include "runtime/plan.hpp"
#include "runtime/run/repeat.hpp"

namespace afx::runtime {

/// What a step does, in a few words that hold for all its sizes.
std::string name_of(const Step& step);
/// That name, and then the step's sizes and cost.
std::string summary_of(const Step& step);
std::string describe(const Plan& plan, Device device);
/// Likewise for the body of a rolled loop.
std::string describe_loop(const Plan& plan, Device device, int iterations, Pace pace);

} // namespace afx::runtime
