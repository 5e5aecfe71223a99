#include "ops/linalg/subscripts.hpp"

#include "support/text.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include <algorithm>

namespace afx::ops {
namespace {

constexpr std::string_view ellipsis = "...";
constexpr char last_unnamed = Shape::max_ndim;

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

template <class E> [[noreturn]] void refuse(std::string_view notation, const std::string& cause) {
  fail<E>("einsum \"{}\": {}", notation, cause);
}

/// The number of letters in one operand's subscripts.
int named_axes(std::string_view notation, std::string word) {
  if (const auto at = word.find(ellipsis); at != std::string::npos) word.erase(at, ellipsis.size());
  if (!std::all_of(word.begin(), word.end(), is_letter))
    refuse<ValueError>(notation, "subscripts are letters, with at most one \"...\" for each array");
  return count_of(word);
}

/// Unnamed axes line up from the last, as in a broadcast.
Labels expanded(std::string word, int unnamed) {
  Labels codes;
  for (int left = unnamed - 1; left >= 0; --left) codes += static_cast<char>(last_unnamed - left);
  const auto at = word.find(ellipsis);
  return at == std::string::npos ? word : word.replace(at, ellipsis.size(), codes);
}

} // namespace

Subscripts::Subscripts(std::string_view notation, std::span<const Shape> shapes) {
  std::string compact(notation);
  std::erase(compact, ' ');
  const auto arrow = compact.find("->");
  boost::split(inputs, compact.substr(0, arrow), boost::is_any_of(","));
  if (inputs.size() != shapes.size())
    refuse<ValueError>(notation, fmt::format("it has subscripts for {} arrays, but there are {}",
                                             inputs.size(), shapes.size()));

  extents_.fill(1);
  Labels all;
  int most_unnamed = 0;
  for (int i = 0; i < count_of(inputs); ++i) {
    const int unnamed = shapes[i].ndim() - named_axes(notation, inputs[i]);
    if (unnamed < 0 || (unnamed > 0 && !has(inputs[i], '.')))
      refuse<ShapeError>(notation,
                         fmt::format("\"{}\" does not fit shape {}", inputs[i], text(shapes[i])));
    most_unnamed = std::max(most_unnamed, unnamed);
    all += inputs[i] = expanded(inputs[i], unnamed);
    measure(notation, inputs[i], shapes[i]);
  }

  if (arrow == std::string::npos) { // The unnamed axes, and the letters that occur once, in order.
    for (char label = 1; label <= 'z'; ++label)
      if (has(all, label) && (!is_letter(label) || all.find(label) == all.rfind(label)))
        output += label;
    return;
  }
  output = compact.substr(arrow + 2);
  if (named_axes(notation, output) == count_of(output) && most_unnamed > 0)
    refuse<ValueError>(notation, "the result needs a \"...\" too");
  output = expanded(output, most_unnamed);
  for (const char label : output)
    if (!has(all, label) || output.find(label) != output.rfind(label))
      refuse<ValueError>(notation, fmt::format("the result has {} {}", label,
                                               has(all, label) ? "twice" : "but no operand does"));
}

void Subscripts::measure(std::string_view notation, const Labels& labels, const Shape& shape) {
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    const char label = labels[axis];
    int64_t& extent = extents_[static_cast<unsigned char>(label)];
    const int64_t first = shape[static_cast<int>(labels.find(label))];
    if (extent == 1) extent = first;
    if (shape[axis] != first || (first != 1 && first != extent))
      refuse<ShapeError>(
          notation, fmt::format("{} has extent {}, but {} in shape {}",
                                is_letter(label) ? std::string{label} : "an axis of \"...\"",
                                shape[axis] != first ? first : extent, shape[axis], text(shape)));
  }
}

Shape Subscripts::shape_of(const Labels& labels) const {
  Shape shape;
  for (const char label : labels) shape.push_back(extent_of(label));
  return shape;
}

} // namespace afx::ops
