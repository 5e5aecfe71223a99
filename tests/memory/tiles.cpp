#include "memory/limit.hpp"

namespace afx::test {
namespace {

/// A matrix on the host, which a product may read transposed or conjugated.
template <class T> struct Factor {
  Factor(int64_t height, int64_t width, char op, unsigned seed)
      : rows(height), columns(width), flag(op), values(host_random<T>(height * width, seed)) {}

  c128 operator()(int64_t i, int64_t j) const {
    const c128 value = flag == 'N' ? values[i * columns + j] : values[j * rows + i];
    return flag == 'C' ? std::conj(value) : value;
  }

  Matrix<T> matrix() const {
    if (flag == 'N') return from_host(values, {rows, columns});
    const Matrix<T> stored = from_host(values, {columns, rows});
    return flag == 'T' ? Matrix<T>(stored.t()) : Matrix<T>(stored.h());
  }

  int64_t rows;
  int64_t columns;
  char flag;
  std::vector<T> values;
};

template <class T>
std::vector<c128> product_of(const Factor<T>& a, const Factor<T>& b, c128 alpha = 1,
                             const std::vector<T>& c = {}, c128 beta = 0) {
  std::vector<c128> result(a.rows * b.columns);
  for (int64_t at = 0; at < std::ssize(result); ++at) {
    for (int64_t k = 0; k < a.columns; ++k)
      result[at] += a(at / b.columns, k) * b(k, at % b.columns);
    result[at] = alpha * result[at] + (c.empty() ? 0 : beta * c128(c[at]));
  }
  return result;
}

constexpr int64_t tile_room = 96 * kibibyte;

TEST_CASE("a product larger than the device is tiled under every pair of flags", "[memory]") {
  const Limit limit(tile_room);
  for (const char left : {'N', 'T'})
    for (const char right : {'N', 'T'}) {
      INFO(left << right);
      const Factor<double> a(131, 97, left, 1);
      const Factor<double> b(97, 113, right, 2);
      const Factor<double> c(131, 113, 'N', 3);
      const Matrix<double> A = a.matrix();
      const Matrix<double> B = b.matrix();
      const Matrix<double> C = c.matrix();
      const Matrix<double> D = 1.5 * A * B - 0.5 * C;
      const Stats cost = cost_of([&] { eval(D); });
      CHECK((cost.library_calls > 8 && cost.kernel_launches == 0 && cost.copies == 0));
      CHECK(bytes_on_device() <= tile_room);
      CHECK_VALUES(D, product_of(a, b, 1.5, c.values, -0.5), 1e-13);
      CHECK_VALUES(C, c.values);
      CHECK_VALUES(A * B, product_of(a, b), 1e-13);
    }
}

TEST_CASE("tiles conjugate, and accumulate in place into part of a matrix", "[memory]") {
  const Limit limit(tile_room);
  const Factor<c128> a(83, 71, 'C', 1);
  const Factor<c128> b(71, 90, 'C', 2);
  Matrix<c128> C = full<c128>({85, 95}, 2);
  C(slice(1, 84), slice(2, 92)) += c128(0, 2) * a.matrix() * b.matrix();
  CHECK_VALUES(C(slice(1, 84), slice(2, 92)),
               product_of(a, b, {0, 2}, std::vector<c128>(83UL * 90, 2), 1), 1e-13);
  CHECK(sum(C.array() == c128(2)).item() == 85 * 95 - 83 * 90);
}

TEST_CASE("thin products, Gram matrices and batches are tiled too", "[memory]") {
  const Limit limit(tile_room);
  for (const char flag : {'N', 'T'})
    for (const auto [m, k, n] :
         {std::array{300, 170, 1}, {1, 170, 300}, {3, 9000, 2}, {200, 2, 190}}) {
      INFO(flag << ' ' << m << ' ' << k << ' ' << n);
      const Factor<double> a(m, k, flag, 1);
      const Factor<double> b(k, n, flag, 2);
      CHECK_VALUES(a.matrix() * b.matrix(), product_of(a, b), 1e-12);
    }

  const Factor<c64> x(150, 140, 'N', 3);
  const Matrix<c64> X = x.matrix();
  if (X.device().is_cpu()) CHECK(lacks(explain(X.h() * X), {"herk"}) == "");
  CHECK_VALUES(X.h() * X, product_of(Factor<c64>(140, 150, 'C', 3), x), 1e-4);
  CHECK_VALUES(X * X.t(), product_of(x, Factor<c64>(140, 150, 'T', 3)), 1e-4);

  const Factor<double> stack(int64_t{37} * 40, 24, 'N', 4);
  const Factor<double> b(24, 30, 'N', 5);
  const Array<double> batch = from_host(stack.values, {37, 40, 24});
  const Array<double> copies = broadcast_to(b.matrix().array(), {37, 24, 30}) * 1;
  eval(copies);
  CHECK_VALUES(matmul(batch, copies), product_of(stack, b), 1e-13);
}

TEST_CASE("a tiled product adds its bias once, and takes half types", "[memory]") {
  const Limit limit(tile_room);
  const Factor<float> a(200, 160, 'N', 1);
  const Factor<float> b(160, 168, 'N', 2);
  const std::vector<float> bias = host_random<float>(168, 3);
  std::vector<float> rows;
  for (int i = 0; i < 200; ++i) rows.insert(rows.end(), bias.begin(), bias.end());
  CHECK_VALUES(a.matrix() * b.matrix() + Vector<float>(from_host(bias, {168})),
               product_of(a, b, 1, rows, 1), 1e-4);

  const Matrix<float16> A = cast<float16>(a.matrix());
  const Matrix<float16> B = cast<float16>(b.matrix());
  eval(A, B);
  CHECK_VALUES(A * B, product_of(a, b), 2e-2);

  const Matrix<bf16> tall = ones<bf16>({1 << 18, 8});
  eval(tall);
  CHECK_VALUES(tall.t() * tall, std::vector<float>(64, 1 << 18));
}

TEST_CASE("a product of offloaded matrices moves each once if there is room", "[memory]") {
  const Limit limit(mebibyte);
  const Factor<double> a(128, 128, 'N', 1);
  const Factor<double> b(128, 128, 'T', 2);
  const Matrix<double> A = a.matrix();
  const Matrix<double> B = b.matrix();
  Matrix<double> C = a.matrix();
  offload(A, B, C);
  const Stats cost = cost_of([&] { eval(C = A * B + C); });
  CHECK((cost.bytes_to_device == 384 * kibibyte && cost.bytes_to_host == 128 * kibibyte));
  CHECK((cost.library_calls > 1 && memory_use().live == 0));
  CHECK_VALUES(C, product_of(a, b, 1, a.values, 1), 1e-13);
}

} // namespace
} // namespace afx::test
