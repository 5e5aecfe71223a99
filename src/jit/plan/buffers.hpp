#pragma once

#include "jit/fuse/stages.hpp"

#include <map>

namespace afx::jit {

/// Gives each stored term a buffer, stage by stage. A buffer is reused once its last reader has
/// run, or by that reader itself where it reads each element just before it writes it.
class Buffers {
public:
  /// Whether an output may take over the buffer of an input.
  enum class Reuse : std::uint8_t {
    no,
    too_early, ///< A later step may yet fail, and must find the plan's inputs unharmed.
    yes
  };

  /// The first `given` buffers are the entries of the trace.
  Buffers(const Program& program, const std::vector<Stage>& stages, int given, bool is_stepwise);

  /// `none` for a term that is not in memory yet.
  int of(int term) const { return buffer_of_[term]; }
  /// Of the buffers after the given ones.
  const std::vector<SymInt>& bytes() const { return bytes_; }
  /// Whether a term that is in memory stays there afterwards.
  bool is_kept(int term) const { return program_[term].is_kept() || program_[term].is_reachable; }

  Reuse reuse_of(int input, int output) const;
  void replace(int input, int output);
  /// A new or recycled buffer for `output`.
  void place(int output) { buffer_of_[output] = take(program_[output].bytes()); }
  /// A buffer for the current stage alone.
  int scratch(SymInt bytes) { return scratch_.emplace_back(take(bytes)); }
  void finish_stage();

private:
  /// Whether all of an Input's buffer may be overwritten in this stage.
  bool is_donated(int input) const;
  int take(SymInt bytes);
  void recycle(int buffer);

  const Program& program_;
  const std::vector<Stage>& stages_;
  int given_;
  bool is_stepwise_;
  int stage_ = 0;
  /// Until this stage has run, the plan may run out of memory or give way.
  int last_fallible_ = none;
  std::vector<SymInt> bytes_;
  std::vector<int> buffer_of_;
  std::vector<int> origin_;   ///< For each term, the Input whose buffer it is in, if any.
  std::vector<int> last_use_; ///< `none` once the term has given its buffer up.
  std::vector<int> scratch_;
  std::multimap<int, int> views_;    ///< The Inputs, by Memory::buffer.
  std::multimap<int64_t, int> free_; ///< By their bytes in this evaluation.
};

} // namespace afx::jit
