#include "programs/program.hpp"

namespace bench::programs {

Workload workload(std::string id, const std::function<Program(bool is_small)>& make,
                  double small_check) {
  return {std::move(id), [=](Run& run) {
            if (run.only_checks())
              run.check(make(true)(), 1e-4, [&](int64_t) { return small_check; });
            else run.time_program([program = make(false)] { return program().item(); });
          }};
}

} // namespace bench::programs
