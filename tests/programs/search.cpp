// Runs random programs, and shrinks those that fail. AFX_TEST_PROGRAMS=first:count picks the seeds.

#include "programs/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace afx::test {
namespace {

Recipe recipe_for(unsigned seed) {
  std::mt19937 engine(seed);
  Recipe recipe{.seed = seed, .steps = std::vector<unsigned>(24)};
  const bool is_tight = seed % 3 == 0; // Then a few arrays fill the device.
  const auto has_good_size = [&](int64_t elements) {
    return elements <= (seed % 16 == 0 ? 70000 : 2500) && (!is_tight || elements >= 1000);
  };
  do {
    for (int64_t& extent : recipe.extents)
      extent = std::array{2, 3, 4, 5, 8, 12, 33, 40, 301}[engine() % 9];
  } while (!has_good_size(Shape(recipe.extents).elements()));
  if (seed % 4 == 1) { // A plan is replayed from its fourth run on.
    recipe.steps.resize(10);
    recipe.passes = 6;
  } else if (seed % 4 == 2) {
    recipe.steps.resize(12);
    recipe.twins = 2;
  } else if (seed % 4 == 3) {
    recipe.steps.resize(8);
    recipe.passes = 5;
    recipe.growth = 4;
  }
  std::iota(recipe.steps.begin(), recipe.steps.end(), 0);
  recipe.has_full_inputs = is_tight;
  recipe.fusion = engine() % 5 != 0;
  recipe.memory_limit = is_tight ? 32768 : Options{}.memory_limit;
  return recipe;
}

/// Each is one step simpler than `recipe`.
std::vector<Recipe> simplifications(const Recipe& recipe) {
  std::vector<Recipe> simpler;
  for (std::size_t i = recipe.steps.size(); i-- > 0;) {
    std::vector<unsigned>& steps = simpler.emplace_back(recipe).steps;
    steps.erase(steps.begin() + i);
  }
  for (int axis = 0; axis < 3; ++axis)
    if (recipe.extents[axis] > 1) simpler.emplace_back(recipe).extents[axis] /= 2;
  if (recipe.passes > 1) --simpler.emplace_back(recipe).passes;
  if (recipe.growth > 0) simpler.emplace_back(recipe).growth = 0;
  if (recipe.twins > 0) --simpler.emplace_back(recipe).twins;
  if (recipe.memory_limit != 0) simpler.emplace_back(recipe).memory_limit = 0;
  if (recipe.fusion) simpler.emplace_back(recipe).fusion = false;
  return simpler;
}

Recipe shrunk(const Recipe& recipe, const std::function<bool(const Recipe&)>& fails) {
  for (const Recipe& simpler : simplifications(recipe))
    if (fails(simpler)) return shrunk(simpler, fails);
  return recipe;
}

/// Empty if the program is right.
std::string report_on(unsigned seed) {
  std::string report;
  const auto fails = [&](const Recipe& recipe) {
    const Program program(recipe);
    if (program.failure().empty()) return false;
    report = fmt::format("seed {}, steps {}, extents {}, fusion {}, memory limit {}, {}{}", seed,
                         recipe.steps, recipe.extents, recipe.fusion, recipe.memory_limit,
                         program.listing(), program.failure());
    return true;
  };
  if (const Recipe recipe = recipe_for(seed); fails(recipe)) shrunk(recipe, fails);
  return report;
}

TEST_CASE("random programs agree with plain loops", "[programs]") {
  const auto [first, count] = seeds_from("AFX_TEST_PROGRAMS", 16);
  const Stats cost = cost_of([&] {
    for (unsigned seed = first; seed < first + count; ++seed)
      if (const std::string report = report_on(seed); !report.empty()) FAIL(report);
  });
  if (first > 0 || count < 16) return; // The first seeds are known to reach all of these.
  CHECK(cost.library_calls > 0);
  CHECK(cost.evictions > 0);
  // A graph is replayed where addresses recur, which takes the pool.
  if (default_device().is_cuda() && Options().pooling) CHECK(cost.graph_launches > 0);
}

TEST_CASE("shrinking keeps only what a failure needs", "[programs]") {
  const Recipe least = shrunk(recipe_for(9), [](const Recipe& recipe) {
    return std::ranges::count(recipe.steps, 7) == 1 && recipe.passes >= 4;
  });
  CHECK(least.steps == std::vector{7U});
  CHECK(least.extents == std::array<int64_t, 3>{1, 1, 1});
  CHECK((least.passes == 4 && least.memory_limit == 0));
}

} // namespace
} // namespace afx::test
