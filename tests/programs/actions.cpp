// The statements of random programs, each beside its meaning as plain loops.

#include "programs/products.hpp"
#include "programs/program.hpp"
#include "programs/slices.hpp"

namespace afx::test {
namespace {

using naive::arithmetic;
using naive::converted;
using naive::Index;
using naive::narrowed;
using naive::Tensor;

template <class T> void convert(Program& p, const Array<T>& x, const Tensor& value) {
  p.with_some_type(
      [&]<class U>(U /*type*/) { p.add(cast<U>(x).array(), map(value, converted<U, T>)); });
}

template <class T> void apply_function(Program& p, const Array<T>& x, const Tensor& value) {
  const int number = p.draw(9) - 4;
  const auto add = [&](const auto& result, const auto& function) {
    p.add(result.array(), map(value, [&](long double v) { return narrowed<T>(function(v)); }));
  };
  const int which = p.choose(std::floating_point<T> ? 4 : 2);
  if (which == 0) add(abs(x), [](long double v) { return std::abs(v); });
  if (which == 1) add(number - x, [&](long double v) { return arithmetic<T>('-', number, v); });
  if constexpr (std::floating_point<T>) {
    if (which == 2) add(floor(x), [](long double v) { return std::floor(v); });
    if (which == 3) add(sqrt(x), [](long double v) { return std::sqrt(static_cast<T>(v)); });
  }
}

template <class T> void combine(Program& p, int chosen, Array<T> x, const Tensor& value) {
  Index shape = value.shape;
  const auto other = p.partner<T>(shape, true);
  const Array<T>& y = other.first;
  const char op = "+-*/?"[p.choose(5)];
  Array<T> result = op == '+'   ? (x + y).array()
                    : op == '-' ? (x - y).array()
                    : op == '*' ? (x * y).array()
                    : op == '/' ? (x / y).array()
                                : where(x < y, x, y - x).array();
  Variable made{std::move(result), naive::generate(shape, [&](const Index& i) {
                  return arithmetic<T>(op, value[i], other.second[i]);
                })};
  if (p.choose(2) == 0) p.variables[chosen] = std::move(made);
  else p.variables.push_back(std::move(made));
}

/// Two subexpressions that are equal whenever their numbers are.
template <class T> void repeat_work(Program& p, const Array<T>& x, const Tensor& value) {
  const int first = p.draw(2);
  const int second = p.draw(2);
  const auto half = [](long double v, int number) {
    return narrowed<T>(std::abs(arithmetic<T>('+', v, number)));
  };
  p.add((abs(x + first) * abs(x + second)).array(), map(value, [&](long double v) {
          return arithmetic<T>('*', half(v, first), half(v, second));
        }));
}

template <class T> void reduce(Program& p, const Array<T>& x, const Tensor& value) {
  const int along = p.choose(std::ssize(value.shape));
  const auto first_greatest = [](const std::vector<long double>& line) {
    const auto nan_at =
        std::find_if(line.begin(), line.end(), [](long double v) { return std::isnan(v); });
    return nan_at != line.end() ? nan_at : std::max_element(line.begin(), line.end());
  };
  const int which = p.choose(3);
  if (which == 0) {
    p.add(cast<int>(argmax(x, along, keepdims)).array(),
          naive::reduce(value, along,
                        [&](const auto& line) { return first_greatest(line) - line.begin(); }));
  } else if (which == 1) { // Adding zero settles which zero is the greatest.
    p.add((max(x, axis(along), keepdims) + 0).array(),
          naive::reduce(value, along, [&](const auto& line) { return *first_greatest(line) + 0; }));
  } else {
    p.add(cast<int>(sum(cast<int>(x), along, keepdims)).array(),
          naive::reduce(value, along, [](const auto& line) {
            return narrowed<int>(std::accumulate(
                line.begin(), line.end(), 0.0L,
                [](long double total, long double v) { return total + converted<int, T>(v); }));
          }));
  }
}

template <class T> void rearrange(Program& p, const Array<T>& x, const Tensor& value) {
  Index order(value.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[p.choose(std::ssize(order))], order.back());
  Index shape;
  for (const int64_t axis : order) shape.push_back(value.shape[axis]);
  if (p.choose(3) == 0) {
    if (shape.size() > 1 && p.choose(2) == 0) {
      shape[1] *= shape[0];
      shape.erase(shape.begin());
    }
    return p.add(reshape(x, shape), {shape, value.data});
  }
  p.add(permute(x, order), naive::permute(value, order));
}

Index random_positions(Program& p, int64_t count, int64_t extent) {
  Index positions(count);
  for (int64_t& position : positions) position = p.draw(extent);
  return positions;
}

/// take, roll or pad: each reads one axis at a list of positions.
template <class T> void pick(Program& p, const Array<T>& x, const Tensor& value) {
  const int along = p.choose(std::ssize(value.shape));
  const int64_t extent = value.shape[along];
  const int shift = p.choose(4);
  Index positions = random_positions(p, extent, extent);
  Array<T> result = take(x, from_host(positions), along);
  if (const int which = p.choose(3); which == 0) {
    for (int64_t i = 0; i < extent; ++i) positions[(i + shift) % extent] = i;
    result = roll(x, shift, along);
  } else if (which == 1 && value.shape.size() == 1) {
    positions.assign(extent + shift, 0);
    std::iota(positions.begin() + shift, positions.end(), 0);
    result = pad(x, {shift, 0}, Pad::edge);
  }
  Index shape = value.shape;
  shape[along] = std::ssize(positions);
  p.add(std::move(result), naive::generate(shape, [&](Index index) {
          index[along] = positions[index[along]];
          return value[index];
        }));
}

template <class T> void join(Program& p, const Array<T>& x, const Tensor& value) {
  Index shape = value.shape;
  const auto other = p.partner<T>(shape, false);
  const int along = p.choose(std::ssize(shape));
  const int64_t seam = shape[along];
  shape[along] *= 2;
  if (Shape(shape).elements() > Program::most_elements) return;
  p.add(concatenate({x, broadcast_to(other.first, value.shape)}, along),
        naive::generate(shape, [&](Index index) {
          if (index[along] < seam) return value[index];
          index[along] -= seam;
          return other.second[index];
        }));
}

/// The end of x and the start of another, in the shape of x, so that such joins can nest.
template <class T> void shift_in(Program& p, int chosen, const Array<T>& x, const Tensor& value) {
  Index shape = value.shape;
  const auto other = p.partner<T>(shape, false);
  const int64_t places = 1 + p.choose(shape[0]);
  const Array<T> next = broadcast_to(other.first, shape);
  Variable made{concatenate({x(slice(places, {})), next(slice(0, places))}).array(),
                naive::generate(shape, [&](Index index) {
                  index[0] += places;
                  if (index[0] < shape[0]) return value[index];
                  index[0] -= shape[0];
                  return other.second[index];
                })};
  if (p.choose(2) == 0) p.variables[chosen] = std::move(made);
  else p.variables.push_back(std::move(made));
}

template <class T> void accumulate(Program& p, const Array<T>& x, const Tensor& value) {
  const int along = p.choose(std::ssize(value.shape));
  Tensor totals =
      naive::generate(value.shape, [&](const Index& i) { return converted<int, T>(value[i]); });
  naive::for_each_index(value.shape, [&](Index index) {
    long double& total = totals.data[totals.position(index)];
    if (index[along]-- > 0) total = narrowed<int>(total + totals[index]);
  });
  p.add(cast<int>(cumsum(cast<int>(x), along)).array(), std::move(totals));
}

template <class T> void write_rows(Program& p, int chosen, Array<T> extra_handle) {
  extra_handle = Array<T>();
  auto& x = std::get<Array<T>>(p.variables[chosen].array);
  Tensor& value = p.variables[chosen].expected;
  Index shape = value.shape;
  const Index rows = random_positions(p, shape[0], shape[0]);
  auto other = p.partner<T>(shape, false);
  if (p.choose(2) == 0) {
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

template <class T> void add_at_rows(Program& p, const Array<T>& x, const Tensor& value) {
  const Index rows = random_positions(p, value.shape[0], value.shape[0]);
  const Tensor terms = map(value, converted<int, T>);
  Tensor totals = terms;
  naive::for_each_index(value.shape, [&](Index index) {
    const long double term = terms[index];
    index[0] = rows[index[0]];
    totals.data[totals.position(index)] = narrowed<int>(totals[index] + term);
  });
  p.add(scatter_add(cast<int>(x), from_host(rows), cast<int>(x)).array(), std::move(totals));
}

template <class T> void sort_rows(Program& p, const Array<T>& x, const Tensor& value) {
  const int64_t limit = memory_use(x.device()).limit; // A sort must fit on the device.
  if (limit != 0 && x.size() > limit / 320) return;
  Tensor sorted = map(value, [](long double v) { return v + 0; });
  for (auto row = sorted.data.begin(); row != sorted.data.end(); row += value.shape.back())
    std::sort(row, row + value.shape.back(), [](long double a, long double b) {
      return a < b || (std::isnan(b) && !std::isnan(a));
    });
  p.add(sort(x + 0).array(), std::move(sorted));
}

template <class T> const char* act_on(Program& p, int chosen, Array<T> x) {
  const Tensor value = p.variables[chosen].expected;
  struct Action {
    const char* name;
    int weight;
    std::function<void()> run;
  };
  const int axes = value.shape.empty() ? 0 : 1;
  const std::initializer_list<Action> actions{
      {"combine", 12, [&] { combine(p, chosen, std::move(x), value); }},
      {"function", 3, [&] { apply_function(p, x, value); }},
      {"cast", 2, [&] { convert(p, x, value); }},
      {"read", 1, [&] { p.verify(p.variables[chosen]); }},
      {"new input", 1, [&] { p.add_input(); }},
      {"eval", 4, [&] { std::visit([&](auto& y) { eval(x, y); }, p.variables.back().array); }},
      {"reduce", 6 * axes, [&] { reduce(p, x, value); }},
      {"rearrange", 4 * axes, [&] { rearrange(p, x, value); }},
      {"slice", 4 * axes, [&] { take_slice(p, chosen); }},
      {"write slices", 14 * axes,
       [&] {
         x = Array<T>(); // It would force a copy.
         write_slices(p, chosen);
       }},
      {"alias", 1, [&] { p.add(x, value); }},
      {"twice", 2, [&] { repeat_work(p, x, value); }},
      {"write rows", 2 * axes, [&] { write_rows(p, chosen, std::move(x)); }},
      {"add at rows", axes, [&] { add_at_rows(p, x, value); }},
      {"gather", 4 * axes, [&] { pick(p, x, value); }},
      {"join", 2 * axes, [&] { join(p, x, value); }},
      {"shift in", 5 * axes, [&] { shift_in(p, chosen, x, value); }},
      {"cumsum", 2 * axes, [&] { accumulate(p, x, value); }},
      {"sort", axes, [&] { sort_rows(p, x, value); }},
      {"product", 5 * axes,
       [&] { add_product(p, cast<int>(x).array(), map(value, converted<int, T>)); }}};

  int total = 0;
  for (const Action& action : actions) total += action.weight;
  const Action* action = actions.begin();
  for (int left = p.choose(total); left >= action->weight; ++action) left -= action->weight;
  action->run();
  return action->name;
}

} // namespace

const char* act(Program& program, int chosen) {
  return std::visit([&](auto x) { return act_on(program, chosen, std::move(x)); },
                    program.variables[chosen].array);
}

} // namespace afx::test
