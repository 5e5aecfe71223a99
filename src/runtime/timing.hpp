#pragma once

#include <functional>

namespace afx::runtime {

/// After a warm-up, the median over several batches of calls, each of which lasts at least
/// `batch_seconds` and ends with `wait`.
double seconds_per_call(const std::function<void()>& call, const std::function<void()>& wait,
                        double batch_seconds);

} // namespace afx::runtime
