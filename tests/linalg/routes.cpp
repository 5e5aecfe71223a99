// LAPACK's own test: each residual, over its norm, its size and epsilon, must be under 30.

#include "linalg/reference.hpp"

#include <algorithm>

namespace afx::test {
namespace {

constexpr double threshold = 30;

enum class Family : std::uint8_t { random, deficient, huge, minute, graded, ill_conditioned, zero };

template <class T> HostMatrix host_sample(int64_t rows, int64_t columns, unsigned seed) {
  return {rows, columns, Values(host_random<T>(rows * columns, seed)).data};
}

template <class T> HostMatrix member_of(Family family, int64_t rows, int64_t columns) {
  const double extreme = epsilon<T> > 1e-10 ? 1e30 : 1e250;
  const auto fading = [&](double last) {
    std::vector<c128> scales(columns);
    for (int64_t j = 0; j < columns; ++j)
      scales[j] = std::pow(last, static_cast<double>(j) / static_cast<double>(columns));
    return host_diagonal(scales);
  };
  HostMatrix a = host_sample<T>(rows, columns, 1);
  switch (family) {
  case Family::random: return a;
  case Family::deficient: return host_sample<T>(rows, 2, 2) * host_sample<T>(2, columns, 3);
  case Family::huge: return extreme * a;
  case Family::minute: return 1 / extreme * a;
  case Family::graded: return a * fading(1 / extreme);
  case Family::ill_conditioned:
    return a * fading(100 * epsilon<T>) * host_sample<T>(columns, columns, 4);
  default: return 0 * a;
  }
}

template <class T> struct Judge {
  HostMatrix a;

  double ratio(const HostMatrix& residual, double scale) const {
    const double size = residual.norm();
    return size == 0 ? 0
                     : size / scale / static_cast<double>(std::max(a.rows, a.columns)) / epsilon<T>;
  }
  double rebuilds(const HostMatrix& product) const { return ratio(product - a, a.norm()); }
  double orthogonal(const HostMatrix& q) const { return ratio(q.h() * q - host_eye(q.columns), 1); }
  double solves(const HostMatrix& x, const HostMatrix& b) const {
    return ratio(a * x - b, a.norm() * x.norm());
  }
};

#define EACH_FAMILY static_cast<Family>(GENERATE(range(0, 7)))

TEMPLATE_TEST_CASE("every route rebuilds a matrix of any shape", "[routes]", float, double, c64,
                   c128) {
  using T = TestType;
  const Shape shape = GENERATE(Shape{24, 24}, Shape{70, 9}, Shape{9, 70}, Shape{1, 1}, Shape{1, 5},
                               Shape{5, 1}, Shape{0, 0}, Shape{3, 0}, Shape{0, 3});
  const Family family = EACH_FAMILY;
  INFO(shape << ", family " << static_cast<int>(family));
  const Matrix<T> a = uploaded<T>(member_of<T>(family, shape[0], shape[1]));
  const Judge<T> judge{host(a)};

  const auto [p, l, u] = lu(a);
  CHECK(judge.rebuilds(host(p) * host(l) * host(u)) < threshold);
  CHECK_VALUES((host(p) * host(p).t()).data, host_eye(shape[0]).data);
  CHECK((is_upper(host(u)) && is_upper(host(l).t())));

  for (const QrRoute route : {QrRoute::householder, QrRoute::cholesky}) {
    const auto [q, r] = qr(a, route);
    CHECK(judge.rebuilds(host(q) * host(r)) < threshold);
    CHECK(judge.orthogonal(host(q)) < threshold);
    CHECK(is_upper(host(r)));
  }
  for (const SvdRoute route :
       {SvdRoute::bidiagonal, SvdRoute::qr_first, SvdRoute::jacobi, SvdRoute::polar}) {
    INFO("route " << static_cast<int>(route));
    const auto [left, s, right] = svd(a, route);
    CHECK(judge.rebuilds(host(left) * host_diagonal(host(s).data) * host(right)) < threshold);
    CHECK(judge.orthogonal(host(left)) < threshold);
    CHECK(judge.orthogonal(host(right).h()) < threshold);
    CHECK(judge.ratio(host(svdvals(a, route)) - host(s), judge.a.norm()) < threshold);
    const auto values = s.to_vector();
    CHECK(std::is_sorted(values.rbegin(), values.rend()));
  }
  CHECK_VALUES(a, judge.a.data);
}

TEMPLATE_TEST_CASE("eigenvectors of any square matrix", "[linalg]", float, double, c64, c128) {
  using T = TestType;
  const int64_t n = GENERATE(0, 1, 21);
  const Family family = EACH_FAMILY;
  INFO(n << ", family " << static_cast<int>(family));
  const HostMatrix member = member_of<T>(family, n, n);

  const Matrix<T> a = uploaded<T>(member);
  const Judge<T> general{host(a)};
  const auto [values, vectors] = eig(a);
  const HostMatrix v = host(vectors);
  CHECK(general.ratio(general.a * v - v * host_diagonal(host(values).data),
                      general.a.norm() * v.norm()) < threshold);
  for (int64_t j = 0; j < n; ++j) CHECK(std::abs((v.h() * v)(j, j) - 1.0) < threshold * epsilon<T>);

  const Matrix<T> h = uploaded<T>(member + member.h());
  const Judge<T> hermitian{host(h)};
  const auto [w, z] = eigh(h);
  CHECK(hermitian.rebuilds(host(z) * host_diagonal(host(w).data) * host(z).h()) < threshold);
  CHECK(hermitian.orthogonal(host(z)) < threshold);
  CHECK(hermitian.ratio(host(eigvalsh(h)) - host(w), hermitian.a.norm() * 21) < threshold);
  const auto ascending = w.to_vector();
  CHECK(std::is_sorted(ascending.begin(), ascending.end()));
}

TEMPLATE_TEST_CASE("eigh converges where the elements fade to nothing", "[linalg]", float, double,
                   c64, c128) {
  using T = TestType;
  const HostMatrix graded = member_of<T>(Family::graded, 80, 80);
  const Matrix<T> h = uploaded<T>(graded.h() * graded);
  const auto [w, z] = eigh(h);
  CHECK(Judge<T>{host(h)}.rebuilds(host(z) * host_diagonal(host(w).data) * host(z).h()) <
        threshold);
  CHECK_VALUES(eigvalsh(Matrix<T>{{1, 0}, {0, 0x1p-100F}}), {0x1p-100, 1});
}

TEMPLATE_TEST_CASE("every solver leaves a small residual", "[linalg]", float, double, c64, c128) {
  using T = TestType;
  const int64_t n = GENERATE(0, 1, 21);
  const Family family =
      GENERATE(Family::random, Family::huge, Family::minute, Family::ill_conditioned);
  INFO(n << ", family " << static_cast<int>(family));
  const Matrix<T> a = uploaded<T>(member_of<T>(family, n, n));
  const Matrix<T> b = sample<T>({n, 3}, 5);
  const Judge<T> judge{host(a)};
  CHECK(judge.solves(host(solve(a, b)), host(b)) < threshold);
  CHECK(judge.solves(host(lu_solve(lu_factor(a), b)), host(b)) < threshold);
  CHECK(judge.solves(host(inv(a)), host_eye(n)) < threshold);

  const HostMatrix root = member_of<T>(Family::random, n, n);
  const Matrix<T> definite =
      uploaded<T>(std::max(judge.a.norm(), 1e-300) * (root * root.h() + 0.01 * host_eye(n)));
  const Judge<T> of_definite{host(definite)};
  const Matrix<T> l = cholesky(definite);
  CHECK(of_definite.rebuilds(host(l) * host(l).h()) < threshold);
  CHECK(is_upper(host(l).t()));
  CHECK(of_definite.solves(host(cho_solve(l, b)), host(b)) < threshold);
  CHECK(Judge<T>{host(l)}.solves(host(solve_triangular(l, b, Triangle::lower)), host(b)) <
        threshold);
  CHECK(Judge<T>{host(l).h()}.solves(host(solve_triangular(l.h(), b, Triangle::upper)), host(b)) <
        threshold);
}

TEMPLATE_TEST_CASE("every route takes a batch of unlike matrices", "[routes]", float, double, c64,
                   c128) {
  using T = TestType;
  const Shape shape = GENERATE(Shape{7, 7}, Shape{19, 6}, Shape{6, 19}, Shape{40, 40});
  std::vector<Array<T>> members;
  for (int family = 0; family < 7; ++family)
    members.push_back(uploaded<T>(member_of<T>(static_cast<Family>(family), shape[0], shape[1])));
  members.push_back(ones<T>(shape)); // What each reflection leaves is rounding, ever smaller.
  const Array<T> a = stack(members);
  const auto for_each = [&](const auto& check_one) {
    for (int i = 0; i < std::ssize(members); ++i) {
      INFO(shape << ", family " << i);
      check_one(i, Judge<T>{host(members[i])});
    }
  };

  const auto plu = lu(a);
  const auto factors = qr(a);
  for_each([&](int i, const Judge<T>& judge) {
    const auto& [p, l, u] = plu;
    CHECK(judge.rebuilds(host(p(i)) * host(l(i)) * host(u(i))) < threshold);
    const auto& [q, r] = factors;
    CHECK(judge.rebuilds(host(q(i)) * host(r(i))) < threshold);
    CHECK(judge.orthogonal(host(q(i))) < threshold);
  });
  if (shape[0] == shape[1]) {
    const Array<T> b = sample<T>({shape[0], 2}, 5);
    const Array<T> x = std::get<0>(solve(a, b, with_status));
    for (const Family family : {Family::random, Family::huge, Family::minute}) {
      const auto i = static_cast<int>(family);
      CHECK(Judge<T>{host(members[i])}.solves(host(x(i)), host(b)) < threshold);
    }
  }
  for (const SvdRoute route : {SvdRoute::jacobi, SvdRoute::polar}) {
    INFO("route " << static_cast<int>(route));
    const auto triplets = svd(a, route);
    for_each([&](int i, const Judge<T>& judge) {
      const auto& [u, s, vh] = triplets;
      CHECK(judge.rebuilds(host(u(i)) * host_diagonal(host(s(i)).data) * host(vh(i))) < threshold);
      CHECK(judge.orthogonal(host(u(i))) < threshold);
      CHECK(judge.orthogonal(host(vh(i)).h()) < threshold);
    });
  }
}

TEMPLATE_TEST_CASE("the fast routes of the SVD need not give way", "[linalg]", float, double, c64,
                   c128) {
  using T = TestType;
  const Family family = EACH_FAMILY;
  INFO("family " << static_cast<int>(family));
  const Matrix<T> a = uploaded<T>(member_of<T>(family, 90, 80));
  CHECK(steps_run_for(svd(a, SvdRoute::polar)).find("gesvd") == std::string::npos);
  if (family != Family::deficient && family != Family::graded && family != Family::zero)
    CHECK(steps_run_for(svd(a, SvdRoute::jacobi)).find("gesvd") == std::string::npos);
  for (const SvdRoute route : {SvdRoute::jacobi, SvdRoute::polar})
    CHECK_FAILS(LinalgError, check(std::get<0>(svd(a / 0, route))), "svd", "not finite");
}

template <class T> void check_tall_qr(const Matrix<T>& a, const std::string& last_routine) {
  const Judge<T> judge{host(a)};
  const auto [q, r] = qr(a, QrRoute::cholesky);
  CHECK(lacks(steps_run_for(q), {last_routine}) == "");
  CHECK((host(q).h() * host(q) - host_eye(a.shape(1))).norm() < 300 * epsilon<T>);
  CHECK((host(q) * host(r) - judge.a).norm() < threshold * epsilon<T> * judge.a.norm());
}

TEST_CASE("CholeskyQR2 gives way where it would lose orthogonality", "[linalg][sums]") {
  check_tall_qr(Matrix<float>{{5, 10}, {5, 10}, {5, 10}}, "orgqr");
  check_tall_qr<double>(counting({10, 3}) + 1, "orgqr");
  check_tall_qr<float>(1e4 + sample<float>({2000, 6}), "trsm");
  check_tall_qr<float>(cast<float>(sample<float>({1 << 20, 8}) > 0), "trsm");
}

TEST_CASE("the shape picks the route", "[linalg]") {
  const Matrix<double> tall = sample({4096, 128});
  CHECK(lacks(steps_run_for(qr(tall)), {"trsm"}) == "");
  CHECK(lacks(explain(qr(tall, QrRoute::householder)), {"geqrf"}) == "");
  CHECK(lacks(explain(qr(tall(slice(0, 99)))), {"geqrf"}) == "");
  CHECK(lacks(explain(svdvals(tall, SvdRoute::bidiagonal)),
              {"gesvd without vectors, float64, m=4096"}) == "");
  if (!default_device().is_cpu()) return;
  CHECK(lacks(steps_run_for(svd(tall.t())), {"gesvd, float64, m=128 n=128"}) == "");
  CHECK(lacks(explain(qr(reshape(tall, {-1, 4}))), {"geqrf"}) == "");
}

} // namespace
} // namespace afx::test
