#include "jit/tune/tuner.hpp"

#include "jit/tune/trial.hpp"
#include "runtime/disk_cache.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>

namespace afx::jit {
namespace {

bool is_measuring() { return detail::options().tuning == Tuning::measure; }

/// A smaller kernel costs its launch whatever its shape. Made-up data could lead a gather astray,
/// or a user's function into a loop without end.
bool can_race(const Nest& nest) {
  return nest.frame.slabs.empty() && nest.points_in(ir::outer_scope) >= 32 * kibibyte &&
         std::none_of(nest.accesses.begin(), nest.accesses.end(),
                      [](const Nest::Access& access) { return access.grain != 0; }) &&
         std::none_of(nest.values.begin(), nest.values.end(), [](const ir::Value& value) {
           return value.function != nullptr || value.op == Op::checked_index;
         });
}

} // namespace

Tuner::Tuner(runtime::Context& context, std::string cache_dir)
    : context_(context), cache_dir_(std::move(cache_dir)) {}

std::filesystem::path Tuner::folder_in(const std::string& cache_dir) {
  return cache_dir.empty() ? "" : std::filesystem::path(cache_dir) / "tuning";
}

bool Tuner::has_advice() {
  if (context_.backend->compiler() == nullptr) return false;
  if (!has_files_) {
    has_files_ = false;
    std::error_code error;
    for (std::filesystem::directory_iterator file(folder_in(cache_dir_), error), end;
         !error && file != end && !*has_files_; file.increment(error))
      has_files_ =
          file->path().filename().string().starts_with(Table::file_stem(context_.backend->model()));
  }
  return *has_files_ || revision_ > 0 || is_measuring();
}

Table& Tuner::table_for(const Subject& subject) {
  const bool is_product = std::holds_alternative<ProductShape>(subject);
  std::optional<Table>& table = is_product ? products_ : kernels_;
  runtime::Backend& backend = *context_.backend;
  if (!table)
    table.emplace(folder_in(cache_dir_), fmt::format("{} with {}", backend.model(),
                                                     is_product ? backend.library().version()
                                                                : backend.compiler()->version()));
  return *table;
}

Choice Tuner::advice(const std::string& kind, const std::vector<SymInt>& sizes,
                     const Subject& subject) {
  const Table& table = table_for(subject);
  const auto case_for = [kind, sizes](SizeValues value_of) {
    Case wanted{kind, std::vector<int64_t>(sizes.size())};
    std::ranges::transform(sizes, wanted.sizes.begin(), value_of);
    return wanted;
  };
  const Case wanted = case_for({});
  if (is_measuring() && !table.has(wanted)) asked_.emplace(wanted, subject);
  const Choice choice = table.choice_for(wanted);
  // The plan holds for other sizes that get the same advice, unless those are to be measured.
  SizeTape::require([&table, case_for, choice, measures = is_measuring()](SizeValues values) {
    const Case other = case_for(values);
    return (!measures || table.has(other)) && table.choice_for(other) == choice;
  });
  return choice;
}

Choice Tuner::for_product(const ProductShape& shape) {
  if (!has_advice()) return {};
  // A library has its fastest kernels only for rows that are aligned to 16 bytes.
  const auto [left, right] = shape.is_transposed;
  const SymInt common =
      gcd(gcd(left ? shape.rows : shape.inner, right ? shape.inner : shape.columns), shape.columns);
  return advice(fmt::format("{} {}{}, {}", text(shape.type), left ? 'T' : 'N', right ? 'T' : 'N',
                            common * size_of(shape.type) % 16 == 0 ? "aligned" : "odd"),
                {shape.rows, shape.inner, shape.columns}, shape);
}

Choice Tuner::for_kernel(const Nest& nest, const std::string& source) {
  if (!has_advice() || !can_race(nest)) return {};
  return advice(runtime::digest(source), {nest.points_in(ir::outer_scope)}, nest);
}

bool Tuner::measure_what_was_asked() {
  const bool was_asked = !asked_.empty();
  while (!asked_.empty()) {
    const auto question = asked_.extract(asked_.begin());
    const Subject& subject = question.mapped();
    if (table_for(subject).has(question.key())) continue;
    Verdict verdict;
    try {
      const auto* shape = std::get_if<ProductShape>(&subject);
      verdict = shape != nullptr ? race_product(context_, *shape)
                                 : race_kernel(context_, std::get<Nest>(subject));
    } catch (const OutOfMemory&) { // The default stands, and the program may well have room for it.
    }
    ++revision_;
    table_for(subject).add(question.key(), verdict);
  }
  return was_asked;
}

} // namespace afx::jit
