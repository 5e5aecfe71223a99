#pragma once

#include "jit/contract/placement.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// A contraction that is being put together from the sinks of a region.
class ContractionDraft {
public:
  struct Member {
    Sink sink;
    int term;       ///< That it gives: the sink, or the last of some elementwise work after it.
    int value;      ///< Of that term.
    IndexMap at;    ///< Into `shape`.
    SymShape shape; ///< The term's, unless `rest` has axes.
    /// Those that are left to reduce, if a reduction runs over more than the column.
    AxisSet rest = 0;
    bool is_auxiliary = false; ///< It only serves to finish the next member.
  };

  ContractionDraft(const Program& program, const Region& region, const SymShape& loops)
      : program_(&program), loops_(loops), lowering_(program, region, loops) {}

  /// Whether a sink would share the products that the draft has already.
  bool suits(const Sink& sink, const SinkPlacement& placement) const;
  /// These spoil the draft if they fail.
  bool try_add(const Sink& sink, const SinkPlacement& placement);
  /// Takes in the only user of a weighted sum's term, if that is elementwise or a reshape.
  bool try_extend(int member);

  const std::vector<Member>& members() const { return members_; }
  const TileLowering& lowering() const { return lowering_; }
  TileLowering& lowering() { return lowering_; }

  /// Nothing if it does not fit the device. Its inputs still name terms.
  std::optional<TiledNest> arranged(const Target& target) const;

private:
  bool try_add_reduction(const Sink& sink, const IndexMap& at);
  bool try_add_weighted_sum(const Sink& sink, const IndexMap& at);

  const Program* program_;
  SymShape loops_;
  TileLowering lowering_;
  std::vector<Member> members_;
};

} // namespace afx::jit
