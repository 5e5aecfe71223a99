#include "jit/codegen/lane_loops.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace afx::jit {

using fmt::format;

LaneLoops::LaneLoops(Writer& out, const Names& names, bool on_cpu, std::vector<bool>& is_packed)
    : out_(out), names_(names), kernel_(names.kernel()), analysis_(names.analysis()),
      on_cpu_(on_cpu), is_packed_(is_packed), made_in_(kernel_.values.size(), unmade) {
  for (const ir::Value& value : kernel_.values) {
    const bool inherited = std::any_of(value.arguments.begin(), value.arguments.end(),
                                       [&](int v) { return varies_[v]; });
    if (const Given* given = names.given(count_of(varies_))) varies_.push_back(given->varies);
    else if (value.reads_operand()) varies_.push_back(inherited || names.varies(value.source));
    else if (value.is_running()) varies_.push_back(true);
    else varies_.push_back(value.is_total() ? !kernel_.schedule.lanes_are_inner : inherited);
  }
}

std::string LaneLoops::type_of(int v) const {
  const ir::Value& value = kernel_.values[v];
  if (value.form == ir::Value::Form::routine)
    return format("Pack<{}, {}>", Names::type(value.type), value.routine.result_elements());
  return std::string(value.is_pair() ? "Pair" : Names::type(value.type));
}

bool LaneLoops::is_strided(int operand) const {
  const ir::Operand& x = kernel_.operands[operand];
  return x.role != ir::Operand::Role::index && !x.staged &&
         x.strides[kernel_.lane_axis()] == ir::Stride::any;
}

void LaneLoops::count_access(int operand) {
  if (on_cpu_ && is_strided(operand)) ++strided_accesses_;
}

void LaneLoops::close_loop() {
  // The shuffles for more take seconds to compile, and are no faster than moving single elements.
  constexpr int most_strided_accesses = 32;
  out_.lines(std::exchange(before_, {}));
  if (!inside_.empty()) {
    out_.line(strided_accesses_ > most_strided_accesses ? "AFX_SERIAL_LANES(n) {"
                                                        : "AFX_LANES(n) {");
    out_.lines(std::exchange(inside_, {}));
    out_.line("}");
  }
  out_.lines(std::exchange(after_, {}));
  strided_accesses_ = 0;
  ++loop_;
}

void LaneLoops::write_if(const std::string& condition, const std::function<void()>& write) {
  close_loop();
  const std::vector<int> made_outside = made_in_;
  out_.line(format("if ({}) {{", condition));
  write();
  close_loop();
  out_.line("}");
  made_in_ = made_outside;
}

std::string LaneLoops::use(int v) {
  if (varies_[v] && made_in_[v] != loop_) is_packed_[v] = true;
  return varies_[v] && is_packed_[v] ? moved(v, format("v{}[l]", v)) : format("v{}", v);
}

std::string LaneLoops::moved(int v, const std::string& expression) const {
  const ir::Value& value = kernel_.values[v];
  const bool is_awkward =
      (is_half(value.type) || is_complex(value.type) || value.type == DType::boolean) &&
      value.form != ir::Value::Form::routine;
  return on_cpu_ && is_awkward ? format("lane_copy({})", expression) : expression;
}

std::string LaneLoops::use_arguments(int v) {
  std::vector<std::string> arguments;
  for (const int argument : kernel_.values[v].arguments) arguments.push_back(use(argument));
  return fmt::to_string(fmt::join(arguments, ", "));
}

std::string LaneLoops::as_packs(const std::vector<int>& values) {
  std::vector<std::string> packs;
  for (const int v : values) {
    packs.push_back(varies_[v] ? format("v{}", v) : format("spread{}", spreads_++));
    if (varies_[v]) {
      is_packed_[v] = true;
      continue;
    }
    before_.push_back(format("Pack<{}, W> {};", type_of(v), packs.back()));
    inside_.push_back(format("{}[l] = v{};", packs.back(), v));
  }
  return fmt::to_string(fmt::join(packs, ", "));
}

bool LaneLoops::is_factored_by_vector(int v) const {
  const ir::Value& value = kernel_.values[v];
  return on_cpu_ && value.form == ir::Value::Form::routine && varies_[v];
}

std::string LaneLoops::declaration_of_pack(int v) const {
  if (const ir::Value& value = kernel_.values[v]; is_factored_by_vector(v))
    return format("Pack<Pack<{}, W>, {}> v{};", Names::type(value.type),
                  value.routine.result_elements(), v);
  if (analysis_.kept_by[v] < 0) return format("Pack<{}, W> v{};", type_of(v), v);
  return format("auto& v{0} = totals.v{0}[{1} / W];", v, names_.index(kernel_.lane_axis()));
}

void LaneLoops::define_by_packs(int v, const std::string& opening,
                                const std::vector<int>& arguments) {
  after_.push_back(declaration_of_pack(v));
  after_.push_back(format("{}, v{}, {});", opening, v, as_packs(arguments)));
  made_in_[v] = loop_;
  close_loop();
}

void LaneLoops::define_as_alias(int v, const std::string& pack) {
  before_.push_back(format("auto& v{} = {};", v, pack));
  is_packed_[v] = true;
  made_in_[v] = loop_;
}

void LaneLoops::define(int v, const std::string& expression) {
  if (varies_[v] && is_packed_[v]) {
    before_.push_back(declaration_of_pack(v));
    inside_.push_back(format(
        "v{}[l] = {};", v,
        kernel_.values[v].form == ir::Value::Form::gather ? moved(v, expression) : expression));
  } else {
    // None is const. GCC does not vectorise a loop that defines a constant struct, and NVRTC
    // takes exponential time over a chain of constant integers.
    (varies_[v] ? inside_ : before_).push_back(format("{} v{} = {};", type_of(v), v, expression));
  }
  made_in_[v] = loop_;
}

} // namespace afx::jit
