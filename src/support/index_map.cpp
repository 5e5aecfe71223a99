#include "support/index_map.hpp"

#include <algorithm>
#include <tuple>

namespace afx {

namespace {

template <class S, class Step>
BasicLayout<S> seen_through(const IndexMap& map, const BasicLayout<S>& source, const S& shape,
                            Step step_of) {
  BasicLayout<S> result{shape, shape, source.offset};
  for (int axis = 0; axis < shape.ndim(); ++axis) result.strides[axis] = 0;
  for (const IndexMap::Link& link : map.links()) {
    const auto distance = std::invoke(step_of, link.step) * source.strides[link.axis];
    if (link.is_offset()) result.offset += distance;
    else if (shape[link.loop] != 1) result.strides[link.loop] += distance;
  }
  return result;
}

} // namespace

void IndexMap::add(int axis, int loop, SymInt step) {
  // An offset that only happens to be zero stays, so that a plan holds for the others too.
  const auto is_zero = [&](SymInt x) { return (loop != constant || x.is_constant()) && x == 0; };
  if (links_.empty() || std::tie(links_.back().axis, links_.back().loop) < std::tie(axis, loop)) {
    if (!is_zero(step)) links_.push_back({axis, loop, step});
    return;
  }
  auto link = std::find_if(links_.begin(), links_.end(), [&](const Link& other) {
    return std::tie(other.axis, other.loop) >= std::tie(axis, loop);
  });
  if (link->axis != axis || link->loop != loop) link = links_.insert(link, {axis, loop, 0});
  link->step += step;
  if (is_zero(link->step)) links_.erase(link);
}

IndexMap IndexMap::after(const IndexMap& inner) const {
  IndexMap result;
  for (const Link& link : links_) {
    if (link.loop == constant) result.add(link.axis, constant, link.step);
    for (const Link& source : inner.links_)
      if (source.axis == link.loop) result.add(link.axis, source.loop, link.step * source.step);
  }
  return result;
}

Layout IndexMap::applied_to(const Layout& source, const Shape& shape) const {
  return seen_through(*this, source, shape, &SymInt::hint);
}

SymLayout IndexMap::applied_to(const SymLayout& source, const SymShape& shape) const {
  return seen_through(*this, source, shape, std::identity());
}

std::strong_ordering operator<=>(const IndexMap& a, const IndexMap& b) {
  return std::lexicographical_compare_three_way(
      a.links().begin(), a.links().end(), b.links().begin(), b.links().end(),
      [](const IndexMap::Link& x, const IndexMap::Link& y) {
        return std::tuple(x.axis, x.loop, x.step.identity()) <=>
               std::tuple(y.axis, y.loop, y.step.identity());
      });
}

} // namespace afx
