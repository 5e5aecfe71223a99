// A Jacobian is vmap of a derivative over a basis, in the mode that has the smaller one.

#include "transforms/algebra.hpp"
#include "transforms/transforms.hpp"

#include <afx/ops/make.hpp>
#include <afx/transforms/derivatives.hpp>

namespace afx::transforms {
namespace {

using Specs = std::vector<const Spec*>;
using Derivative = std::function<Values(const Values&)>;

/// For each element of one of the `sources` in turn, what the derivative gives for each target.
Values over_basis(const Derivative& derivative, const Specs& sources, std::size_t source,
                  const Specs& targets) {
  const Spec& own = *sources[source];
  const auto for_direction = [&](Values direction) {
    Values directions(sources.size());
    directions[source] = std::move(direction[0]);
    Values results = derivative(directions);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = filled_in(std::move(results[i]), *targets[i]);
    return results;
  };
  const int64_t size = own.shape.elements();
  const Shape basis = joined(size, own.shape);
  require_valid("jacobian", basis);
  const Value places = graph::iota(own.shape, own.device);
  const Value rows = with_trailing_axes(graph::iota(size, own.device), own.shape.ndim());
  return map_rows(for_direction, {cast(rows == places, own.type)});
}

int64_t elements_in(const Specs& specs) {
  int64_t count = 0;
  for (const Spec* spec : specs) count += is_inexact(spec->type) ? spec->shape.elements() : 0;
  return count;
}

bool has_complex(const Specs& specs) {
  return std::ranges::any_of(specs, [](const Spec* spec) { return is_complex(spec->type); });
}

Values jacobians_of(const Function& f, const Values& xs) {
  Values example = xs;
  const Tape tape(Tape::Purpose::repeat, f, example);
  example.clear();
  Specs arguments;
  Specs results;
  for (int i = 0; i < tape.arguments(); ++i) arguments.push_back(tape.variables()[i].spec);
  for (const int variable : tape.results()) results.push_back(tape.variables()[variable].spec);

  Values blocks(results.size() * arguments.size());
  const auto set = [&](std::size_t y, std::size_t x, Value block) {
    blocks[y * arguments.size() + x] =
        cast(graph::reshape(std::move(block), joined(results[y]->shape, arguments[x]->shape)),
             promote(results[y]->type, arguments[x]->type));
  };
  // A real basis finds both parts of a complex number only on the side that it is not on.
  if (has_complex(results) ||
      (!has_complex(arguments) && elements_in(arguments) <= elements_in(results))) {
    const auto forward = [&](const Values& dx) { return push_forward(tape, xs, dx).second; };
    for (std::size_t x = 0; x < arguments.size(); ++x)
      for (std::size_t y = 0; const Value& block : over_basis(forward, arguments, x, results))
        set(y++, x, moved_axis(block, 0, block->shape.ndim() - 1));
    return blocks;
  }

  example = xs;
  const Tape kept(
      Tape::Purpose::reverse, [&](const Values& at) { return repeated(tape, at); }, example);
  example.clear();
  const auto reverse = [&](const Values& dy) { return pull_back(kept, kept.held, dy); };
  for (std::size_t y = 0; y < results.size(); ++y)
    for (std::size_t x = 0; const Value& block : over_basis(reverse, results, y, arguments))
      set(y, x++, block);
  return blocks;
}

} // namespace
} // namespace afx::transforms

afx::detail::Values afx::detail::jacobians(FlatFunction& f, const Values& xs) {
  return transforms::jacobians_of(std::ref(f), xs);
}
