#include "graph/transfer.hpp"
#include "io/matrix_market.hpp"
#include "ops/sparse/triplets.hpp"

#include <afx/sparse/arithmetic.hpp>

namespace afx {

detail::Compressed detail::sparse_market_contents(DType type, const std::string& path) {
  return io::about_file("load_sparse_matrix_market", path, [&] {
    const io::MarketMatrix matrix = io::read_market(path);
    const auto list = [&](DType held, const void* data) {
      return graph::upload(held, std::ssize(matrix.rows), default_device(), data);
    };
    const Value values = io::as_requested(list(matrix.type, matrix.values.data()), type);
    return compressed_triplets(list(DType::int64, matrix.rows.data()),
                               list(DType::int64, matrix.columns.data()), values, matrix.shape);
  });
}

void detail::write_market(const std::string& path, const Compressed& s) {
  const char* name = "save_matrix_market";
  const ops::Triplets entries = ops::triplets_of(s);
  const Value values = io::as_table(name, entries.values);
  const auto on_host = [&](const Value& indices) {
    return like<Vector<int64_t>>(ops::cast(indices, DType::int64)).to_vector();
  };
  const std::vector<int64_t> rows = on_host(entries.rows);
  const std::vector<int64_t> columns = on_host(entries.columns);
  io::about_file(name, path, [&] { io::write_market(path, s.shape(), values, {{rows, columns}}); });
}

} // namespace afx
