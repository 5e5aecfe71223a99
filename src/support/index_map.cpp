#include "support/index_map.hpp"

#include <algorithm>
#include <tuple>

namespace afx {

IndexMap IndexMap::identity(const Shape& shape) { return broadcast(shape, shape); }

IndexMap IndexMap::broadcast(const Shape& from, const Shape& to) {
  IndexMap map;
  for (int axis = 0; axis < from.ndim(); ++axis)
    if (from[axis] != 1) map.add(axis, axis + to.ndim() - from.ndim(), 1);
  return map;
}

void IndexMap::add(int axis, int loop, int64_t step) {
  auto link = std::find_if(links_.begin(), links_.end(), [&](const Link& other) {
    return std::tie(other.axis, other.loop) >= std::tie(axis, loop);
  });
  if (link == links_.end() || link->axis != axis || link->loop != loop)
    link = links_.insert(link, {axis, loop, 0});
  link->step += step;
  if (link->step == 0) links_.erase(link);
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
  Layout result{shape, shape, source.offset};
  for (int axis = 0; axis < shape.ndim(); ++axis) result.strides[axis] = 0;
  for (const Link& link : links_) {
    const int64_t distance = link.step * source.strides[link.axis];
    if (link.loop == constant) result.offset += distance;
    else if (shape[link.loop] != 1) result.strides[link.loop] += distance;
  }
  return result;
}

} // namespace afx
