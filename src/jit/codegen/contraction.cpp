#include "jit/codegen/contraction.hpp"

#include "jit/codegen/body.hpp"
#include "jit/codegen/state.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace afx::jit {

// The texts of the two schedules, embedded by the build.
namespace cpu_contraction {
extern const char* const prelude_text;
} // namespace cpu_contraction
namespace gpu_contraction {
extern const char* const prelude_text;
} // namespace gpu_contraction

namespace {

using fmt::format;
using ir::Contraction;

class ContractionWriter {
public:
  ContractionWriter(Writer& out, const ir::Kernel& kernel, bool on_cpu)
      : out_(out), kernel_(kernel), form_(*kernel.schedule.contraction), names_(kernel),
        on_cpu_(on_cpu) {
    for (const int v : names_.analysis().main_reductions)
      if (v != form_.running_maximum) totals_.push_back(v);
    for (int p = 0; const Contraction::Product& product : form_.products)
      at_point_[product.value] = {format("x.products[{}][first + l]", p++), true};
  }

  void write() {
    write_constants();
    out_.line("");
    write_arguments(out_, names_);
    write_lanes();
    write_totals();
    for (int p = 0; p < count_of(form_.products); ++p) write_product(p);
    for (int s = 0; s < count_of(form_.weighted_sums); ++s) write_weighted_sum(s);
    out_.line("");
    write_list("Product", form_.products.size());
    write_list("WeightedSum", form_.weighted_sums.size());
    write_sweep();
    write_mask();
    if (stores_points()) {
      open("store(const Args& a, const At& at, const Pack<T, N>& result, int first)", "void",
           "int W, class T, int N");
      write_formula(form_.column_axis(), {{kernel_.stores[0].value, {"result[first + l]", true}}},
                    {}, kernel_.stores);
      out_.line("}");
    }
    open("store_row(const Args& a, const At& at, const Totals& totals)");
    write_formula(form_.row_axis, finished_totals(), {},
                  stores_where([&](int v) { return kernel_.values[v].is_total(); }));
    out_.line("}");
  }

private:
  bool stores_points() const {
    return names_.analysis().main_reductions.empty() && form_.weighted_sums.empty();
  }
  bool is_rescaled(int total) const { return names_.analysis().ready_after[total] > 1; }
  int term_of(int total) const { return kernel_.values[total].arguments[0]; }
  std::string_view type_of(int v) const { return Names::type(kernel_.values[v].type); }

  template <class Test> std::vector<ir::Store> stores_where(Test test) const {
    std::vector<ir::Store> stores;
    for (const ir::Store& store : kernel_.stores)
      if (test(store.value)) stores.push_back(store);
    return stores;
  }

  int first_panel_of(int sum) const {
    int64_t panels = 0;
    for (int s = 0; s < sum; ++s)
      panels += ceil_div(form_.weighted_sums[s].width, Contraction::panel_side);
    return static_cast<int>(panels);
  }

  Givens finished_totals() const {
    Givens givens;
    for (const int v : totals_) {
      const bool is_widened = kernel_.values[v].type == DType::float64 &&
                              kernel_.values[term_of(v)].type == DType::float32;
      const std::string total = format("totals.v{}", v);
      givens[v] = {is_widened ? total + ".value" : names_.result(v, total)};
    }
    if (form_.running_maximum >= 0) givens[form_.running_maximum] = {"totals.maximum.value"};
    return givens;
  }

  void open(const std::string& function, const char* result = "void",
            const char* parameters = "int W") {
    out_.lines({"", format("template <{}>", parameters),
                format("static AFX_INLINE {} {} {{", result, function)});
  }

  /// The statements that compute some values, with their lanes along an axis.
  void write_formula(int lane_axis, Givens givens, const std::vector<Assignment>& assignments,
                     const std::vector<ir::Store>& stores = {}) {
    if (assignments.empty() && stores.empty()) return;
    ir::Kernel own = kernel_;
    own.schedule.lane_axis = lane_axis;
    for (ir::Operand& operand : own.operands) {
      // Along an axis of extent 1 an output has no stride, but it still takes its value from a
      // lane.
      if (operand.role == ir::Operand::Role::output &&
          operand.strides[lane_axis] == ir::Stride::zero)
        operand.strides[lane_axis] = ir::Stride::one;
      const bool is_packed = on_cpu_ ? operand.strides[lane_axis] == ir::Stride::one
                                     : operand.aligned_axis == lane_axis;
      operand.run = is_packed ? ir::Run::packed : ir::Run::strided;
    }
    out_.line("const int n = lane_count<W>(at);");
    write_assignments(out_, Names(own, std::move(givens)), assignments, stores, on_cpu_);
  }

  /// Likewise along the columns, with a case for each way that a tile may be masked.
  void write_cases(Givens givens, const std::vector<Assignment>& assignments) {
    if (!form_.mask) return write_formula(form_.column_axis(), givens, assignments);
    const Contraction::Mask& mask = *form_.mask;
    out_.line(format("if constexpr (S {}) {{",
                     mask.is_bias ? "!= Visibility::hidden" : "== Visibility::mixed"));
    write_formula(form_.column_axis(), givens, assignments);
    out_.line("} else {");
    givens[mask.value] = {mask.is_bias
                              ? format("cast<{}>({})", type_of(mask.value), mask.hiding_bias)
                          : mask.showing ? "S == Visibility::shown"
                                         : "S == Visibility::hidden"};
    write_formula(form_.column_axis(), givens, assignments);
    out_.line("}");
  }

  void write_constants() {
    const ir::Schedule& schedule = kernel_.schedule;
    const bool may_sweep_again = std::ranges::any_of(form_.weighted_sums, [](const auto& sum) {
      return sum.is_rescaled || sum.left.parts > 1 || sum.right.parts > 1;
    });
    out_.lines(
        {format("static constexpr int row_axis = {}, column_axis = {}, rows = {}, columns = {};",
                form_.row_axis, form_.column_axis(), form_.rows, form_.columns),
         format("static constexpr bool stores_points = {}, has_mask = {}, has_maximum = {};",
                stores_points(), form_.mask.has_value(), form_.running_maximum >= 0),
         format("static constexpr bool may_sweep_again = {};", may_sweep_again)});
    if (!on_cpu_)
      out_.lines(
          {format("static constexpr int threads = {}, resident_blocks = {}, sum_panels = {};",
                  schedule.threads, form_.resident_blocks,
                  first_panel_of(count_of(form_.weighted_sums))),
           format("static constexpr int slots = {}, slot_bytes = {}, resident_panels = {};",
                  form_.slots, form_.slot_bytes, form_.resident_panels(count_of(form_.products))),
           format("static constexpr bool only_copies = {}, has_quotients = {};",
                  form_.only_copies(),
                  std::ranges::count(kernel_.values, ir::Value::Manner::by_reciprocal,
                                     &ir::Value::manner) > 0)});
    out_.lines({format("using Element = {};", type_of(form_.products[0].value)),
                format("using Weight = {};", type_of(form_.like_weights())),
                format("using Index = {};", schedule.wide_indices ? "i64" : "i32"),
                format("using At = Point<Index, {}>;", kernel_.axes.size())});
  }

  void write_lanes() {
    out_.lines({"", "template <int N> struct Lanes {",
                format("Pack<Element, N> products[{}];", form_.products.size())});
    out_.line(format("Pack<Weight, N> weights[{}];", std::max(count_of(form_.weighted_sums), 1)));
    if (form_.running_maximum >= 0) out_.line("Pack<Weight, N> score;");
    if (!on_cpu_) out_.line("Quotients quotients;");
    for (const int v : totals_) out_.line(format("Pack<{}, N> terms{};", type_of(term_of(v)), v));
    if (stores_points()) out_.line(format("Pack<{}, N> result;", type_of(kernel_.stores[0].value)));
    out_.line("};");
  }

  void write_totals() {
    out_.lines({"", "struct Totals {", "RunningMaximum<Weight> maximum;"});
    for (const int v : totals_)
      out_.line(format("{} v{};",
                       is_rescaled(v) && !kernel_.is_paired(v) ? "ExponentialSum<Weight>"
                                                               : names_.reducer(v),
                       v));
    out_.line("template <class F> AFX_INLINE void each(F f) {");
    for (const int v : totals_) out_.line(format("f(v{});", v));
    out_.lines({"}", "template <int N, class F> AFX_INLINE void each(Lanes<N>& x, F f) {"});
    for (const int v : totals_) out_.line(format("f(v{0}, x.terms{0});", v));
    out_.lines({"}", "AFX_INLINE void rescale_sums(Weight factor) {"});
    for (const int v : totals_)
      if (is_rescaled(v)) out_.line(format("v{}.scale_by(factor);", v));
    out_.lines({"}", "};"});
  }

  void write_factor(const char* name, const Contraction::Factor& factor, int summed, int other) {
    const bool runs_along_sum = factor.lane_axis == summed;
    out_.lines({format("struct {} {{", name),
                format("static constexpr int lane_axis = {}, line_axis = {}, parts = {};",
                       factor.lane_axis, runs_along_sum ? other : summed, factor.parts),
                format("static constexpr bool runs_along_sum = {}, is_copy = {};", runs_along_sum,
                       factor.copied_operand >= 0)});
    if (factor.copied_operand >= 0)
      out_.lines({"static AFX_INLINE auto* address(const Args& a, const At& at) {",
                  format("return {};", names_.address(factor.copied_operand)), "}"});
    open(format("load(const Args& a, const At& at, Pack<{}, W>& result)", type_of(factor.value)));
    write_formula(factor.lane_axis, {}, {{factor.value, "result[l]"}});
    out_.lines({"}", "};"});
  }

  template <class Product>
  void open_product(const char* name, int index, int axis, const Product& product) {
    out_.lines({"", format("struct {}{} {{", name, index),
                format("static constexpr int index = {}, axis = {};", index, axis),
                format("static constexpr bool is_split = {};",
                       product.left.parts > 1 || product.right.parts > 1),
                format("using Part = {};", Names::type(product.part))});
  }

  void write_product(int index) {
    const Contraction::Product& product = form_.products[index];
    open_product("Product", index, product.depth_axis, product);
    out_.lines({format("static constexpr int resident_steps = {}, first_resident = {};",
                       product.resident_steps, form_.resident_panels(index)),
                format("static constexpr bool is_transposed = {}, stays_whole = {};",
                       product.is_transposed, product.stays_whole)});
    write_factor("Left", product.left, product.depth_axis, form_.row_axis);
    write_factor("Right", product.right, product.depth_axis, form_.column_axis());
    out_.line("};");
  }

  void write_weighted_sum(int index) {
    const Contraction::WeightedSum& sum = form_.weighted_sums[index];
    open_product("WeightedSum", index, sum.width_axis, sum);
    out_.lines(
        {format("static constexpr int width = {}, first = {};", sum.width, first_panel_of(index)),
         format("static constexpr bool is_transposed = false, is_rescaled = {};", sum.is_rescaled),
         format("struct Left {{ static constexpr int parts = {}; }};", sum.left.parts)});
    write_factor("Right", sum.right, form_.column_axis(), sum.width_axis);
    Givens givens = finished_totals();
    out_.lines(
        {"", format("static AFX_INLINE Weight divisor(const Totals& totals) {{ return {}; }}",
                    sum.divisor >= 0 ? givens[sum.divisor].expression : "1")});
    open("store(const Args& a, const At& at, const Totals& totals, const Pack<Weight, W>& sums)");
    givens[sum.value] = {"sums[l]", true};
    write_formula(sum.width_axis, givens, {}, stores_where([&](int v) -> bool {
                    return ir::needed_for(kernel_.values, {v})[sum.value];
                  }));
    out_.lines({"}", "};"});
  }

  void write_list(const char* name, std::size_t count) {
    std::vector<std::string> items;
    for (std::size_t i = 0; i < count; ++i) items.push_back(format("{}{}", name, i));
    out_.line(format("using {}s = List<{}>;", name, fmt::join(items, ", ")));
  }

  /// What happens at the points of a tile: first the scores, if the maximum must rise to them, and
  /// then the rest.
  void write_sweep() {
    constexpr const char* parameters = "Visibility S, int W, int N";
    const auto signature = [](const char* name) {
      return format("{}(const Args& a, const At& at, const Totals& totals, Lanes<N>& x, int first)",
                    name);
    };
    Givens givens = at_point_;
    open("score(const Args& a, const At& at, Lanes<N>& x, int first)", "void", parameters);
    if (const int maximum = form_.running_maximum; maximum >= 0) {
      write_cases(givens, {{term_of(maximum), "x.score[first + l]"}});
      givens[term_of(maximum)] = {"x.score[first + l]", true};
      givens[maximum] = {"totals.maximum.base()"};
    }
    out_.line("}");

    std::vector<Assignment> terms;
    std::vector<Assignment> written;
    for (const int v : totals_) terms.push_back({term_of(v), format("x.terms{}[first + l]", v)});
    for (int s = 0; const Contraction::WeightedSum& sum : form_.weighted_sums) {
      terms.push_back({sum.left.value, format("x.weights[{}][first + l]", s++)});
      written.push_back({term_of(sum.value), terms.back().target});
    }
    if (stores_points()) terms.push_back({kernel_.stores[0].value, "x.result[first + l]"});
    open(signature("terms"), "void", parameters);
    write_cases(givens, terms);
    out_.line("}");

    givens = finished_totals();
    givens.insert(at_point_.begin(), at_point_.end());
    open(signature("written_weights"), "void", "int W, int N");
    write_formula(form_.column_axis(), givens, written);
    out_.line("}");
  }

  void write_mask() {
    if (!form_.mask) return;
    const auto write = [&](const char* type, const char* function, int v, const char* otherwise) {
      const std::string value =
          v >= 0 ? format("*({})", names_.address(kernel_.values[v].source)) : otherwise;
      out_.lines({"", format("static AFX_INLINE {} {} {{", type, function),
                  format("return {}{{{}}};", type, value), "}"});
    };
    write("Visibility", "visibility(const Args& a, const At& at)", form_.mask->visibility, "");
    write("bool", "are_factors_finite(const Args& a)", form_.mask->are_factors_finite, "true");
    write("Element", "bound(const Args& a)", form_.mask->bound, "0");
  }

  Writer& out_;
  const ir::Kernel& kernel_;
  const Contraction& form_;
  Names names_;
  bool on_cpu_;
  std::vector<int> totals_; ///< The reductions, but for a running maximum.
  Givens at_point_;
};

} // namespace

const char* contraction_prelude(bool on_cpu) {
  return on_cpu ? cpu_contraction::prelude_text : gpu_contraction::prelude_text;
}

void write_contraction(Writer& out, const ir::Kernel& kernel, bool on_cpu) {
  ContractionWriter(out, kernel, on_cpu).write();
}

} // namespace afx::jit
