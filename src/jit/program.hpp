#pragma once

// The planner's form of one evaluation: a term for each operation, in dependency order. It holds no
// address and no number's value, and its sizes are SymInts.

#include "jit/coincidences.hpp"
#include "jit/contract/tiled_nest.hpp"
#include "runtime/caution.hpp"

#include <string_view>
#include <vector>

namespace afx::jit {

/// Whether a term is to be in memory when the evaluation ends.
enum class Keep : std::uint8_t {
  no,
  unless_nested, ///< In another reduction.
  unless_tiled,  ///< See fuse_contractions().
  yes
};

struct Term {
  prim::Primitive primitive;
  DType type;
  SymShape shape = {};
  std::vector<int> operands = {};
  Marks marks = {};

  /// One for each time that it is an operand of a live term.
  boost::container::small_vector<int, 2> users = {};
  int result_count = 0; ///< Of a tuple. Its Results follow it.
  Keep keep = Keep::no;
  /// The program can still get at it afterwards, by a name or through a node that stays pending.
  bool is_reachable = false;
  std::vector<std::string_view> rules = {}; ///< The rewrites that made it.
  /// Why its consumers do not compute it themselves; empty if they do.
  std::string_view materialized_because = {};

  template <class P> bool is() const { return std::holds_alternative<P>(primitive); }
  template <class P> const P* as() const { return std::get_if<P>(&primitive); }
  template <class P> P* as() { return std::get_if<P>(&primitive); }
  const prim::Traits& traits() const { return traits_of(primitive); }
  bool is(prim::Kind kind) const { return traits().kind == kind; }
  bool applies(Op op) const { return is<prim::Apply>() && as<prim::Apply>()->op == op; }
  bool is_patch() const { return is<prim::Update>() && as<prim::Update>()->is_patch; }
  bool continues_chain() const { return is_patch() && as<prim::Update>()->continues_chain; }
  bool is_flat_view() const { return is<prim::View>() && as<prim::View>()->is_flat; }

  SymInt size() const { return shape.elements(); }
  SymInt bytes() const { return size() * size_of(type); }
  int uses() const { return count_of(users); }
  bool is_kept() const { return keep != Keep::no; }
  bool is_live() const { return !users.empty() || is_kept() || is(prim::Kind::check); }
  bool is_materialized() const { return !materialized_because.empty(); }
  /// The term whose memory it would rather take over than copy, if any.
  int base() const;
  /// Of its memory, relative to its first element.
  SymLayout layout() const;
};

class Program {
public:
  explicit Program(runtime::Caution caution) : caution_(caution) {}

  runtime::Caution caution() const { return caution_; }

  Term& operator[](int term) { return terms_[term]; }
  const Term& operator[](int term) const { return terms_[term]; }
  int size() const { return count_of(terms_); }

  /// Adds the Results of a tuple too.
  int add(Term term);
  /// An elementwise operation on terms that broadcast together.
  int apply(Op op, DType type, std::vector<int> operands);
  int copy(int term) { return apply(Op::cast, terms_[term].type, {term}); }
  /// The term itself if it has the type.
  int cast(int term, DType type);
  int constant(SymInt value, DType type);
  int iota(const SymShape& shape) { return add({prim::Iota(), DType::int64, shape}); }
  /// Of each element along an axis, in a shape that broadcasts to this one.
  int positions(const SymShape& shape, int axis);
  /// The term itself if the view would change nothing.
  int view(int term, IndexMap map, const SymShape& shape);
  int reduce(ir::Reducer reducer, int term, AxisSet axes, const SymShape& shape);

  /// Keeps `users` right, also for the terms that this leaves unused.
  void set_operands(int term, std::vector<int> operands);
  /// Makes all that needs `term` take `replacement`, which has its type and shape, instead.
  void replace(int term, int replacement);
  /// Renumbers the terms so that each follows its operands again. Checks come as early as they can,
  /// and a write waits for the other readers of its base where it can.
  void sort();

  /// Whether a generated kernel can compute it.
  bool is_fusible(int term) const;
  /// Whether one consumer, and nothing else, needs a term, so that a rewrite may do away with it.
  bool is_private(int term) const;
  /// Whether two terms start at one address, once they are in memory.
  bool are_aliases(int a, int b) const;

  /// For each entry of the trace, the term that has its value.
  std::vector<int> entries;
  Coincidences coincidences;
  std::vector<TiledNest> contractions;

private:
  std::vector<int> sorted_order() const;

  runtime::Caution caution_;
  std::vector<Term> terms_;
  /// From each term that was replaced to its replacement, until sort() has updated `entries`.
  std::vector<std::pair<int, int>> replacements_;
};

} // namespace afx::jit
