// Random loops, which afx rolls, beside the same loops over plain vectors. They must agree bit for
// bit: floats meet only in elementwise work and in maxima, and sums are of integers.

#include "support/testing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace afx::test {
namespace {

template <class T> class RandomLoop {
public:
  RandomLoop(unsigned seed, int64_t rows, int64_t columns)
      : engine_(seed), rows_(rows), columns_(columns) {
    for (Grid& grid : grids_) {
      for (int64_t i = 0; i < rows * columns; ++i)
        grid.host.push_back(static_cast<T>(choose(41) - 20));
      grid.array = from_host(grid.host, {rows, columns});
    }
    if (choose(4) == 0) grids_[1] = grids_[0];
    if (choose(4) == 0) grids_[2] = {zeros<T>({rows, columns}), std::vector<T>(rows * columns)};
  }

  void add_statements() {
    using Adder = void (RandomLoop::*)();
    constexpr std::array<Adder, 15> adders{
        &RandomLoop::add_stencil,      &RandomLoop::add_stencil,    &RandomLoop::add_edges,
        &RandomLoop::add_moving_row,   &RandomLoop::add_moving_row, &RandomLoop::add_masked_write,
        &RandomLoop::add_masked_total, &RandomLoop::add_gather,     &RandomLoop::add_join,
        &RandomLoop::add_swap,         &RandomLoop::add_prefix,     &RandomLoop::add_maximum,
        &RandomLoop::add_formula,      &RandomLoop::add_edges,      &RandomLoop::add_interruption};
    for (int count = 1 + choose(5); count > 0; --count) (this->*adders[choose(adders.size())])();
  }

  /// A write to the interior, from neighbours in the same array or in another.
  void add_stencil() {
    const int down = rows_ == 1 ? 0 : choose(3);
    const int across = choose(3);
    const int to = choose(3);
    const int from = body_.empty() || choose(2) == 0 ? to : choose(3);
    const int other = choose(3) == 0 ? (to + 1) % 3 : -1;
    std::array<std::pair<int, int>, 3> taps{{{-down, choose(2) * across}, {down, 0}}};
    taps[2] = {choose(2 * down + 1) - down, -across};
    add("stencil", [=, this](int64_t /*t*/) {
      const auto at = [&](Grid& grid, std::pair<int, int> tap) {
        return grid.array(slice(down + tap.first, rows_ - down + tap.first),
                          slice(across + tap.second, columns_ - across + tap.second));
      };
      Grid& x = grids_[from];
      if (other < 0) at(grids_[to], {}) = (at(x, taps[0]) + at(x, taps[1]) - at(x, taps[2])) / 2;
      else at(grids_[to], {}) = (at(x, taps[0]) - at(x, taps[2]) + at(grids_[other], {})) / 2;
      const std::vector<T> old = x.host;
      const std::vector<T> extra = other < 0 ? std::vector<T>() : grids_[other].host;
      for (int64_t i = down; i < rows_ - down; ++i)
        for (int64_t j = across; j < columns_ - across; ++j) {
          const auto tap = [&](int k) { return old[cell(i + taps[k].first, j + taps[k].second)]; };
          grids_[to].host[cell(i, j)] =
              half(other < 0 ? minus(plus(tap(0), tap(1)), tap(2))
                             : plus(minus(tap(0), tap(2)), extra[cell(i, j)]));
        }
    });
    last_stencil_ = to;
  }

  /// Empty if it is right.
  std::string run(int64_t iterations) {
    for (int64_t t = 0; t < iterations; ++t)
      for (const auto& statement : body_) statement(t);
    kept_.insert(kept_.end(), grids_.begin(), grids_.end());
    for (const Grid& grid : kept_)
      if (const std::string fault = mismatch(grid.array, grid.host); !fault.empty())
        return fmt::format("{} x {}, {} times {}: {}", rows_, columns_, iterations, names_, fault);
    return {};
  }

private:
  struct Grid {
    Array<T> array;
    std::vector<T> host;
  };
  using Wrapping = std::conditional_t<std::integral<T>, std::uint32_t, T>;

  static T plus(T a, T b) {
    return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  }
  static T minus(T a, T b) {
    return static_cast<T>(static_cast<Wrapping>(a) - static_cast<Wrapping>(b));
  }
  static T half(T a) { return a / 2; }
  /// A small integer, whatever the value.
  static int sign_of(T a) { return a > 0 ? 1 : a < 0 ? -1 : 0; }
  static Array<int> signs_of(const Array<T>& x) { return cast<int>(x > 0) - cast<int>(x < 0); }

  int choose(std::size_t n) { return static_cast<int>(engine_() % n); }
  int64_t cell(int64_t row, int64_t column) const { return row * columns_ + column; }
  void add(const char* name, std::function<void(int64_t)> statement) {
    names_.push_back(name);
    body_.push_back(std::move(statement));
  }

  /// Boundary conditions and a point source, which read what the earlier writes have left.
  void add_edges() {
    Grid& x = grids_[last_stencil_];
    for (int count = 1 + choose(4); count > 0; --count) {
      const int kind = choose(4);
      const int64_t row = choose(2) * (rows_ - 1);
      const int64_t column = choose(2) * (columns_ - 1);
      const int64_t inner_row = row == 0 ? 1 : row - 1;
      const int64_t inner_column = column == 0 ? 1 : column - 1;
      add("edge", [=, this, &x](int64_t t) {
        if (kind == 0) {
          x.array(row) = x.array(inner_row) - 1;
          for (int64_t j = 0; j < columns_; ++j)
            x.host[cell(row, j)] = minus(x.host[cell(inner_row, j)], 1);
        } else if (kind == 1) {
          x.array(slice({}, {}, -1), column) = x.array(slice(), inner_column);
          for (int64_t i = 0; i < rows_; ++i)
            x.host[cell(rows_ - 1 - i, column)] = x.host[cell(i, inner_column)];
        } else if (kind == 2) {
          x.array(slice(1, -1), column) = t % 5;
          for (int64_t i = 1; i + 1 < rows_; ++i) x.host[cell(i, column)] = static_cast<T>(t % 5);
        } else {
          x.array(inner_row, t % columns_) += 3;
          x.host[cell(inner_row, t % columns_)] = plus(x.host[cell(inner_row, t % columns_)], 3);
        }
      });
    }
  }

  void add_moving_row() {
    Grid& to = grids_[choose(3)];
    Grid& from = grids_[choose(3)];
    const int step = 1 + choose(3);
    const int lag = choose(3);
    add("moving row", [=, this, &to, &from](int64_t t) {
      const int64_t row = (t * step + lag) % rows_;
      const int64_t earlier = t * step % rows_;
      const Array<T> m = from.array(earlier) / 2;
      to.array(row) = m - to.array(earlier) / 2 + t % 3;
      for (int64_t j = 0; j < columns_; ++j)
        to.host[cell(row, j)] =
            plus(minus(half(from.host[cell(earlier, j)]), half(to.host[cell(earlier, j)])),
                 static_cast<T>(t % 3));
    });
  }

  void add_masked_write() {
    Grid& x = grids_[choose(3)];
    Grid& y = grids_[choose(3)];
    add("masked write", [&x, &y](int64_t /*t*/) {
      const Array<bool> active = x.array > y.array;
      const Array<T> w = y.array(active);
      x.array(active) = w / 2 - x.array(active) / 2;
      y.array(active) += 1;
      for (std::size_t i = 0; i < x.host.size(); ++i) {
        if (!(x.host[i] > y.host[i])) continue;
        x.host[i] = minus(half(y.host[i]), half(x.host[i]));
        y.host[i] = plus(y.host[i], 1);
      }
    });
  }

  void add_masked_total() {
    Grid& to = grids_[choose(3)];
    Grid& from = grids_[choose(3)];
    add("masked total", [this, &to, &from](int64_t t) {
      to.array(t % rows_) = cast<T>(sum(signs_of(from.array)(from.array(slice(), 0) > 0), 0));
      std::vector<int> totals(columns_);
      for (int64_t i = 0; i < rows_; ++i)
        for (int64_t j = 0; j < columns_ && from.host[cell(i, 0)] > 0; ++j)
          totals[j] += sign_of(from.host[cell(i, j)]);
      std::ranges::copy(totals, to.host.begin() + cell(t % rows_, 0));
    });
  }

  /// At indices that come from the data.
  void add_gather() {
    Grid& to = grids_[choose(3)];
    Grid& from = grids_[choose(3)];
    add("gather", [this, &to, &from](int64_t t) {
      to.array(t % rows_) = from.array(1)(signs_of(from.array(t % rows_)) * 2);
      const std::vector<T> old = from.host;
      for (int64_t j = 0; j < columns_; ++j)
        to.host[cell(t % rows_, j)] =
            old[cell(1, (2 * sign_of(old[cell(t % rows_, j)]) + columns_) % columns_)];
    });
  }

  /// Turns the rows or the columns round, by joining slices.
  void add_join() {
    Grid& x = grids_[choose(3)];
    const int axis = choose(2);
    const int64_t extent = axis == 0 ? rows_ : columns_;
    const int64_t shift = 1 + choose(extent - 1);
    const bool stacks = extent <= 12 && choose(2) == 0;
    add("join", [=, this, &x](int64_t /*t*/) {
      const auto part = [&](const auto& index) -> Array<T> {
        return axis == 0 ? Array<T>(x.array(index)) : Array<T>(x.array(slice(), index));
      };
      std::vector<Array<T>> pieces;
      if (!stacks) pieces = {part(slice(shift, {})), part(slice(shift))};
      for (int64_t i = 0; stacks && i < extent; ++i) pieces.push_back(part((i + shift) % extent));
      x.array = 1 - (stacks ? stack(pieces, axis) : concatenate(pieces, axis));
      const std::vector<T> old = x.host;
      for (int64_t i = 0; i < rows_; ++i)
        for (int64_t j = 0; j < columns_; ++j)
          x.host[cell(i, j)] = minus(
              1, old[axis == 0 ? cell((i + shift) % rows_, j) : cell(i, (j + shift) % columns_)]);
    });
  }

  void add_swap() {
    const bool turns_all = choose(2) == 0;
    add("swap", [=, this](int64_t /*t*/) {
      std::swap(grids_[0], grids_[1]);
      if (turns_all) std::swap(grids_[1], grids_[2]);
    });
  }

  /// Of a length that keeps changing.
  void add_prefix() {
    Grid& to = grids_[choose(3)];
    Grid& from = grids_[choose(3)];
    add("prefix", [this, &to, &from](int64_t t) {
      const int64_t length = t % columns_;
      to.array(0, length) = cast<T>(sum(signs_of(from.array(0, slice(length)))));
      int total = 0;
      for (int64_t j = 0; j < length; ++j) total += sign_of(from.host[j]);
      to.host[length] = static_cast<T>(total);
    });
  }

  /// Each line loses the sign of its greatest element.
  void add_maximum() {
    Grid& x = grids_[choose(3)];
    const int along = choose(2);
    add("maximum", [=, this, &x](int64_t /*t*/) {
      x.array -= cast<T>(max(signs_of(x.array), axis(along), keepdims));
      std::vector<int> greatest(along == 0 ? columns_ : rows_, -1);
      const auto line = [&](int64_t i) -> int& {
        return greatest[along == 0 ? i % columns_ : i / columns_];
      };
      for (int64_t i = 0; i < rows_ * columns_; ++i)
        line(i) = std::max(line(i), sign_of(x.host[i]));
      for (int64_t i = 0; i < rows_ * columns_; ++i)
        x.host[i] = minus(x.host[i], static_cast<T>(line(i)));
    });
  }

  /// With a branch that is never taken, is taken in a cycle, or at random.
  void add_formula() {
    Grid& x = grids_[choose(3)];
    Grid& y = grids_[choose(3)];
    const int kind = choose(4);
    add("formula", [=, this, &x, &y](int64_t t) {
      const bool is_taken = kind == 0 ? choose(2) == 0 : kind == 1 && t % 2 == 0;
      if (is_taken) x.array = t % 7 - x.array;
      else x.array = x.array / 2 + y.array / 2;
      for (std::size_t i = 0; i < x.host.size(); ++i)
        x.host[i] = is_taken ? minus(static_cast<T>(t % 7), x.host[i])
                             : plus(half(x.host[i]), half(y.host[i]));
    });
  }

  /// Now and then the program keeps a value, evaluates one, or uploads one.
  void add_interruption() {
    Grid& x = grids_[choose(3)];
    const int kind = choose(4);
    const int period = 20 + choose(150);
    add("interruption", [=, this, &x](int64_t t) {
      if (t % period != period - 1) return;
      if (kind == 0) kept_.push_back(x);
      else if (kind == 1)
        kept_.push_back({x.array(0), {x.host.begin(), x.host.begin() + columns_}});
      else if (kind == 2) eval(x.array);
      else x.array = from_host(x.host, {rows_, columns_});
    });
  }

  std::mt19937 engine_;
  int64_t rows_;
  int64_t columns_;
  std::array<Grid, 3> grids_;
  std::vector<Grid> kept_;
  std::vector<std::function<void(int64_t)>> body_;
  std::vector<std::string> names_;
  int last_stencil_ = 0;
};

/// Calls `run(seed, element)` for the seeds of AFX_TEST_LOOPS=first:count, or else for the first
/// few.
template <class Run> void for_each_seed(unsigned usual, Run run) {
  const auto [first, count] = seeds_from("AFX_TEST_LOOPS", usual);
  for (unsigned seed = first; seed < first + count; ++seed) {
    INFO("seed " << seed);
    trim_memory(); // On a tiny device, the workspace of an earlier product would take half.
    CHECK((seed % 3 == 0   ? run(seed, int{})
           : seed % 3 == 1 ? run(seed, float{})
                           : run(seed, double{})) == "");
  }
}

/// Each loop has kernels of its own, which take far longer to compile than to interpret.
bool is_interpreted() { return Options().cxx == "no-such-compiler"; }

TEST_CASE("random loops agree with plain ones", "[programs][loops]") {
  for_each_seed(is_interpreted() ? 150 : 12, []<class T>(unsigned seed, T /*element*/) {
    std::mt19937 engine(seed);
    const auto extent = [&] {
      return std::array<int64_t, 7>{5, 6, 8, 12, 33, 64, 301}[engine() % 7];
    };
    const int64_t rows = extent();
    const int64_t columns = extent() * (rows < 10 && seed % 5 == 0 ? 20 : 1);
    const ScopedOptions guard({.memory_limit = seed % 11 == 0 ? 65536 : Options().memory_limit});
    RandomLoop<T> loop(seed, rows, columns);
    loop.add_statements();
    return loop.run(30 + static_cast<int64_t>(engine() % (rows * columns < 3000 ? 900 : 60)));
  });
}

TEST_CASE("random stencils that are blocked in time agree with plain ones",
          "[programs][stencils]") {
  // A simulated device has a small cache, and so blocks small arrays.
  const bool is_simulated = default_device().is_cpu() && default_device() != Device::cpu();
  const int64_t elements = is_simulated ? 40000 : default_device().is_cpu() ? 4400000 : 2500000;
  for_each_seed(is_simulated       ? 40
                : is_interpreted() ? 1
                                   : 3,
                [&]<class T>(unsigned seed, T /*element*/) {
                  std::mt19937 engine(seed);
                  const int64_t width = is_simulated ? 20 + engine() % 100 : 256 + engine() % 3000;
                  const int64_t columns = seed % 4 == 3   ? elements + width
                                          : seed % 2 == 0 ? width / 4 * 4
                                                          : width;
                  RandomLoop<T> loop(seed, elements / columns + (seed % 4 == 3 ? 1 : 0), columns);
                  loop.add_stencil();
                  return loop.run(19 + static_cast<int64_t>(engine() % 8));
                });
}

} // namespace
} // namespace afx::test
