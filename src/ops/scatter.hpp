#pragma once

#include "ops/algebra.hpp"

namespace afx::ops {

/// x with `values` at the row-major `offsets`. Negative ones are skipped.
Value assigned_at(Value x, Value offsets, Value values);

/// See composite::LastMentions.
Value last_mentions(const Value& indices, int64_t places);

/// See composite::Totals.
Value totals_at(int64_t places, const Value& offsets, const Value& values,
                int64_t most = INT64_MAX);

} // namespace afx::ops
