#pragma once

#include "jit/fuse/stages.hpp"
#include "runtime/plan.hpp"

#include <map>
#include <vector>

namespace afx::jit {

/// Gives each stored term a buffer, stage by stage. A buffer is reused once its last reader has
/// run, or by that reader itself where it reads each element just before it writes it.
class Buffers {
public:
  Buffers(const Program& program, const std::vector<Stage>& stages, runtime::Plan& plan);

  int of(int term) const { return buffer_of_[term]; }

  /// Whether `input` is of no use to anything after the current stage, and could hold `output`.
  bool can_replace(int input, int output) const;
  void replace(int input, int output);
  /// A new or recycled buffer for `output`, or its destination if it has one.
  void place(int output);
  /// A buffer for the current stage alone.
  int scratch(int64_t bytes);

  void finish_stage();

private:
  bool is_kept(int term) const;
  /// Whether this stage or a later one reads the same memory through another term.
  bool has_view_in_use(int term) const;
  int take(int64_t bytes);
  void recycle(int buffer);

  const Program& program_;
  const std::vector<Stage>& stages_;
  runtime::Plan& plan_;
  int stage_ = 0;
  /// Until this stage has run, the plan may run out of memory or give way, and must leave its
  /// inputs unharmed.
  int last_allocation_ = none;
  std::vector<int> buffer_of_;
  std::vector<int> last_use_; ///< `none` once the term has given its buffer up.
  std::vector<int> scratch_;
  std::multimap<int, int> views_; ///< The stored terms, by Memory::buffer.
  std::multimap<int64_t, int> free_;
};

} // namespace afx::jit
