#include "runtime/memory/eviction.hpp"
#include "support/testing.hpp"

#include <set>

namespace afx::test {
namespace {

using runtime::Candidate;
using Set = std::set<int>;

Set victims(Eviction policy, const std::vector<Candidate>& candidates, int64_t bytes,
            const runtime::Forecast& forecast = {}) {
  const std::vector<int> chosen = choose_victims(policy, candidates, bytes, forecast);
  return {chosen.begin(), chosen.end()};
}

TEST_CASE("victims are chosen by address, or to spare bytes", "[internal]") {
  const std::array<std::byte, 200> memory{};
  const std::vector<Candidate> all{{&memory[110], 20, {.last = 4}},
                                   {&memory[0], 30, {.last = 3}},
                                   {&memory[130], 25, {.last = 2}},
                                   {&memory[60], 8, {.last = 1}}};
  CHECK(victims(Eviction::address, all, 38) == Set{0, 2});
  CHECK(victims(Eviction::fewest_bytes, all, 38) == Set{1, 3});
  CHECK(victims(Eviction::fewest_bytes, all, 21) == Set{2});
  CHECK(victims(Eviction::lru, all, 20) == Set{2});
  for (const Eviction policy : {Eviction::next_use, Eviction::fewest_bytes, Eviction::address})
    CHECK(victims(policy, all, 100) == Set{0, 1, 2, 3});
}

TEST_CASE("what the running plan needs last goes first, after what it does not need",
          "[internal]") {
  runtime::Forecast forecast;
  forecast.advance(10);
  const std::vector<Candidate> all{{nullptr, 1, {.last = 1, .due = 12}},
                                   {nullptr, 1, {.last = 9, .due = 20}},
                                   {nullptr, 1, {.last = 10, .due = 10}}};
  CHECK(victims(Eviction::next_use, all, 1, forecast) == Set{2});
  CHECK(victims(Eviction::next_use, all, 2, forecast) == Set{1, 2});
}

} // namespace
} // namespace afx::test
