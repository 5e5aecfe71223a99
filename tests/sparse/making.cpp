#include "support/testing.hpp"

namespace afx::test {
namespace {

using Indices = Vector<int>;

TEST_CASE("triplets are sorted, and those at one place summed", "[sparse]") {
  const Sparse<float> S = sparse(Indices{3, 0, 3, 0, 3}, Vector<std::uint8_t>{1, 2, 0, 2, 1},
                                 Vector<float>{1, 2, 3, 4, -1}, {5, 3});
  CHECK(S.shape() == Shape(5, 3));
  CHECK(S.shape(-1) == 3);
  CHECK(S.nnz() == 3);
  const auto [offsets, columns, values] = S.csr();
  CHECK_VALUES(offsets, {0, 1, 1, 1, 3, 3});
  CHECK_VALUES(columns, {2, 0, 1});
  CHECK_VALUES(values, {6, 3, 0}, 1e-30);
  CHECK_VALUES(S.t().csr().offsets, {0, 1, 2, 3});
  CHECK_VALUES(S.t().csr().columns, {3, 3, 0});
  CHECK_VALUES(sparse_from_csr(offsets, columns, values, {5, 3}).to_dense(), S.to_dense());
  CHECK_VALUES(
      sparse_from_csr(Indices{0, 3}, Indices{1, 0, 1}, Indices{1, 2, 3}, {1, 2}).to_dense(),
      {2, 4});
}

TEST_CASE("a dense matrix comes back as it went", "[sparse]") {
  const Matrix<double> A{{0, 1.5, 0}, {0, 0, 0}, {nan, 0, -inf}};
  const Sparse<double> S = sparse(A);
  CHECK(S.nnz() == 3);
  CHECK_VALUES(S.to_dense(), A);
  CHECK_VALUES(S.t().to_dense(), A.t());
  CHECK_VALUES(S.t().to(Device::cpu()).to(A.device()).to_dense(), A.t());
  static_assert(std::same_as<decltype(sparse(eye<int>(2))), Sparse<double>>);
}

TEST_CASE("sparse matrices without entries", "[sparse]") {
  CHECK(Sparse<float>().shape() == Shape(0, 0));
  const Sparse<float> S = sparse(zeros<float>({2, 3}));
  CHECK(S.nnz() == 0);
  CHECK_VALUES(S.csr().offsets, {0, 0, 0});
  CHECK_VALUES(S * Vector<float>{1, 2, 3}, {0, 0});
  CHECK_VALUES((S + sparse(eye<float>(2, 3)).t().t()).to_dense(), {1, 0, 0, 0, 1, 0});
  CHECK_VALUES(sum(S, 0), {0, 0, 0});
  CHECK_VALUES(diagonal(S), {0, 0});
  CHECK(sparse(zeros<float>({0, 3})).to_dense().shape() == Shape(0, 3));
}

TEST_CASE("a matrix far too large to be dense", "[sparse]") {
  constexpr int n = 2'000'000'000;
  const Sparse<float> S = sparse(Indices{1, 0}, Indices{n - 1, 7}, Vector<float>{2, 3}, {2, n});
  CHECK_VALUES(S.csr().columns, {7, n - 1});
}

TEST_CASE("sparse Matrix Market files", "[sparse]") {
  const TemporaryFolder folder;
  const std::string path = folder.write(
      "a.mtx", "%%MatrixMarket matrix coordinate integer symmetric\r\n3 3 2\r\n3 1 4\r\n2 2 5\r\n");
  const Sparse<float> S = load_sparse_matrix_market<float>(path);
  CHECK_VALUES(S.to_dense(), {0, 0, 4, 0, 5, 0, 4, 0, 0});
  save_matrix_market(path, S / 3);
  CHECK_VALUES(load_sparse_matrix_market<float>(path).to_dense(), S.to_dense() / 3);
  save_matrix_market(path, sparse(zeros<float>({2, 3})));
  CHECK(load_sparse_matrix_market<float>(path).shape() == Shape(2, 3));
  folder.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n9000000000 2 0\n");
  CHECK_FAILS(Error, load_sparse_matrix_market<float>(path), "2^31 - 2");
}

TEST_CASE("a malformed structure is named", "[sparse]") {
  const Vector<float> v{1, 2};
  const Indices i{0, 1};
  CHECK_FAILS(IndexError, sparse(Indices{0, 2}, i, v, {2, 2}), "entry 1", "row 2", "(2, 2)");
  CHECK_FAILS(IndexError, sparse(i, Indices{-1, 0}, v, {2, 2}), "entry 0", "column -1");
  CHECK_FAILS(ShapeError, sparse(i, Indices{0}, v, {2, 2}), "(1,)", "(2,)");
  CHECK_FAILS(ShapeError, sparse(i, i, v, {2}), "not a matrix");
  CHECK_FAILS(ShapeError, sparse(i, i, v, {2, -2}), "(2, -2)");
  CHECK_FAILS(ShapeError, sparse_from_csr(i, i, v, {2, 2}), "needs 3 offsets");
  CHECK_FAILS(ValueError, sparse_from_csr(Indices{1, 1, 2}, i, v, {2, 2}), "from 1 to 2");
  CHECK_FAILS(ValueError, sparse_from_csr(Indices{0, 1, 3}, i, v, {2, 2}), "the 2 entries");
  CHECK_FAILS(ValueError, sparse_from_csr(Indices{0, 5, 2}, i, v, {2, 2}),
              "row 1 ends at offset 2");
  CHECK_FAILS(IndexError, sparse_from_csr(Indices{0, 1, 2}, i, v, {2, 1}), "column 1");
}

} // namespace
} // namespace afx::test
