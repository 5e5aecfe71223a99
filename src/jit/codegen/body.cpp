#include "jit/codegen/body.hpp"

#include "jit/codegen/choices.hpp"
#include "jit/codegen/lane_loops.hpp"
#include "jit/codegen/lane_routines.hpp"
#include "jit/codegen/order.hpp"
#include "jit/codegen/skipping.hpp"

#include <fmt/format.h>

namespace afx::jit {
namespace {

using Form = ir::Value::Form;
using fmt::format;

/// Turns each form of value, and each store, into statements.
class PassWriter final : LaneLoops {
public:
  PassWriter(Writer& out, const Names& names, bool on_cpu, std::vector<bool>& is_packed)
      : LaneLoops(out, names, on_cpu, is_packed) {}

  void write(int pass) {
    pass_ = pass;
    std::vector<int> reductions;
    std::vector<ir::Store> stores;
    for (const int v : analysis_.main_reductions)
      if (analysis_.ready_after[v] == pass + 1) reductions.push_back(v);
    for (int s = 0; s < count_of(kernel_.stores); ++s)
      if (analysis_.store_pass[s] == pass) stores.push_back(kernel_.stores[s]);

    if (may_skip_runs() && stores.empty())
      std::erase_if(reductions, [&](int v) { return try_sum_under_mask(*this, v); });

    // All values come first, since an output may overwrite an input.
    if (on_cpu_ && pass == 0 && count_of(kernel_.values) > 2 * longest_cpu_loop)
      for (const int v : order_for_short_lives(kernel_, varies_)) make(v);
    for (const int v : reductions) make_arguments(v);
    for (const ir::Store& store : stores) {
      make(store.value);
      if (store.offset >= 0) make(store.offset);
    }
    for (const int v : reductions) accumulate(v);
    for (const ir::Store& store : stores) {
      count_access(store.operand);
      write_store(store);
    }
    close_loop();
  }

  void write_assignments(const std::vector<Assignment>& assignments,
                         const std::vector<ir::Store>& stores) {
    for (const Assignment& assignment : assignments) make(assignment.value);
    for (const ir::Store& store : stores) make(store.value);
    for (const auto& [value, target] : assignments)
      inside_.push_back(format("{} = {};", target, use(value)));
    for (const ir::Store& store : stores) write_store(store);
    close_loop();
  }

  /// Returns the members of Inputs that hold them.
  std::vector<std::string> write_gathers() {
    gathered_.emplace();
    for (int v = 0; v < count_of(kernel_.values); ++v)
      if (names_.is_gathered_ahead(v)) make(v);
    close_loop();
    return *gathered_;
  }

  void write_rehearsal() {
    make(analysis_.main_reductions.front());
    close_loop();
  }

  void write_inner_end() {
    std::string end = kernel_.ragged_sums.empty() ? "a.space.inner_units" : "i64{0}";
    for (const auto [position, bound, filler] : kernel_.ragged_sums) {
      make(bound);
      make(filler);
      end = format("maximum({}, ragged_end(a.space.inner_units, a.{}, v{}, cast<bool>(v{})))", end,
                   names_.operand(position), bound, filler);
    }
    close_loop();
    out_.line(format("return {};", end));
  }

private:
  /// A CPU overlaps the iterations of a loop only if they are short.
  static constexpr int longest_cpu_loop = 48;

  void make_arguments(int v) {
    for (const int argument : kernel_.values[v].arguments) make(argument);
  }

  void make(int v) override {
    if (made_in_[v] != unmade) return;
    if (const Given* given = names_.given(v)) return define(v, given->expression);
    if (analysis_.kept_by[v] >= 0) {
      is_packed_[v] = true;
      made_in_[v] = loop_;
      if (analysis_.kept_by[v] < pass_) return before_.push_back(declaration_of_pack(v));
    }
    const ir::Value& value = kernel_.values[v];
    const bool has_own_loop = on_cpu_ && is_read_lane_by_lane(v);
    if (has_own_loop) {
      make_arguments(v);
      close_loop();
    }
    if (value.form == Form::number) define(v, format("a.number{}", value.source));
    else if (value.form == Form::operand) define(v, moved(v, read(value.source)));
    else if (value.form == Form::apply) make_apply(v);
    else if (value.form == Form::call) make_call(v);
    else if (value.form == Form::gather) make_gather(v);
    else if (value.form == Form::scan) make_scan(v);
    else if (value.form == Form::routine) make_routine(v);
    else if (value.form == Form::component) make_component(v);
    else if (value.source == ir::inner_scope)
      define(v, names_.result(v, format("totals.v{}[{}]", v, varies_[v] ? "l" : "0")));
    else make_nested(v);
    if (has_own_loop) close_loop();
  }

  /// Such a read would keep the rest of its loop from being vectorised.
  bool is_read_lane_by_lane(int v) const {
    const ir::Value& value = kernel_.values[v];
    if (!value.reads_operand() || !varies_[v]) return false;
    return (isolates_gathers_ && value.form == Form::gather && varies_[value.arguments[0]]) ||
           (is_half(value.type) && is_strided(value.source));
  }

  std::string read(int operand) {
    const std::string name = names_.operand(operand);
    const bool varies = names_.varies(operand);
    if (kernel_.operands[operand].role == ir::Operand::Role::index)
      return names_.address(operand) + (varies ? " + l * " + names_.lane_stride(operand) : "");

    if (const auto& shift = kernel_.operands[operand].shift)
      return format("window.template at<{}, {}>()", shift->front(), shift->back());

    const char* lane = varies ? "[l]" : "";
    const ir::Operand& x = kernel_.operands[operand];
    const bool is_field = x.run == ir::Run::field;
    const std::string element = is_field ? format(".at(l, {})", x.field->position) : lane;
    count_access(operand);
    switch (names_.timing(operand)) {
    case Names::Timing::ahead:
    case Names::Timing::staged:
      return format("in.{}{}", is_field ? names_.operand(x.field->first) : name, element);
    case Names::Timing::held:
      if (names_.held_axis(operand) < 0) return format("held.{}{}", name, lane);
      return format("held.{}[{}]{}", name, names_.index(names_.held_axis(operand)), lane);
    default:
      if (!varies) return format("*({})", names_.address(operand));
      before_.push_back(format("{} {};", names_.lanes_type(operand), name));
      before_.push_back(format("{}.load({});", name, names_.lanes_arguments(operand)));
      return name + element;
    }
  }

  void make_apply(int v) {
    const ir::Value& value = kernel_.values[v];
    if (value.op == Op::where && may_skip_runs() && try_choose_under_mask(*this, v)) return;
    if (varies_[v] && try_round_to_half(v)) return;
    make_arguments(v);
    if (on_cpu_ && count_of(inside_) >= longest_cpu_loop) close_loop();
    const bool may_end_loop =
        on_cpu_ && varies_[v] && (isolates_gathers_ || value.op != Op::checked_index);
    if (const auto call = may_end_loop ? call_on_lanes(kernel_, v) : std::nullopt)
      return define_by_packs(v, *call, value.arguments);
    const char* name = info(value.op).name;
    if (info(value.op).rule == detail::Rule::cast)
      return define(v, format("{}<{}>({})", name, type_of(v), use_arguments(v)));
    if (!on_cpu_ && breaks_chain_[v])
      return define(v, format("opaque({}({}))", name, use_arguments(v)));
    constexpr std::array manners{"", "roughly::", "x.quotients."};
    define(v, format("{}{}({})", manners[static_cast<std::size_t>(value.manner)], name,
                     use_arguments(v)));
  }

  /// A float that goes to a half type and back is rounded in one step, and never packed.
  bool try_round_to_half(int v) {
    const auto converts_to = [&](int own, DType type) {
      const ir::Value& value = kernel_.values[own];
      return value.form == Form::apply && value.op == Op::cast && value.type == type;
    };
    const int half = kernel_.values[v].arguments[0];
    const DType type = kernel_.values[half].type;
    if (!converts_to(v, DType::float32) || !is_half(type) || !converts_to(half, type)) return false;
    const int exact = kernel_.values[half].arguments[0];
    if (kernel_.values[exact].type != DType::float32 || (type == DType::float16 && !on_cpu_))
      return false;
    make(exact);
    if (type == DType::float16) define_by_packs(v, "round_to_float16_lanes(n", {exact});
    else define(v, format("round_to_bfloat16({})", use(exact)));
    return true;
  }

  void make_call(int v) {
    make_arguments(v);
    define(v, format("user::{}({})", names_.function(v), use_arguments(v)));
  }

  void make_routine(int v) {
    const ir::MatrixCall& call = kernel_.values[v].routine;
    const std::string_view type = Names::type(kernel_.values[v].type);
    const std::string sides = format("{}, {}, {}", call.rows, call.columns, call.right_columns);
    make_arguments(v);
    if (is_factored_by_vector(v))
      return define_by_packs(v,
                             format("factor_lanes<matrices::{}<SimdOf<{}>>, {}>(n",
                                    name_of(call.routine), type, sides),
                             kernel_.values[v].arguments);
    define(v, format("matrices::results<{}, matrices::{}<{}>>({{{}}}, {})", type_of(v),
                     name_of(call.routine), type, sides, use_arguments(v)));
  }

  void make_component(int v) {
    const ir::Value& value = kernel_.values[v];
    make_arguments(v);
    if (is_factored_by_vector(value.arguments[0]))
      return define_as_alias(v, format("v{}[{}]", value.arguments[0], value.source));
    define(v, kernel_.values[value.arguments[0]].is_pair()
                  ? format("{}.{}", use_arguments(v), value.source == 0 ? "first" : "second")
                  : format("{}[{}]", use_arguments(v), value.source));
  }

  void make_gather(int v) {
    const int operand = kernel_.values[v].source;
    const int offset = kernel_.values[v].arguments[0];
    const bool is_ahead = names_.is_gathered_ahead(v);
    const std::string own = format(fmt::runtime(varies_[v] ? "gathered{}[l]" : "gathered{}"), v);
    if (is_ahead && !gathered_) return define(v, "in." + own);

    make(offset);
    std::vector<std::string>& declarations = is_ahead ? *gathered_ : before_;
    if (names_.varies(operand) && !varies_[offset]) { // Such as a row of a table: a plain run.
      declarations.push_back(format("{} gathered{};", names_.lanes_type(operand), v));
      before_.push_back(
          format("gathered{}.load({});", v, names_.lanes_arguments(operand, use(offset))));
      return define(v, own);
    }
    const std::string lane = names_.varies(operand) ? " + l * " + names_.lane_stride(operand) : "";
    const std::string element = format("({})[{}{}]", names_.address(operand), use(offset), lane);
    if (!is_ahead) return define(v, element);
    declarations.push_back(format(
        fmt::runtime(varies_[v] ? "Pack<{}, W> gathered{};" : "{} gathered{};"), type_of(v), v));
    define(v, format("{} = {}", own, element));
  }

  void make_scan(int v) {
    make_arguments(v);
    if (kernel_.schedule.lanes_are_inner)
      return define_by_packs(v, format("scan_lanes(totals.v{}[0], at", v),
                             kernel_.values[v].arguments);
    accumulate(v);
    define(v, format("totals.v{}[l].result()", v));
  }

  /// Makes, before a nested loop opens, whatever part of `v` does not change in it.
  void hoist(int v, std::vector<bool>& seen) {
    if (seen[v]) return;
    seen[v] = true;
    if ((analysis_.value_scopes[v] & ~open_scopes_) == 0) return make(v);
    for (const int argument : kernel_.values[v].arguments) hoist(argument, seen);
  }

  void make_nested(int v) {
    const int scope = kernel_.values[v].source;
    std::vector<bool> seen(kernel_.values.size());
    for (const int argument : kernel_.values[v].arguments) hoist(argument, seen);
    const std::string total = format(fmt::runtime(varies_[v] ? "total{}[l]" : "total{}"), v);
    before_.push_back(format(fmt::runtime(varies_[v] ? "Pack<{}, W> total{};" : "{} total{};"),
                             names_.reducer(v), v));
    close_loop();

    const std::vector<int> made_outside = made_in_;
    open_scopes_ |= 1U << scope;
    for (int axis = 0; axis < count_of(kernel_.axes); ++axis) {
      if (kernel_.axes[axis].scope != scope) continue;
      if (kernel_.axes[axis].fixed_extent != 0) out_.line("AFX_UNROLL_NESTED");
      out_.line(format("for (Index {0} = 0; {0} < {1}; ++{0}) {{", names_.index(axis),
                       names_.extent(axis)));
    }
    make_arguments(v);
    std::string step = format("{}.take({});", total, use_arguments(v));
    (varies_[v] ? inside_ : before_).push_back(std::move(step));
    close_loop();
    for (int axis = 0; axis < kernel_.rank_of(scope); ++axis) out_.line("}");
    open_scopes_ &= ~(1U << scope);
    made_in_ = made_outside;
    define(v, names_.result(v, total));
  }

  void accumulate(int v) override {
    if (kernel_.schedule.lanes_are_inner)
      after_.push_back(
          format("take_lanes(totals.v{}[0], n, {});", v, as_packs(kernel_.values[v].arguments)));
    else inside_.push_back(format("totals.v{}[l].take({});", v, use_arguments(v)));
  }

  bool may_skip_runs() const {
    return on_cpu_ && analysis_.passes == 1 && !kernel_.schedule.contraction;
  }

  /// The fields of an output are stored together.
  void write_field(const ir::Store& store) {
    const ir::Field& field = *kernel_.operands[store.operand].field;
    const std::string records = names_.operand(field.first);
    inside_.push_back(format("{}.at(l, {}) = {};", records, field.position, use(store.value)));
    if (field.position > 0) return;
    before_.push_back(format("{} {};", names_.lanes_type(store.operand), records));
    after_.push_back(format("{}.store({});", records, names_.lanes_arguments(store.operand)));
  }

  void write_store(const ir::Store& store) {
    if (store.offset >= 0)
      return after_.push_back(format("{}(a.{}, n, {});",
                                     kernel_.schedule.combines_scatter && !on_cpu_
                                         ? "combine_lanes<Combiner>"
                                         : format("{}_lanes", name_of(store.scatter)),
                                     names_.operand(store.operand),
                                     as_packs({store.offset, store.value})));
    if (!names_.varies(store.operand))
      return after_.push_back(
          format("*({}) = {};", names_.address(store.operand), use(store.value)));
    if (kernel_.operands[store.operand].run == ir::Run::field) return write_field(store);
    const std::string name = names_.operand(store.operand);
    if (store.fold && kernel_.schedule.keeps_partial_totals)
      return inside_.push_back(
          format("totals.partial_totals.{}.take(l, {});", name, use(store.value)));
    before_.push_back(format("{} {};", names_.lanes_type(store.operand), name));
    before_.push_back(format("{}.aim({});", name, names_.lanes_arguments(store.operand)));
    inside_.push_back(store.fold ? format("{0}[l] = at.i[1] == 0 ? {1} : {2}({0}[l], {1});", name,
                                          use(store.value), info(*store.fold).name)
                                 : format("{}[l] = {};", name, use(store.value)));
    after_.push_back(name + ".store();");
  }

  bool isolates_gathers_ = on_cpu_ && outweighs_gathers(kernel_, varies_);
  std::vector<bool> breaks_chain_ = breaks_in_chains_of_choices(kernel_);
  AxisSet open_scopes_ = 1U << ir::outer_scope | 1U << ir::inner_scope;

  std::optional<std::vector<std::string>> gathered_; ///< While it writes the gathers of Inputs.
  int pass_ = 0;
};

/// A first draft finds the values that outlive their loop.
template <class Write>
void draft_and_write(Writer& out, const Names& names, bool on_cpu, Write write) {
  std::vector<bool> is_packed(names.kernel().values.size());
  Writer draft;
  for (Writer* writer : {&draft, &out}) write(PassWriter(*writer, names, on_cpu, is_packed));
}

} // namespace

void write_pass(Writer& out, const Names& names, int pass, bool on_cpu) {
  draft_and_write(out, names, on_cpu, [&](PassWriter&& writer) { writer.write(pass); });
}

std::vector<std::string> write_gathers(Writer& out, const Names& names) {
  std::vector<std::string> members;
  draft_and_write(out, names, false,
                  [&](PassWriter&& writer) { members = writer.write_gathers(); });
  return members;
}

void write_rehearsal(Writer& out, const Names& names) {
  draft_and_write(out, names, false, [&](PassWriter&& writer) { writer.write_rehearsal(); });
}

void write_inner_end(Writer& out, const Names& names) {
  draft_and_write(out, names, false, [&](PassWriter&& writer) { writer.write_inner_end(); });
}

void write_value(Writer& out, const Names& names, int value) {
  write_assignments(out, names, {{value, "result[l]"}}, {}, false);
}

void write_assignments(Writer& out, const Names& names, const std::vector<Assignment>& assignments,
                       const std::vector<ir::Store>& stores, bool on_cpu) {
  draft_and_write(out, names, on_cpu,
                  [&](PassWriter&& writer) { writer.write_assignments(assignments, stores); });
}

} // namespace afx::jit
