#include "floor.hpp"

#include "floors.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace bench::random {
namespace {

constexpr int64_t sector_bytes = 32;
constexpr int64_t on_chip_bytes = 256 << 10;

int64_t in_sectors(int64_t bytes) {
  return (bytes + sector_bytes - 1) / sector_bytes * sector_bytes;
}

/// The bytes of an input that one of its users reads.
int64_t bytes_read(const Term& user, const Term& input) {
  const bool selects = user.form == Term::Form::slice || user.form == Term::Form::gather;
  if (!selects || user.operands[0].get() != &input) return input.bytes();
  const int axis = static_cast<int>(user.axes[0]);
  int64_t run = size_of(input.type); // Bytes that are read together.
  for (int inner = axis + 1; inner < input.shape.ndim(); ++inner) run *= input.shape[inner];
  if (user.form == Term::Form::slice && user.step == 1) run *= user.shape[axis];
  const int64_t fetched = user.bytes() / run * in_sectors(run);
  if (user.form == Term::Form::slice) return fetched;
  // Random indices repeat, so they reach only this much of the table.
  const auto table = static_cast<double>(input.bytes());
  return std::llround(-table * std::expm1(-static_cast<double>(fetched) / table));
}

/// Whether a line of a reused reduction is too long to wait on the chip for the result.
bool needs_second_pass(const Term& term) {
  if (!term.is_reused) return false;
  const Term& x = *term.operands[0];
  const bool is_contiguous = std::ranges::count(term.axes, x.fastest_axis) > 0;
  const int64_t length = x.shape.elements() / term.shape.elements();
  return length * (is_contiguous ? size_of(x.type) : sector_bytes) > on_chip_bytes;
}

int64_t least_bytes(const Term& formula) {
  std::map<const Term*, int64_t> read;
  std::set<const Term*> read_twice;
  for (const Term* term : terms_of(formula)) {
    for (const Ref& x : term->operands)
      if (x->form == Term::Form::input) read[x.get()] += bytes_read(*term, *x);
    if (needs_second_pass(*term))
      for (const Term* below : terms_of(*term)) read_twice.insert(below);
  }
  int64_t bytes = formula.bytes();
  for (const auto& [input, wanted] : read)
    bytes += std::min(wanted, input->bytes()) * (read_twice.contains(input) ? 2 : 1);
  return bytes;
}

/// In multiplies and adds, of which one instruction can do two. The counts are on the low side.
int cost_of(Op op) {
  switch (op) {
  case Op::abs:
  case Op::conj:
  case Op::real: return 0;
  case Op::divide:
  case Op::floor_divide:
  case Op::mod: return 6;
  case Op::sqrt: return 8;
  case Op::exp: return 14;
  case Op::sin:
  case Op::cos:
  case Op::tanh:
  case Op::erf:
  case Op::log1p: return 20;
  default: return 1;
  }
}

struct Operations {
  double floats = 0;
  double doubles = 0;

  /// Other types count as floats in proportion to their width.
  void add(DType type, int64_t count) {
    if (real_type(type) == DType::float64)
      doubles += static_cast<double>(count * size_of(type)) / 8;
    else floats += static_cast<double>(count * size_of(type)) / 4;
  }
};

Operations least_operations(const Term& formula) {
  Operations all;
  for (const Term* term : terms_of(formula)) {
    if (term->form == Term::Form::elementwise)
      all.add(term->instruction.type, term->shape.elements() * cost_of(term->instruction.op));
    else if (term->form == Term::Form::reduction || term->form == Term::Form::scan)
      all.add(term->operands[0]->type, term->operands[0]->shape.elements());
  }
  return all;
}

} // namespace

Floor floor_of(const Term& formula) {
  static const double launch = afx::default_device().is_cpu() ? 0 : launch_floor();
  const Operations operations = least_operations(formula);
  return std::ranges::max(
      {Floor{memory_floor(least_bytes(formula)), "memory"},
       Floor{arithmetic_floor(operations.floats, operations.doubles), "arithmetic"},
       Floor{launch, "launch"}},
      {}, &Floor::seconds);
}

} // namespace bench::random
