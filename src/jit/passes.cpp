#include "jit/passes.hpp"

#include "jit/fuse/cuts.hpp"
#include "jit/fuse/stages.hpp"
#include "jit/plan/steps.hpp"
#include "jit/rewrite/fold_products.hpp"
#include "jit/rewrite/fold_transforms.hpp"
#include "jit/rewrite/fused_matvec.hpp"
#include "jit/rewrite/one_pass_matvec.hpp"
#include "jit/rewrite/one_pass_variance.hpp"
#include "jit/rewrite/route_products.hpp"
#include "jit/rewrite/split_factor.hpp"
#include "jit/rewrite/tuned_products.hpp"

namespace afx::jit {

runtime::Plan make_plan(const Trace& trace, const runtime::Target& target, Advisor& advisor,
                        runtime::Caution caution) {
  Program program = trace.program(caution);
  fold_transforms(program);
  share_pass_of_variance(program);
  route_products(program, target);
  share_pass_of_matvecs(program, target);
  fuse_matvecs(program, target);
  tune_products(program, advisor);
  split_factors(program, target);
  fold_products(program, target);
  choose_cuts(program, target);
  const std::vector<Stage> stages = form_stages(program, target);
  return assemble(program, stages, trace.entries(), target, advisor);
}

} // namespace afx::jit
