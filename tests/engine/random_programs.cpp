// Random programs, run fused, unfused and by the naive evaluator, which must agree bit for bit.
//
// They use the operations whose results IEEE 754 defines exactly, and sum only integers, so nothing
// depends on a math library or on the order of a reduction. AFX_TEST_PROGRAMS=first:count picks
// seeds.

#include "engine/naive.hpp"
#include "support/testing.hpp"

#include <algorithm>
#include <numeric>
#include <variant>

namespace afx::test {
namespace {

using naive::Index;
using naive::Tensor;

using AnyArray = std::variant<Array<std::int8_t>, Array<int>, Array<float>, Array<double>>;

struct Variable {
  AnyArray array;
  Tensor expected;
};

template <class T> T narrowed(long double x) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(x);
  else return static_cast<T>(static_cast<int64_t>(x));
}

/// afx's cast: floats saturate, and integers wrap.
template <class To, class From> long double converted(long double x) {
  using Limits = std::numeric_limits<To>;
  if (std::is_floating_point_v<To> || std::is_integral_v<From>) return narrowed<To>(x);
  return std::isnan(x) ? 0 : narrowed<To>(std::clamp<long double>(x, Limits::min(), Limits::max()));
}

template <class T> long double arithmetic(char op, long double a, long double b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
  const auto x = static_cast<Wide>(a);
  const auto y = static_cast<Wide>(b);
  if (op == '/') return std::is_integral_v<T> && y == 0 ? 0 : static_cast<T>(x / y);
  if (op == '?') return x < y ? x : static_cast<T>(y - x);
  return static_cast<T>(op == '+' ? x + y : op == '-' ? x - y : x * y);
}

class Program {
public:
  explicit Program(unsigned seed) : engine_(seed) {
    constexpr std::array<int64_t, 8> sizes{2, 3, 4, 5, 8, 12, 33, 40};
    for (int64_t& extent : extents_) extent = sizes[below(8)];
    if (below(4) == 0) extents_[0] = 300 + below(40);
  }

  /// Returns what went wrong, or nothing.
  std::string run(int steps) {
    for (int i = 0; i < 3; ++i) add_input();
    for (int step = 0; step < steps && failure_.empty(); ++step) {
      const int chosen = below(count());
      std::visit([&](auto x) { act(chosen, std::move(x)); }, pool_[chosen].array);
      if (count() > 6) pool_.erase(pool_.begin() + below(count() - 1));
    }
    for (const Variable& variable : pool_) verify(variable);
    return failure_;
  }

private:
  int below(int64_t n) { return static_cast<int>(engine_() % n); }
  int count() const { return static_cast<int>(pool_.size()); }

  template <class Visit> void with_random_type(Visit visit) {
    const std::array<AnyArray, 4> types{Array<std::int8_t>(), Array<int>(), Array<float>(),
                                        Array<double>()};
    std::visit([&]<class T>(const Array<T>& /*type*/) { visit(T{}); }, types[below(4)]);
  }

  void add_input() {
    Index shape;
    for (int axis = below(3); axis < 3; ++axis) shape.push_back(below(6) == 0 ? 1 : extents_[axis]);
    with_random_type([&]<class T>(T /*type*/) {
      Tensor values = naive::generate(
          shape, [&](const Index&) { return narrowed<T>((below(2001) - 1000) / 37.0L); });
      pool_.push_back({from_host(std::vector<T>(values.data.begin(), values.data.end()), shape),
                       std::move(values)});
    });
  }

  void verify(const Variable& variable) {
    std::visit(
        [&](const auto& x) {
          if (x.shape() != Shape(variable.expected.shape))
            failure_ += "the shape is " + printed(x.shape());
          else
            failure_ += mismatch(x, std::vector<double>(variable.expected.data.begin(),
                                                        variable.expected.data.end()));
        },
        variable.array);
  }

  /// Some variable that broadcasts against `shape`, as a T.
  template <class T> std::pair<Array<T>, Tensor> partner(Index& shape, bool may_grow) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Variable& other = pool_[count() - 1 - std::min(below(count()), below(count()))];
      Index common = shape;
      if (!naive::broadcast_into(common, other.expected.shape) || (!may_grow && common != shape) ||
          Shape(common).elements() > 200000)
        continue;
      shape = common;
      return std::visit(
          [&]<class U>(const Array<U>& y) {
            return std::pair(cast<T>(y).array(),
                             naive::generate(other.expected.shape, [&](const Index& i) {
                               return converted<T, U>(other.expected[i]);
                             }));
          },
          other.array);
    }
    const int number = below(7) - 3;
    return {full<T>({}, number), {{}, {static_cast<long double>(number)}}};
  }

  template <class T> void act(int chosen, Array<T> x) {
    const Tensor value = pool_[chosen].expected;
    const int action = value.shape.empty() ? below(8) : below(25);
    if (action < 6) combine(chosen, std::move(x), value);
    else if (action == 6)
      with_random_type([&]<class U>(U /*type*/) {
        pool_.push_back({cast<U>(x).array(), naive::generate(value.shape, [&](const Index& i) {
                           return converted<U, T>(value[i]);
                         })});
      });
    else if (action == 7) below(2) == 0 ? verify(pool_[chosen]) : add_input();
    else if (action < 11) reduce(x, value);
    else if (action < 13) rearrange(x, value);
    else if (action < 15) take_slice(x, value);
    else if (action < 18) write(chosen, std::move(x));
    else if (action < 20) pick(x, value);
    else if (action == 20) join(x, value);
    else if (action == 21) accumulate(x, value);
    else if (action == 22) write_rows(chosen, std::move(x));
    else std::visit([&](const auto& y) { eval(x, y); }, pool_.back().array);
  }

  template <class T> void combine(int chosen, Array<T> x, const Tensor& value) {
    Index shape = value.shape;
    const auto other = partner<T>(shape, true);
    const Array<T>& y = other.first;
    const char op = "+-*/?"[below(5)];
    Array<T> result = op == '+'   ? (x + y).array()
                      : op == '-' ? (x - y).array()
                      : op == '*' ? (x * y).array()
                      : op == '/' ? (x / y).array()
                                  : where(x < y, x, y - x).array();
    Variable made{std::move(result), naive::generate(shape, [&](const Index& i) {
                    return arithmetic<T>(op, value[i], other.second[i]);
                  })};
    if (below(2) == 0) pool_[chosen] = std::move(made);
    else pool_.push_back(std::move(made));
  }

  template <class T> void reduce(const Array<T>& x, const Tensor& value) {
    const int along = below(std::ssize(value.shape));
    const auto first_greatest = [](const std::vector<long double>& line) {
      const auto nan_at =
          std::find_if(line.begin(), line.end(), [](long double v) { return std::isnan(v); });
      return nan_at != line.end() ? nan_at : std::max_element(line.begin(), line.end());
    };
    const int which = below(3);
    if (which == 0) {
      pool_.push_back({cast<int>(argmax(x, along, keepdims)).array(),
                       naive::reduce(value, along, [&](const auto& line) {
                         return first_greatest(line) - line.begin();
                       })});
    } else if (which == 1) { // Adding zero settles which zero is the greatest.
      pool_.push_back({(max(x, axis(along), keepdims) + 0).array(),
                       naive::reduce(value, along,
                                     [&](const auto& line) { return *first_greatest(line) + 0; })});
    } else {
      pool_.push_back({cast<int>(sum(cast<int>(x), along, keepdims)).array(),
                       naive::reduce(value, along, [](const auto& line) {
                         return narrowed<int>(std::accumulate(line.begin(), line.end(), 0.0L,
                                                              [](long double total, long double v) {
                                                                return total + converted<int, T>(v);
                                                              }));
                       })});
    }
  }

  template <class T> void rearrange(const Array<T>& x, const Tensor& value) {
    Index order(value.shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[below(std::ssize(order))], order.back());
    Index shape;
    for (const int64_t axis : order) shape.push_back(value.shape[axis]);
    if (below(3) == 0) {
      if (shape.size() > 1 && below(2) == 0) {
        shape[1] *= shape[0];
        shape.erase(shape.begin());
      }
      return pool_.push_back({reshape(x, shape), {shape, value.data}});
    }
    pool_.push_back({permute(x, order), naive::generate(shape, [&](const Index& index) {
                       Index source(index.size());
                       for (std::size_t axis = 0; axis < index.size(); ++axis)
                         source[order[axis]] = index[axis];
                       return value[source];
                     })});
  }

  Index random_positions(int64_t count, int64_t extent) {
    Index positions(count);
    for (int64_t& position : positions) position = below(extent);
    return positions;
  }

  /// take, roll or pad: each reads one axis at a list of positions.
  template <class T> void pick(const Array<T>& x, const Tensor& value) {
    const int along = below(std::ssize(value.shape));
    const int64_t extent = value.shape[along];
    const int shift = below(4);
    Index positions = random_positions(extent, extent);
    Array<T> result = take(x, from_host(positions), along);
    if (const int which = below(3); which == 0) {
      for (int64_t i = 0; i < extent; ++i) positions[(i + shift) % extent] = i;
      result = roll(x, shift, along);
    } else if (which == 1 && value.shape.size() == 1) {
      positions.assign(extent + shift, 0);
      std::iota(positions.begin() + shift, positions.end(), 0);
      result = pad(x, {shift, 0}, Pad::edge);
    }
    Index shape = value.shape;
    shape[along] = std::ssize(positions);
    pool_.push_back({std::move(result), naive::generate(shape, [&](Index index) {
                       index[along] = positions[index[along]];
                       return value[index];
                     })});
  }

  template <class T> void join(const Array<T>& x, const Tensor& value) {
    Index shape = value.shape;
    const auto other = partner<T>(shape, false);
    const int along = below(std::ssize(shape));
    const int64_t seam = shape[along];
    shape[along] *= 2;
    if (Shape(shape).elements() > 200000) return;
    pool_.push_back({concatenate({x, broadcast_to(other.first, value.shape)}, along),
                     naive::generate(shape, [&](Index index) {
                       if (index[along] < seam) return value[index];
                       index[along] -= seam;
                       return other.second[index];
                     })});
  }

  template <class T> void accumulate(const Array<T>& x, const Tensor& value) {
    const int along = below(std::ssize(value.shape));
    Tensor totals =
        naive::generate(value.shape, [&](const Index& i) { return converted<int, T>(value[i]); });
    naive::for_each_index(value.shape, [&](Index index) {
      long double& total = totals.data[totals.position(index)];
      if (index[along]-- > 0) total = narrowed<int>(total + totals[index]);
    });
    pool_.push_back({cast<int>(cumsum(cast<int>(x), along)).array(), std::move(totals)});
  }

  template <class T> void write_rows(int chosen, Array<T> extra_handle) {
    extra_handle = Array<T>();
    auto& x = std::get<Array<T>>(pool_[chosen].array);
    Tensor& value = pool_[chosen].expected;
    Index shape = value.shape;
    const Index rows = random_positions(shape[0], shape[0]);
    auto other = partner<T>(shape, false);
    if (below(2) == 0) {
      x(x < broadcast_to(other.first, shape)) = 1;
      value = naive::generate(
          shape, [&](const Index& i) { return value[i] < other.second[i] ? 1 : value[i]; });
      return;
    }
    x(from_host(rows)) = std::move(other.first);
    naive::for_each_index(shape, [&](const Index& index) {
      Index target = index;
      target[0] = rows[index[0]];
      value.data[value.position(target)] = other.second[index];
    });
  }

  /// Evenly spaced positions along the first or the last axis.
  struct Range {
    std::size_t axis;
    int64_t start;
    int64_t step;
    Index shape;

    Index source(Index index) const {
      index[axis] = start + step * index[axis];
      return index;
    }
    template <class X> auto of(X& x) const {
      const int64_t stop = start + step * shape[axis];
      const slice range(start, stop < 0 ? slice::Bound() : stop, step);
      return axis == 0 ? x(range, ellipsis) : x(ellipsis, range);
    }
  };

  Range random_range(const Index& shape, std::size_t axis, int64_t length) {
    const int64_t step = 2 * (length - 1) < shape[axis] ? 1 + below(2) : 1;
    const int64_t low = below(shape[axis] - step * (length - 1));
    Range range = below(4) == 0 ? Range{axis, low + step * (length - 1), -step, shape}
                                : Range{axis, low, step, shape};
    range.shape[axis] = length;
    return range;
  }

  Range random_range(const Index& shape) {
    const std::size_t axis = below(2) == 0 ? 0 : shape.size() - 1;
    return random_range(shape, axis, below(3) == 0 ? shape[axis] : 1 + below(shape[axis]));
  }

  template <class T> void take_slice(const Array<T>& x, const Tensor& value) {
    const Range range = random_range(value.shape);
    pool_.push_back({range.of(x), naive::generate(range.shape, [&](const Index& i) {
                       return value[range.source(i)];
                     })});
  }

  template <class T> void write(int chosen, Array<T> extra_handle) {
    extra_handle = Array<T>(); // It would force a copy.
    auto& x = std::get<Array<T>>(pool_[chosen].array);
    Tensor& value = pool_[chosen].expected;
    const Tensor before = value;
    const Range target = random_range(value.shape);
    const auto assign = [&](const auto& element) {
      naive::for_each_index(target.shape, [&](const Index& i) {
        value.data[value.position(target.source(i))] = element(i);
      });
    };
    if (below(2) == 0) {
      const Range other = random_range(value.shape, target.axis, target.shape[target.axis]);
      target.of(x) += other.of(x) * 2;
      assign([&](const Index& i) {
        return arithmetic<T>('+', before[target.source(i)],
                             arithmetic<T>('*', before[other.source(i)], 2));
      });
    } else {
      Index shape = target.shape;
      auto other = partner<T>(shape, false);
      target.of(x) = std::move(other.first);
      assign([&](const Index& i) { return other.second[i]; });
    }
  }

  std::mt19937 engine_;
  std::array<int64_t, 3> extents_{};
  std::vector<Variable> pool_;
  std::string failure_;
};

TEST_CASE("random programs agree fused, unfused and naive", "[programs]") {
  unsigned first = 0;
  unsigned count = 25;
  if (const char* seeds = std::getenv("AFX_TEST_PROGRAMS")) {
    char colon = 0;
    std::istringstream(seeds) >> first >> colon >> count;
  }
  for (unsigned seed = first; seed < first + count; ++seed) {
    for (const bool fusion : {true, false}) {
      INFO("seed " << seed << ", fusion " << fusion);
      const ScopedOptions guard({.fusion = fusion});
      CHECK(Program(seed).run(24) == "");
    }
  }
}

} // namespace
} // namespace afx::test
