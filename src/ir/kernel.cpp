#include "ir/kernel.hpp"

#include "prelude/space.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace afx::ir {

static_assert(sizeof(prelude::Geometry) == sizeof(std::uint64_t) * ArgumentLayout::first_extent);

const char* name_of(Scatter scatter) {
  constexpr std::array names{"scatter", "scatter_add", "scatter_max"};
  return names[static_cast<std::size_t>(scatter)];
}

std::string Value::word() const {
  switch (form) {
  case Form::apply: return info(op).name;
  case Form::call: return function->name;
  case Form::gather: return "gather";
  case Form::product: return "product";
  case Form::routine: return name_of(routine.routine);
  default: return folds() ? fmt::format("{}{}", is_running() ? "cum" : "", name_of(reducer)) : "";
  }
}

std::vector<bool> needed_for(const std::vector<Value>& values, const std::vector<int>& wanted,
                             bool (Value::*ends)() const) {
  std::vector<bool> is_needed(values.size());
  for (const int v : wanted) is_needed[v] = true;
  for (int v = count_of(values) - 1; v >= 0; --v)
    if (is_needed[v] && (ends == nullptr || !(values[v].*ends)()))
      for (const int argument : values[v].arguments) is_needed[argument] = true;
  return is_needed;
}

SymInt rows_per_partial_total(SymInt rows, bool on_gpu) {
  // A GPU wants several blocks for each place that it has for one.
  return on_gpu ? clamp(rows / 4096 / 32 * 32, rows < 8192 ? 16 : 32, 1024) : 256;
}

bool has_partial_reductions(const std::vector<Store>& stores) {
  return std::any_of(stores.begin(), stores.end(),
                     [](const Store& store) { return store.fold.has_value(); });
}

bool Kernel::is_paired(int fold) const {
  const Reducer how = values[fold].reducer;
  return avoids_doubles && real_type(values[values[fold].arguments[0]].type) == DType::float32 &&
         (how == Reducer::sum || how == Reducer::mean || how == Reducer::moments ||
          how == Reducer::exponentials);
}

int Kernel::rank_of(int scope) const {
  return static_cast<int>(std::count_if(axes.begin(), axes.end(),
                                        [&](const Axis& axis) { return axis.scope == scope; }));
}

int Kernel::lane_axis() const {
  if (schedule.lane_axis) return *schedule.lane_axis;
  return rank_of(outer_scope) + (schedule.lanes_are_inner ? rank_of(inner_scope) : 0) - 1;
}

std::array<int, 2> Kernel::tile_along(int axis) const {
  const int from_outer_end = rank_of(outer_scope) - 1 - axis;
  if (schedule.tiles_pairs && (from_outer_end == 0 || from_outer_end == 1))
    return {from_outer_end == 0 ? PairTile::columns : PairTile::rows, 0};
  if (axis == lane_axis() && (schedule.tile_rows > 1 || schedule.masks_lanes))
    return {schedule.lanes * schedule.tile_across * schedule.tile_strips, schedule.lane_slack};
  return {axis == lane_axis() - 1 ? schedule.tile_rows : 1, 0};
}

std::array<int, 2> Kernel::reach() const {
  std::array<int, 2> greatest{};
  for (const Operand& operand : operands)
    for (std::size_t axis = 0; operand.shift && axis < greatest.size(); ++axis)
      greatest[axis] = std::max(greatest[axis], std::abs((*operand.shift)[axis]));
  return greatest;
}

std::string Kernel::name() const {
  constexpr std::size_t most_words = 6;
  std::vector<std::string> words;
  for (const Value& value : values) {
    std::string word = value.word();
    const bool has_room = words.size() < most_words || value.form != Value::Form::apply;
    if (has_room && !word.empty() && std::find(words.begin(), words.end(), word) == words.end())
      words.push_back(std::move(word));
  }
  for (const Store& store : stores)
    if (store.offset >= 0) words.emplace_back(name_of(store.scatter));
  if (has_partial_reductions(stores)) words.emplace_back("partial_sum");
  if (words.empty()) return operands.size() == 1 ? "fill" : "copy";

  return fmt::to_string(fmt::join(words, "_"));
}

std::string Kernel::listing() const {
  std::string out = "scopes of the axes:";
  for (const Axis& axis : axes) out += fmt::format(" {}", axis.scope);
  for (int i = 0; i < count_of(operands); ++i) {
    constexpr std::array roles{"input", "output", "index"};
    out += fmt::format("\n{} x{}, strides", roles[static_cast<std::size_t>(operands[i].role)], i);
    for (const Stride stride : operands[i].strides) out += {' ', "01*"[static_cast<int>(stride)]};
  }
  for (int i = 0; i < count_of(values); ++i) {
    const Value& value = values[i];
    const std::string arguments = fmt::to_string(fmt::join(value.arguments, ", v"));
    out += fmt::format("\nv{}: {} = ", i, text(value.type));
    if (value.form == Value::Form::operand) out += fmt::format("x{}", value.source);
    else if (value.form == Value::Form::number) out += fmt::format("number{}", value.source);
    else if (value.form == Value::Form::gather)
      out += fmt::format("x{}[v{}]", value.source, arguments);
    else if (value.form == Value::Form::component)
      out += fmt::format("v{}.{}", arguments, value.source);
    else out += fmt::format("{}(v{})", value.word(), arguments);
    if (value.folds() || value.form == Value::Form::product)
      out += fmt::format(" over scope {}", value.source);
  }
  for (const Store& store : stores)
    out += store.offset < 0 ? fmt::format("\nx{} {}= v{}", store.operand,
                                          store.fold ? info(*store.fold).name : "", store.value)
                            : fmt::format("\n{}(x{}[v{}], v{})", name_of(store.scatter),
                                          store.operand, store.offset, store.value);
  return out;
}

Analysis::Analysis(const Kernel& kernel) {
  for (const Operand& operand : kernel.operands) {
    AxisSet& scopes = operand_scopes.emplace_back(0);
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if (operand.strides[axis] != Stride::zero) scopes |= 1U << kernel.axes[axis].scope;
  }

  for (const Value& value : kernel.values) {
    AxisSet scopes = value.reads_operand() ? operand_scopes[value.source] : 0;
    int ready = 0;
    for (const int argument : value.arguments) {
      scopes |= value_scopes[argument];
      ready = std::max(ready, ready_after[argument]);
    }
    if (value.form == Value::Form::product) {
      scopes &= ~(1U << value.source);
    } else if (value.is_running()) {
      scopes |= 1U << inner_scope;
      main_reductions.push_back(count_of(value_scopes));
    } else if (value.form == Value::Form::reduce) {
      scopes &= ~(1U << value.source);
      if (value.source == inner_scope) {
        main_reductions.push_back(count_of(value_scopes));
        passes = std::max(passes, ++ready);
      }
    }
    value_scopes.push_back(scopes);
    ready_after.push_back(ready);
    follows_fold.push_back(value.folds() || std::ranges::any_of(value.arguments, [&](int argument) {
                             return follows_fold[argument];
                           }));
  }

  const auto is_per_element = [&](const Store& store) {
    return kernel.rank_of(inner_scope) == 0 || contains(operand_scopes[store.operand], inner_scope);
  };
  for (const Store& store : kernel.stores)
    if (is_per_element(store)) passes = std::max(passes, ready_after[store.value] + 1);
  // Storing in the last pass lets an output take over the buffer of an input.
  for (const Store& store : kernel.stores)
    store_pass.push_back(is_per_element(store) ? passes - 1 : passes);

  kept_by.assign(kernel.values.size(), -1);
  if (kernel.schedule.kept_runs > 0) choose_kept_values(kernel);
}

void Analysis::choose_kept_values(const Kernel& kernel) {
  constexpr int expensive = 16;
  int room = 16; // Bytes for each element of a row.
  std::vector first_pass(kernel.values.size(), -1);
  for (int pass = 0; pass < passes; ++pass) {
    std::vector<bool> is_needed(kernel.values.size());
    for (int s = 0; s < count_of(kernel.stores); ++s)
      if (store_pass[s] == pass) is_needed[kernel.stores[s].value] = true;

    for (int v = count_of(kernel.values) - 1; v >= 0; --v) {
      const Value& value = kernel.values[v];
      if (value.is_total() ? ready_after[v] != pass + 1 : !is_needed[v] || kept_by[v] >= 0)
        continue;
      if (first_pass[v] < 0) {
        first_pass[v] = pass;
      } else if (value.form == Value::Form::apply && info(value.op).cost >= expensive &&
                 value_scopes[v] >> inner_scope == 1 && size_of(value.type) <= room) {
        room -= static_cast<int>(size_of(value.type));
        kept_by[v] = first_pass[v];
        continue;
      }
      for (const int argument : value.arguments) is_needed[argument] = true;
    }
  }
}

ArgumentLayout::ArgumentLayout(const Kernel& kernel)
    : words(first_extent + 2 * count_of(kernel.axes)) {
  for (const Operand& operand : kernel.operands) {
    operands.push_back(words);
    words += 1 + static_cast<int>(
                     std::count(operand.strides.begin(), operand.strides.end(), Stride::any));
  }
  for (const DType type : kernel.numbers) {
    numbers.push_back(words);
    words += static_cast<int>(ceil_div(size_of(type), 8));
  }
  frame = words;
  if (kernel.schedule.stencil.steps > 0) words += sizeof(prelude::StencilGrid<char>) / 8;
  if (kernel.schedule.combines_scatter) ++words;
  if (kernel.frame_slabs > 0)
    words += 2 + kernel.frame_slabs * static_cast<int>(sizeof(prelude::Slab) / 8);
}

} // namespace afx::ir
