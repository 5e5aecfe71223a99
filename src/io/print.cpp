#include "graph/evaluate.hpp"
#include "graph/transfer.hpp"
#include "io/number_format.hpp"
#include "ops/compose.hpp"
#include "support/float_mode.hpp"
#include "support/number.hpp"

#include <afx/io/print.hpp>
#include <afx/ops/run.hpp>

#include <algorithm>
#include <ostream>

namespace afx::detail {
namespace {

// NumPy's default print options.
constexpr int64_t threshold = 1000;
constexpr int64_t edge_items = 3;
constexpr std::size_t line_width = 75;

class Printer {
public:
  explicit Printer(const Value& x) : shape_(x->shape), is_summary_(x->size() > threshold) {
    fetch(x, 0);
    words_ = io::aligned_texts(numbers_);
  }

  std::string text() && { return shape_.ndim() == 0 ? io::scalar_text(numbers_[0]) : block(0); }

private:
  bool is_elided(int axis) const { return is_summary_ && shape_[axis] > 2 * edge_items; }
  int64_t shown(int axis) const { return is_elided(axis) ? 2 * edge_items : shape_[axis]; }

  /// Reads the elements that will be shown, in order. Axes before `axis` have been narrowed to one.
  void fetch(const Value& x, int axis) {
    bool is_whole = true;
    for (int later = axis; later < shape_.ndim(); ++later) is_whole = is_whole && !is_elided(later);
    if (is_whole) {
      std::vector<std::byte> bytes(x->bytes());
      graph::download(x, bytes.data());
      for (std::size_t at = 0; at < bytes.size(); at += size_of(x->type))
        numbers_.push_back(number_at(&bytes[at], x->type));
      return;
    }
    const int64_t run = axis == shape_.ndim() - 1 ? edge_items : 1;
    for (int64_t i = 0; i < shown(axis); i += run)
      fetch(ops::narrowed(x, axis, i < edge_items ? i : i + shape_[axis] - shown(axis), run),
            axis + 1);
  }

  std::string block(int axis) {
    std::vector<std::string> items;
    const bool is_last = axis == shape_.ndim() - 1;
    for (int64_t i = 0; i < shown(axis); ++i) {
      if (is_elided(axis) && i == edge_items) items.emplace_back("...");
      items.push_back(is_last ? words_[next_++] : block(axis + 1));
    }

    const std::string indent(axis + 1, ' ');
    std::string out = "[" + items[0];
    std::size_t column = indent.size() + items[0].size();
    for (auto item = items.begin() + 1; item != items.end(); ++item) {
      if (is_last && column + 1 + item->size() <= line_width - indent.size()) {
        out += ' ';
        ++column;
      } else {
        out.erase(out.find_last_not_of(' ') + 1);
        out.append(std::max(shape_.ndim() - axis - 1, 1), '\n').append(indent);
        column = indent.size();
      }
      out += *item;
      column += item->size();
    }
    return out + "]";
  }

  Shape shape_;
  bool is_summary_;
  std::vector<Number> numbers_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

} // namespace

std::ostream& print(std::ostream& out, const Value& x) {
  const DefaultFloatMode mode;
  verify(x);
  graph::evaluate(x);
  return out << (x->size() == 0 ? "[]" : Printer(x).text());
}

} // namespace afx::detail
