#include "jit/codegen/body.hpp"

#include "prelude/libm.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace afx::jit {
namespace {

using Form = ir::Value::Form;
using fmt::format;

bool is_complex_division(const ir::Value& value) {
  return value.op == Op::divide && is_complex(value.type);
}

/// Whether the CPU computes it by a routine that takes a whole run of lanes.
bool has_vector_routine(const ir::Value& value) {
  if (value.form != Form::apply) return false;
  if (category(value.type) != detail::Category::real) return is_complex_division(value);
  if (value.op == Op::exp && value.type == DType::float32)
    return false; // The prelude has it inline.
#define AFX_LISTED(name) value.op == Op::name ||
  return AFX_VECTOR_ROUTINES(AFX_LISTED,
                             AFX_LISTED) false; // NOLINT(readability-simplify-boolean-expr)
#undef AFX_LISTED
}

/// A value that is the same in all lanes is computed once. The others are computed in loops over
/// the lanes, as few loops as possible; one that a later loop needs is kept in a Pack.
class PassWriter {
public:
  PassWriter(Writer& out, const Names& names, bool on_cpu, std::vector<bool>& is_packed)
      : out_(out), names_(names), kernel_(names.kernel()), analysis_(names.analysis()),
        on_cpu_(on_cpu), is_packed_(is_packed), made_in_(kernel_.values.size(), unmade) {
    for (const ir::Value& value : kernel_.values) {
      const bool inherited = std::any_of(value.arguments.begin(), value.arguments.end(),
                                         [&](int v) { return varies_[v]; });
      if (value.reads_operand()) varies_.push_back(inherited || names.varies(value.source));
      else if (value.is_running()) varies_.push_back(true);
      else varies_.push_back(value.is_total() ? !kernel_.schedule.lanes_are_inner : inherited);
    }
  }

  void write(int pass) {
    pass_ = pass;
    std::vector<int> reductions;
    std::vector<ir::Store> stores;
    for (const int v : analysis_.main_reductions)
      if (analysis_.ready_after[v] == pass + 1) reductions.push_back(v);
    for (int s = 0; s < count_of(kernel_.stores); ++s)
      if (analysis_.store_pass[s] == pass) stores.push_back(kernel_.stores[s]);

    if (may_skip_runs() && stores.empty())
      std::erase_if(reductions, [&](int v) { return try_sum_under_mask(v); });

    // All values come first, since an output may overwrite an input.
    for (const int v : reductions) make_arguments(v);
    for (const ir::Store& store : stores) {
      make(store.value);
      if (store.offset >= 0) make(store.offset);
    }
    for (const int v : reductions) accumulate(v);
    for (const ir::Store& store : stores) write_store(store);
    close_loop();
  }

  void write_value(int v) {
    make(v);
    inside_.push_back(format("result[l] = {};", use(v)));
    close_loop();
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
  static constexpr int unmade = -1;

  std::string type_of(int v) const {
    const ir::Value& value = kernel_.values[v];
    if (value.form == Form::routine)
      return format("Pack<{}, {}>", Names::type(value.type), value.routine.result_elements());
    return std::string(value.is_pair() ? "Pair" : Names::type(value.type));
  }

  void close_loop() {
    out_.lines(std::exchange(before_, {}));
    if (!inside_.empty()) {
      out_.line("AFX_LANES(n) {");
      out_.lines(std::exchange(inside_, {}));
      out_.line("}");
    }
    out_.lines(std::exchange(after_, {}));
    ++loop_;
  }

  /// A value, as the open loop sees it.
  std::string use(int v) {
    if (varies_[v] && made_in_[v] != loop_) is_packed_[v] = true;
    return format(fmt::runtime(varies_[v] && is_packed_[v] ? "v{}[l]" : "v{}"), v);
  }

  std::string use_arguments(int v) {
    std::vector<std::string> arguments;
    for (const int argument : kernel_.values[v].arguments) arguments.push_back(use(argument));
    return fmt::to_string(fmt::join(arguments, ", "));
  }

  /// Values as Packs, which the open loop fills.
  std::string as_packs(const std::vector<int>& values) {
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

  std::string declaration_of_pack(int v) const {
    if (const ir::Value& value = kernel_.values[v]; is_factored_by_vector(v))
      return format("Pack<Pack<{}, W>, {}> v{};", Names::type(value.type),
                    value.routine.result_elements(), v);
    if (analysis_.kept_by[v] < 0) return format("Pack<{}, W> v{};", type_of(v), v);
    return format("auto& v{0} = totals.v{0}[{1} / W];", v, names_.index(kernel_.lane_axis()));
  }

  /// Defines a value by a routine that takes whole Packs, and so ends the open loop.
  void define_by_packs(int v, const std::string& opening) {
    after_.push_back(declaration_of_pack(v));
    after_.push_back(format("{}, v{}, {});", opening, v, as_packs(kernel_.values[v].arguments)));
    made_in_[v] = loop_;
    close_loop();
  }

  void define(int v, const std::string& expression) {
    if (varies_[v] && is_packed_[v]) {
      before_.push_back(declaration_of_pack(v));
      inside_.push_back(format("v{}[l] = {};", v, expression));
    } else {
      // None is const. GCC does not vectorise a loop that defines a constant struct, and NVRTC
      // takes exponential time over a chain of constant integers.
      (varies_[v] ? inside_ : before_).push_back(format("{} v{} = {};", type_of(v), v, expression));
    }
    made_in_[v] = loop_;
  }

  void make_arguments(int v) {
    for (const int argument : kernel_.values[v].arguments) make(argument);
  }

  void make(int v) {
    if (made_in_[v] != unmade) return;
    if (analysis_.kept_by[v] >= 0) {
      is_packed_[v] = true;
      made_in_[v] = loop_;
      if (analysis_.kept_by[v] < pass_) return before_.push_back(declaration_of_pack(v));
    }
    const ir::Value& value = kernel_.values[v];
    if (value.form == Form::number) define(v, format("a.number{}", value.source));
    else if (value.form == Form::operand) define(v, read(value.source));
    else if (value.form == Form::apply) make_apply(v);
    else if (value.form == Form::call) make_call(v);
    else if (value.form == Form::gather) make_gather(v);
    else if (value.form == Form::scan) make_scan(v);
    else if (value.form == Form::routine) make_routine(v);
    else if (value.form == Form::component) make_component(v);
    else if (value.source == ir::inner_scope)
      define(v, names_.result(v, format("totals.v{}[{}]", v, varies_[v] ? "l" : "0")));
    else make_nested(v);
  }

  std::string read(int operand) {
    const std::string name = names_.operand(operand);
    const bool varies = names_.varies(operand);
    if (kernel_.operands[operand].role == ir::Operand::Role::index)
      return names_.address(operand) + (varies ? " + l * " + names_.lane_stride(operand) : "");

    if (const auto& shift = kernel_.operands[operand].shift)
      return format("window.template at<{}, {}>()", shift->front(), shift->back());

    const char* lane = varies ? "[l]" : "";
    switch (names_.timing(operand)) {
    case Names::Timing::ahead:
    case Names::Timing::staged: return format("in.{}{}", name, lane);
    case Names::Timing::held:
      if (names_.held_axis(operand) < 0) return "held." + name;
      return format("held.{}[{}]{}", name, names_.index(names_.held_axis(operand)), lane);
    default:
      if (!varies) return format("*({})", names_.address(operand));
      before_.push_back(format("{} {};", names_.lanes_type(operand), name));
      before_.push_back(format("{}.load({});", name, names_.lanes_arguments(operand)));
      return name + lane;
    }
  }

  void make_apply(int v) {
    const ir::Value& value = kernel_.values[v];
    if (value.op == Op::where && try_choose_under_mask(v)) return;
    make_arguments(v);
    if (on_cpu_ && count_of(inside_) >= longest_cpu_loop) close_loop();
    const char* name = info(value.op).name;
    if (info(value.op).rule == detail::Rule::cast)
      return define(v, format("{}<{}>({})", name, type_of(v), use_arguments(v)));
    if (!on_cpu_ || !varies_[v] || !has_vector_routine(value))
      return define(v, format("{}({})", name, use_arguments(v)));
    define_by_packs(v, is_complex_division(value) || value.op == Op::pow
                           ? format("{}_lanes(n", name)
                           : format("AFX_BY_VECTOR({}, n", name));
  }

  void make_call(int v) {
    make_arguments(v);
    define(v, format("user::{}({})", names_.function(v), use_arguments(v)));
  }

  /// Then its results are a Pack for each element, rather than for each lane.
  bool is_factored_by_vector(int v) const {
    const ir::Value& value = kernel_.values[v];
    return on_cpu_ && value.form == Form::routine && varies_[v] && !is_complex(value.type);
  }

  void make_routine(int v) {
    const ir::MatrixCall& call = kernel_.values[v].routine;
    const std::string_view type = Names::type(kernel_.values[v].type);
    const std::string sides = format("{}, {}, {}", call.rows, call.columns, call.right_columns);
    make_arguments(v);
    if (is_factored_by_vector(v))
      return define_by_packs(v, format("factor_lanes<matrices::{}<Simd<{}>>, {}>(n",
                                       name_of(call.routine), type, sides));
    define(v, format("matrices::results<{}, matrices::{}<{}>>({{{}}}, {})", type_of(v),
                     name_of(call.routine), type, sides, use_arguments(v)));
  }

  void make_component(int v) {
    const ir::Value& value = kernel_.values[v];
    make_arguments(v);
    if (is_factored_by_vector(value.arguments[0]))
      return define(v, format("v{}[{}][l]", value.arguments[0], value.source));
    define(v, kernel_.values[value.arguments[0]].is_pair()
                  ? format("{}.{}", use_arguments(v), value.source == 0 ? "first" : "second")
                  : format("{}[{}]", use_arguments(v), value.source));
  }

  void make_gather(int v) {
    const int operand = kernel_.values[v].source;
    const int offset = kernel_.values[v].arguments[0];
    make(offset);
    if (names_.varies(operand) && !varies_[offset]) { // Such as a row of a table: a plain run.
      before_.push_back(format("{} run{};", names_.lanes_type(operand), v));
      before_.push_back(format("run{}.load({});", v, names_.lanes_arguments(operand, use(offset))));
      return define(v, format("run{}[l]", v));
    }
    const std::string lane = names_.varies(operand) ? " + l * " + names_.lane_stride(operand) : "";
    define(v, format("({})[{}{}]", names_.address(operand), use(offset), lane));
  }

  void make_scan(int v) {
    make_arguments(v);
    if (kernel_.schedule.lanes_are_inner)
      return define_by_packs(v, format("scan_lanes(totals.v{}[0], at", v));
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

  void accumulate(int v) {
    if (kernel_.schedule.lanes_are_inner)
      after_.push_back(
          format("take_lanes(totals.v{}[0], n, {});", v, as_packs(kernel_.values[v].arguments)));
    else inside_.push_back(format("totals.v{}[l].take({});", v, use_arguments(v)));
  }

  bool may_skip_runs() const { return on_cpu_ && analysis_.passes == 1; }

  /// Whether it must be made even if its user is skipped: another needs it, or it checks an index.
  bool is_needed_anyway(int v) const {
    const ir::Value& value = kernel_.values[v];
    const auto uses_it = [&](const ir::Value& user) {
      return std::ranges::count(user.arguments, v) > 0;
    };
    return made_in_[v] != unmade || value.folds() || value.op == Op::checked_index ||
           std::ranges::count_if(kernel_.values, uses_it) > 1;
  }

  void make_what_is_needed_anyway(int v) {
    if (kernel_.values[v].is_leaf()) return;
    if (is_needed_anyway(v)) return make(v);
    for (const int argument : kernel_.values[v].arguments) make_what_is_needed_anyway(argument);
  }

  bool is_worth_skipping(int v) const {
    const ir::Value& value = kernel_.values[v];
    return varies_[v] && !is_needed_anyway(v) &&
           (has_vector_routine(value) || std::ranges::any_of(value.arguments, [&](int argument) {
              return is_worth_skipping(argument);
            }));
  }

  /// Writes work on `v` that is done only under a condition, which may use the open loop's values.
  template <class Write> void write_if(const std::string& condition, int v, Write write) {
    make_what_is_needed_anyway(v);
    close_loop();
    const std::vector<int> made_outside = made_in_;
    out_.line(format("if ({}) {{", condition));
    make(v);
    write();
    close_loop();
    out_.line("}");
    made_in_ = made_outside;
  }

  /// `where(c, x, y)` skips a costly x in the runs where c is false throughout.
  bool try_choose_under_mask(int v) {
    const int condition = kernel_.values[v].arguments[0];
    const int chosen = kernel_.values[v].arguments[1];
    const int other = kernel_.values[v].arguments[2];
    if (!may_skip_runs() || !varies_[condition] || !is_worth_skipping(chosen)) return false;
    make(condition);
    before_.push_back(format("Pack<{}, W> chosen{};", type_of(chosen), v));
    write_if(format("any_lane(n, {})", as_packs({condition})), chosen,
             [&] { inside_.push_back(format("chosen{}[l] = {};", v, use(chosen))); });
    make(other);
    define(v, format("where({}, chosen{}[l], {})", use(condition), v, use(other)));
    return true;
  }

  /// A sum of `where(c, x, 0)` skips the runs in which c is false throughout, as for a mask of
  /// rows.
  bool try_sum_under_mask(int v) {
    using enum ir::Reducer;
    const ir::Value& total = kernel_.values[v];
    const ir::Value& term = kernel_.values[total.arguments[0]];
    if (!total.is_total() ||
        (total.reducer != sum && total.reducer != plain_sum && total.reducer != mean) ||
        term.form != Form::apply || term.op != Op::where || !varies_[term.arguments[1]])
      return false;
    const int condition = term.arguments[0];
    const int filler = term.arguments[2];
    if (varies_[condition] || varies_[filler]) return false;
    make(condition);
    make(filler);
    write_if(format("v{} || cast<bool>(v{})", condition, filler), total.arguments[0],
             [&] { accumulate(v); });
    return true;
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
    const std::string name = names_.operand(store.operand);
    if (store.is_partial_sum && kernel_.schedule.keeps_partial_sums)
      return inside_.push_back(
          format("totals.partial_sums.{}.take(l, {});", name, use(store.value)));
    before_.push_back(format("{} {};", names_.lanes_type(store.operand), name));
    before_.push_back(format("{}.aim({});", name, names_.lanes_arguments(store.operand)));
    inside_.push_back(
        format(fmt::runtime(store.is_partial_sum ? "{0}[l] = at.i[1] == 0 ? {1} : add({0}[l], {1});"
                                                 : "{0}[l] = {1};"),
               name, use(store.value)));
    after_.push_back(name + ".store();");
  }

  Writer& out_;
  const Names& names_;
  const ir::Kernel& kernel_;
  const ir::Analysis& analysis_;
  bool on_cpu_;
  std::vector<bool>& is_packed_;
  std::vector<bool> varies_;
  std::vector<int> made_in_;
  AxisSet open_scopes_ = 1U << ir::outer_scope | 1U << ir::inner_scope;

  int pass_ = 0;
  int loop_ = 0;
  int spreads_ = 0;
  std::vector<std::string> before_;
  std::vector<std::string> inside_;
  std::vector<std::string> after_;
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

void write_rehearsal(Writer& out, const Names& names) {
  draft_and_write(out, names, false, [&](PassWriter&& writer) { writer.write_rehearsal(); });
}

void write_inner_end(Writer& out, const Names& names) {
  draft_and_write(out, names, false, [&](PassWriter&& writer) { writer.write_inner_end(); });
}

void write_value(Writer& out, const Names& names, int value) {
  draft_and_write(out, names, false, [&](PassWriter&& writer) { writer.write_value(value); });
}

} // namespace afx::jit
