#include "transforms/differences.hpp"

namespace afx::test {
namespace {

template <class T> Array<T> regular(const Array<T>& a) {
  return a + 2 * eye<T>(a.shape(-2), a.shape(-1)).array();
}
template <class T> Array<T> definite(const Array<T>& a) { return regular<T>(matmul(a, a.h())); }

#define Z complex_of(x)

TEST_CASE("derivatives of products", "[rules]") {
  check_derivatives({
      CASE((3, 4), matmul(x, x.t()), matmul(x, x(0)), matmul(x(0), x.t()), matmul(x(0), x(1))),
      CASE((2, 3, 5), matmul(x, x(0).t()), matmul(x(1), x.t()), matmul(x, x.t()),
           matmul(x, x(0, 0))),
      CASE((2, 3, 3), 2 * Z.matrix().h() * Z.matrix() + Z.matrix(), matmul(x(0), Z)),
      CASE((3, 3), outer(x(0), x(1)), matrix_power(x, 5), matrix_power(regular(x), -2)),
      CASE((2, 3, 3), einsum("bij,bjk->bik", x, x), einsum("bii->b", x),
           einsum("ij,jk,kl->il", x(0), x(1), x(0))),
  });
}

template <class T> Doubles by_systems(const Array<T>& x) {
  const Array<T> a = regular<T>(x(0));
  return listed(solve(a, x(1)), solve(a, x(1, 0)), inv(a), solve(regular(x), x(1, 0)),
                solve_triangular(a, x(1), Triangle::lower),
                solve_triangular(a, x(1, 0), Triangle::upper));
}

template <class T> Doubles by_factors(const Array<T>& x) {
  return listed(lu_solve(lu_factor(x(0)), x(1, 0)), cho_solve(cholesky(definite<T>(x(0))), x(1)),
                std::get<0>(solve(regular<T>(x(0)), x(1), with_status)));
}

template <class T> Doubles by_least_squares(const Array<T>& x) {
  return listed(pinv(x), pinv(x.t()), lstsq(x, square(x)(slice(), 0)),
                lstsq(x.t(), x(slice(0, 3))));
}

TEST_CASE("derivatives of systems", "[rules]") {
  check_derivatives({
      CASE((2, 3, 3), by_systems(x)),
      CASE((2, 3, 3), by_factors(x)),
      CASE((5, 3), by_least_squares(x)),
      CASE((2, 5), pinv(outer(x(0), x(1)), 1e-8)),
  });
}

TEST_CASE("derivatives of complex systems", "[rules]") {
  check_derivatives({
      CASE((2, 2, 3, 3), by_systems(Z)),
      CASE((2, 2, 3, 3), by_factors(Z)),
      CASE((2, 4, 3), by_least_squares(Z)),
  });
}

// The signs and the phases of factors are arbitrary, so these give what does not depend on them.

template <class T> Doubles by_lu(const Array<T>& a) {
  const auto [p, l, u] = lu(a);
  return listed(l, u, std::get<0>(lu_factor(a)));
}

template <class T> Doubles by_qr(const Array<T>& a) {
  const auto [q, r] = qr(a);
  const Array<T> signs = sign(diagonal(r));
  return listed(q * expand_dims(signs, -2), r * expand_dims(signs, -1));
}

template <class T> Doubles by_svd(const Array<T>& a) {
  const auto [u, s, vh] = svd(a);
  return listed(matmul(u * counting({s.shape(-1)}), vh), square(abs(u)), s, svdvals(a));
}

template <class T> Doubles by_eigh(const Array<T>& a) {
  const auto [w, v] = eigh(a);
  return listed(matmul(v * counting({w.shape(-1)}), v.h()), w, eigvalsh(a), cholesky(definite(a)),
                cholesky(regular(regular(a))));
}

template <class T> Doubles by_eig(const Array<T>& a) {
  const auto [w, v] = eig(a);
  return listed(matmul(v * exp(w), v.h()), sum(sin(eigvals(a))));
}

TEST_CASE("derivatives of LU and QR", "[rules]") {
  check_derivatives({
      CASE((3, 3), by_lu(x)),
      CASE((4, 2), by_lu(x)),
      CASE((2, 2, 4), by_lu(Z)),
      CASE((2, 4, 3), by_qr(x)),
      CASE((2, 4), by_qr(x)),
      CASE((2, 3, 4), by_qr(Z)),
  });
}

Doubles by_sketch(const Doubles& a) {
  Rng rng(1);
  const auto [u, s, vh] = randomized_svd(a, 2, {}, rng);
  return listed(matmul(u, vh), s);
}

TEST_CASE("derivatives of spectra", "[rules]") {
  check_derivatives({
      CASE((2, 3, 3), by_svd(x)),
      CASE((5, 3), by_svd(x)),
      CASE((2, 2, 4), by_svd(Z)),
      CASE((5, 4), by_sketch(x)),
      CASE((2, 3, 3), by_eigh(x)),
      CASE((2, 3, 3), by_eigh(Z)),
      CASE((3, 3), by_eig(x)),
      CASE((2, 3, 3), by_eig(Z)),
  });
}

TEST_CASE("derivatives of functions of matrices", "[rules]") {
  check_derivatives({
      CASE((2, 3, 3), det(x), std::get<1>(slogdet(x)), det(Z), std::get<0>(slogdet(Z))),
      CASE((2, 3, 3), expm(3 * x), expm(Z)),
      CASE((3, 4), matrix_norm(x), matrix_norm(x, Norm::one), matrix_norm(x, Norm::infinity),
           matrix_norm(x, Norm::two), matrix_norm(x, Norm::nuclear)),
      CASE((3, 3), cond(regular(x)), cond(regular(x), Norm::one), cond(regular(x), Norm::nuclear)),
  });
}

TEST_CASE("derivatives of Fourier transforms", "[rules]") {
  check_derivatives({
      CASE((2, 3, 4), fft(Z), ifft(Z, 6), fft(x, 3, FftNorm::ortho),
           ifft(Z, axis(0), FftNorm::forward)),
      CASE((2, 3, 4), fft2(Z), ifft2(Z, {2, 5}), fftn(x), ifftn(x), fftshift(x), ifftshift(x)),
      CASE((2, 6), rfft(x), rfft(x, 5), rfft(x, 9, axis(0)), rfft2(x), rfftn(x, FftNorm::ortho)),
      CASE((2, 3, 4), irfft(Z), irfft(Z, 7), irfft(Z, 4), irfft2(Z, {3, 5}), irfftn(Z), irfft(x)),
  });
}

Doubles by_filters(const Doubles& signal, const Doubles& filter, ConvolveMethod method) {
  return listed(convolve(signal, filter, ConvolveMode::full, method),
                convolve(signal, filter, ConvolveMode::same, method),
                correlate(signal, filter, ConvolveMode::valid, method));
}

TEST_CASE("derivatives of filters", "[rules]") {
  check_derivatives({
      CASE((3, 7), by_filters(x, x(0, slice(0, 4)), ConvolveMethod::automatic)),
      CASE((2, 9), by_filters(x(1, slice(0, 3)), x(0), ConvolveMethod::automatic)),
      CASE((2, 4, 5), by_filters(x, x(0, slice(0, 2), slice(0, 3)), ConvolveMethod::direct)),
      CASE((2, 4, 5), by_filters(x, x(0, slice(0, 2), slice(0, 3)), ConvolveMethod::fft)),
      CASE((2, 2, 5), correlate(Z(0), Z(1, slice(0, 3))), convolve(x(0), Z(1))),
  });
}

template <class T> Doubles by_sparse(const Array<T>& x) {
  const Array<int> rows{0, 2, 2, 1, 2};
  const Sparse<T> s = sparse(rows, Array<int>{1, 0, 3, 1, 0}, x(0), {3, 4});
  const Vector<T> v = x(1, slice(0, 4));
  const Matrix<T> b = x(slice(), slice(0, 3));
  return listed(s * v, s.h() * b.t(), b * (2 * s + s), sum(s, 0), sum(-s), diagonal(s),
                s.to_dense(),
                sampled_product(s, b.t(), x(slice(), slice(1, 5)).matrix().t()).csr().values);
}

Doubles by_fixed_sparse(const Doubles& x) {
  const Sparse<double> s =
      sparse_from_csr(Array<int>{0, 1, 3}, Array<int>{2, 0, 1}, Doubles{1, 2, 3}, {2, 3});
  return listed(s * x.matrix(), s * x(slice(), 0).vector(), sparse(x).t() * x.matrix());
}

TEST_CASE("derivatives of sparse products", "[rules]") {
  check_derivatives({
      CASE((2, 5), by_sparse(x)),
      CASE((2, 2, 5), by_sparse(Z)),
      CASE((3, 2), by_fixed_sparse(x)),
      CASE((3, 2), sparse(eye<double>(3)) * x.matrix(),
           sparse(ones<double>({2, 2})) * x(0).vector()),
  });
}

#undef Z

} // namespace
} // namespace afx::test
