#pragma once

#include "jit/tune/table.hpp"
#include "runtime/context.hpp"

#include <optional>
#include <variant>

namespace afx::jit {

/// Advises from a device's two tables: of products, and of kernels. Under Tuning::measure it notes
/// what they lack, to measure that once the planner is done.
class Tuner : public Advisor {
public:
  Tuner(runtime::Context& context, std::string cache_dir);

  static std::filesystem::path folder_in(const std::string& cache_dir);

  Choice for_product(const ProductShape& shape) override;
  Choice for_kernel(const Nest& nest, const std::string& source) override;

  /// Returns whether there was anything. It lets other threads in.
  bool measure_what_was_asked();

  const std::string& cache_dir() const { return cache_dir_; }
  /// It rises whenever the advice changes.
  int revision() const { return revision_; }

private:
  using Subject = std::variant<ProductShape, Nest>;

  /// If not, there is no need to load a library for its version.
  bool has_advice();
  Table& table_for(const Subject& subject);
  Choice advice(const std::string& kind, const std::vector<SymInt>& sizes, const Subject& subject);

  runtime::Context& context_;
  std::string cache_dir_;
  std::optional<bool> has_files_;
  std::optional<Table> products_;
  std::optional<Table> kernels_;
  std::map<Case, Subject> asked_;
  int revision_ = 0;
};

} // namespace afx::jit
