#pragma once

// afx-bench --random. Both functions print what they find, and return it too. If formulas fail, the
// rest go on, and the result lists their numbers under "failed".

#include <nlohmann/json_fwd.hpp>

#include <cstdint>

namespace bench::random {

/// The formulas first, first + 1, and so on.
struct Numbers {
  std::int64_t first;
  std::int64_t count;
};

nlohmann::json check_formulas(Numbers numbers, std::int64_t shrink);
nlohmann::json time_formulas(Numbers numbers, std::int64_t shrink, std::int64_t worst,
                             bool profile);

} // namespace bench::random
