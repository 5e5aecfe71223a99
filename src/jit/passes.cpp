#include "jit/passes.hpp"

#include "jit/contract/fuse_contractions.hpp"
#include "jit/debug/print.hpp"
#include "jit/debug/verify.hpp"
#include "jit/fuse/stages.hpp"
#include "jit/materialize/index_checks.hpp"
#include "jit/materialize/results.hpp"
#include "jit/materialize/temporaries.hpp"
#include "jit/plan/loop_kernel.hpp"
#include "jit/plan/steps.hpp"
#include "jit/rewrite/crossed_reductions.hpp"
#include "jit/rewrite/dependent_reductions.hpp"
#include "jit/rewrite/fold_products.hpp"
#include "jit/rewrite/fold_transforms.hpp"
#include "jit/rewrite/fused_matvec.hpp"
#include "jit/rewrite/route_products.hpp"
#include "jit/rewrite/small_products.hpp"
#include "jit/rewrite/split_factor.hpp"
#include "jit/rewrite/tuned_products.hpp"
#include "jit/simplify/expand.hpp"
#include "jit/simplify/inline_writes.hpp"
#include "jit/simplify/library_operands.hpp"
#include "jit/simplify/lower_joins.hpp"
#include "jit/simplify/merge_equal.hpp"
#include "jit/simplify/merge_writes.hpp"
#include "jit/simplify/sink_reshapes.hpp"
#include "jit/simplify/write_chains.hpp"
#include "support/text.hpp"

namespace afx::jit {
namespace {

/// Runs passes on a program. After each it sorts the program, and prints and verifies it if the
/// options ask for that.
class Pipeline {
public:
  explicit Pipeline(Program& program) : program_(program) {}

  template <class Pass, class... Arguments>
  void run(const char* name, Pass pass, Arguments&&... arguments) {
    pass(program_, std::forward<Arguments>(arguments)...);
    program_.sort();
    const Options& options = detail::options();
    if (options.debug >= 5) {
      const std::string text = text_of(program_);
      if (std::exchange(last_text_, text) != text)
        log_line(fmt::format("after {}:\n{}", name, text));
    }
    if (!options.verify) return;
    if (const std::string fault = fault_in(program_); !fault.empty())
      throw std::logic_error(fmt::format("afx's pass '{}' made a wrong program: {}", name, fault));
  }

private:
  Program& program_;
  std::string last_text_;
};

} // namespace

PlanTemplate make_plan(const Trace& trace, Target target, Advisor& advisor,
                       runtime::Caution caution, Trust trust) {
  target.repeats = trace.repeats();
  const Trace::Sizes sizes = trace.sizes();
  PlanTemplate result{SizeTape({sizes.data(), sizes.size()})};
  {
    const SizeTape::Recording recording(&result.tape);
    // Chunks are fitted to exact sizes, so a stepwise plan holds for those alone.
    std::vector<SymInt> arguments;
    for (int i = 0; i < count_of(sizes); ++i)
      arguments.push_back(target.is_stepwise() ? result.tape.argument(i).pinned()
                                               : result.tape.argument(i));

    Program program = expand(trace, arguments, caution);
    Pipeline passes(program);
    passes.run("choose_results", choose_results, trace);
    passes.run("complete_index_checks", complete_index_checks);
    passes.run("merge_equal_terms", merge_equal_terms, trace, trust.coincidences);

    const int given_terms = program.size();
    passes.run("lower_joins", lower_joins);
    passes.run("drop_dead_writes", drop_dead_writes);
    passes.run("inline_writes", inline_writes);
    if (trust.overlaps) passes.run("merge_writes", merge_writes, target);
    passes.run("gather_independent_writes", gather_independent_writes);
    if (program.size() > given_terms)
      passes.run("merge_equal_terms", merge_equal_terms, trace, trust.coincidences);

    passes.run("copy_awkward_operands", copy_awkward_operands);
    passes.run("fold_transforms", fold_transforms);
    passes.run("fuse_contractions", fuse_contractions, trace, target, Regions::nonlinear);
    passes.run("route_products", route_products, target);
    passes.run("fuse_contractions", fuse_contractions, trace, target, Regions::linear);
    passes.run("share_dependent_passes", share_dependent_passes, target);
    passes.run("fuse_matvecs", fuse_matvecs, target);
    passes.run("share_pass_across_axes", share_pass_across_axes, target);
    passes.run("generate_small_products", generate_small_products, target);
    passes.run("tune_products", tune_products, advisor, target);
    passes.run("split_factors", split_factors, target);
    passes.run("fold_products", fold_products, target);
    passes.run("sink_reshapes", sink_reshapes);
    passes.run("choose_temporaries", choose_temporaries, target);
    mark_reachable(program, trace);
    assemble(result, program, trace, form_stages(program, target), target, advisor);
    if (target.repeats != Repeats::no) result.plan.loop = as_loop_kernel(result.plan, target);
  }
  return result;
}

} // namespace afx::jit
