#include "jit/codegen/names.hpp"

#include "prelude/space.hpp"

#include <fmt/format.h>

#include <array>

namespace afx::jit {

void Writer::line(std::string_view text) {
  if (text.starts_with('}')) --depth_;
  if (!text.empty()) text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(text);
  text_ += '\n';
  if (text.ends_with('{')) ++depth_;
}

void Writer::lines(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) line(text);
}

std::string_view Names::type(DType type) {
  constexpr std::array<std::string_view, detail::dtype_count> names{"bool",
                                                                    "i8",
                                                                    "i16",
                                                                    "i32",
                                                                    "i64",
                                                                    "u8",
                                                                    "u16",
                                                                    "u32",
                                                                    "u64",
                                                                    "Half",
                                                                    "BFloat",
                                                                    "float",
                                                                    "double",
                                                                    "Complex<float>",
                                                                    "Complex<double>"};
  return names[static_cast<std::size_t>(type)];
}

const Given* Names::given(int value) const {
  const auto found = givens_.find(value);
  return found != givens_.end() ? &found->second : nullptr;
}

std::string Names::operand(int operand) const {
  constexpr std::array prefixes{"in", "out", "index"};
  return fmt::format("{}{}", prefixes[static_cast<std::size_t>(kernel_.operands[operand].role)],
                     operand);
}

std::string Names::stride(int operand, int axis) const {
  if (kernel_.operands[operand].strides[axis] == ir::Stride::one) return "1";
  if (const auto& field = kernel_.operands[operand].field; field && axis == kernel_.lane_axis())
    return std::to_string(field->width);
  return fmt::format("a.{}_stride{}", this->operand(operand), axis);
}

std::string Names::address(int operand) const {
  const std::optional<ir::Field>& field = kernel_.operands[operand].field;
  if (!field) return plain_address(operand);
  return fmt::format("{} + {}", plain_address(field->first), field->position);
}

std::string Names::plain_address(int operand) const {
  const int aligned_axis = kernel_.operands[operand].aligned_axis;
  std::string offset;
  for (int axis = 0; axis < count_of(kernel_.axes); ++axis) {
    const ir::Stride kind = kernel_.operands[operand].strides[axis];
    if (kind == ir::Stride::zero || axis == aligned_axis) continue;
    offset += (offset.empty() ? "" : " + ") + index(axis);
    if (kind == ir::Stride::any) offset += " * " + stride(operand, axis);
  }
  std::string text = "a." + this->operand(operand);
  if (!offset.empty()) text += fmt::format(" + ({})", offset);
  return aligned_axis < 0 ? text : fmt::format("aligned({}) + {}", text, index(aligned_axis));
}

std::string Names::index(int axis) const {
  const bool is_serial =
      kernel_.axes[axis].scope >= ir::first_serial_scope && !kernel_.schedule.contraction;
  return fmt::format(fmt::runtime(is_serial ? "k{}" : "at.i[{}]"), axis);
}

std::string Names::extent(int axis) const {
  const int fixed = kernel_.axes[axis].fixed_extent;
  return fixed != 0 ? std::to_string(fixed) : fmt::format("a.space.extent[{}]", axis);
}

std::string Names::reducer(int value) const {
  const ir::Value& reduction = kernel_.values[value];
  bool is_short = false;
  for (const ir::Axis& axis : kernel_.axes)
    is_short = is_short || (axis.scope == reduction.source && axis.fixed_extent != 0);
  const bool is_plain = is_short && reduction.reducer == ir::Reducer::sum;
  return fmt::format("{}{}<{}>", is_plain ? "Plain" : (kernel_.is_paired(value) ? "Paired" : ""),
                     info(reduction.reducer).state,
                     type(kernel_.values[reduction.arguments[0]].type));
}

std::string Names::result(int value, std::string_view total) const {
  const ir::Value& reduction = kernel_.values[value];
  if (reduction.reducer != ir::Reducer::mean) return fmt::format("{}.result()", total);
  std::string count = "i64{1}";
  for (int axis = 0; axis < count_of(kernel_.axes); ++axis)
    if (kernel_.axes[axis].scope == reduction.source) count += " * " + extent(axis);
  return fmt::format("{}.mean({})", total, count);
}

std::string Names::function(int value) const {
  return fmt::format("{}_{}", kernel_.values[value].function->name, value);
}

bool Names::varies(int operand) const {
  return kernel_.operands[operand].strides[kernel_.lane_axis()] != ir::Stride::zero;
}

std::string Names::lanes_type(int operand) const {
  const ir::Operand& x = kernel_.operands[operand];
  if (!varies(operand)) return std::string(type(x.type));
  if (x.run == ir::Run::field)
    return fmt::format("Records<{}, W, {}, {}>", type(x.type), x.field->width, x.field->alignment);
  const std::array names =
      x.role == ir::Operand::Role::output
          ? std::array<const char*, 3>{"Strided", "MaskedOutput", "Contiguous"}
          : std::array<const char*, 3>{"Strided", "UnalignedInput", "AlignedInput"};
  return fmt::format("{}<{}, W>", names[static_cast<std::size_t>(x.run)], type(x.type));
}

std::string Names::lane_stride(int operand) const { return stride(operand, kernel_.lane_axis()); }

std::string Names::lanes_arguments(int operand, std::string_view offset) const {
  const std::string first =
      offset.empty() ? address(operand) : fmt::format("{} + {}", address(operand), offset);
  const ir::Operand& x = kernel_.operands[operand];
  if (x.run == ir::Run::field) return plain_address(x.field->first);
  if (x.run == ir::Run::strided) return first + ", " + lane_stride(operand);
  return x.run == ir::Run::unaligned && x.role == ir::Operand::Role::output ? first + ", n" : first;
}

int Names::held_axis(int operand) const {
  int found = -1;
  for (int axis = 0; axis < count_of(kernel_.axes); ++axis) {
    if (kernel_.operands[operand].strides[axis] == ir::Stride::zero ||
        kernel_.axes[axis].scope == ir::outer_scope)
      continue;
    if (found >= 0 || kernel_.axes[axis].fixed_extent == 0) return -1;
    found = axis;
  }
  return found;
}

bool Names::is_gathered_ahead(int value) const {
  const int sweeping = kernel_.rank_of(ir::inner_scope) == 0 ? ir::outer_scope : ir::inner_scope;
  const AxisSet scopes = analysis_.value_scopes[value];
  return kernel_.schedule.gathers_ahead && kernel_.values[value].form == ir::Value::Form::gather &&
         contains(scopes, sweeping) && !analysis_.follows_fold[value];
}

Names::Timing Names::timing(int operand) const {
  if (kernel_.operands[operand].indirect || kernel_.schedule.multiplies() ||
      kernel_.schedule.stencil.steps > 0)
    return Timing::on_use;
  if (kernel_.operands[operand].staged) return Timing::staged;
  const AxisSet scopes = analysis_.operand_scopes[operand];
  if (scopes >> ir::first_serial_scope != 0)
    return contains(scopes, ir::outer_scope) && held_axis(operand) >= 0 ? Timing::held
                                                                        : Timing::on_use;
  // On a CPU, each step of a column reduction would gather its lanes anew.
  if (kernel_.schedule.lanes == prelude::run_length && kernel_.rank_of(ir::inner_scope) > 0 &&
      scopes == 1U << ir::outer_scope &&
      kernel_.operands[operand].strides[kernel_.lane_axis()] == ir::Stride::any)
    return Timing::held;
  // Read on use, it would make each row of a block wait for memory a second time.
  if (kernel_.schedule.keeps_partial_totals && scopes == 1U << ir::outer_scope) return Timing::held;
  // What all rows share is in the cache, and would crowd a row out of the registers.
  if (analysis_.passes > 1 && kernel_.schedule.lanes_are_inner &&
      !kernel_.schedule.keeps_partial_totals && kernel_.rank_of(ir::outer_scope) > 0 &&
      !contains(scopes, ir::outer_scope))
    return Timing::on_use;
  const int sweeping = kernel_.rank_of(ir::inner_scope) == 0 ? ir::outer_scope : ir::inner_scope;
  return contains(scopes, sweeping) ? Timing::ahead : Timing::on_use;
}

} // namespace afx::jit
