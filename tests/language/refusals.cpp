// Statements that must not compile. refusals.cmake compiles them all at once, and expects the
// errors to be exactly the messages in the comments.

#include <afx/afx.hpp>
#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

using namespace afx;

void misuse(Matrix<float>& m, Vector<float>& v, Array<float>& x, Array<int>& n,
            Vector<std::complex<float>>& z, Borrowed<float>& b) {
#ifdef AFX_MISUSE
  m* x;                 // error: write .array() or .matrix()
  (m + x) * m;          // error: write .array() or .matrix()
  (m > 0) * m;          // error: write .array() or .matrix()
  v* v;                 // error: write dot(v, w)
  v* m;                 // error: write v.t() * A
  v + v.t();            // error: transpose one with .t()
  m / m;                // error: write solve(B, A)
  max(x, 0);            // error: write maximum(x, y) or max(x, axis(0))
  min(x, x);            // error: write minimum(x, y) or min(x, axis(0))
  dot(z, z);            // error: write vdot
  max(z);               // error: write abs(x)
  x & x;                // error: not defined on this element type
  Matrix<float>(3, 4);  // error: write zeros<T>(shape)
  x = 5;                // error: write x.fill(5)
  float s = sum(x);     // error: write x.item()
  m.t() = m;            // error: this assigns to a temporary
  x + x = x;            // error: this assigns to a temporary
  reshape(x, {4}) += 1; // error: this assigns to a temporary
  x = n;                // error: write cast<T>(x)
  n += 0.5;             // error: write cast<T>(x)
  n(0) = 0.5;           // error: would lose its fraction
  x(x);                 // error: an index array holds integers or bool
  b += 1;               // error: borrowed memory is never written
#else
  eval(m * v, x * x, n + 1, vdot(z, z), b + 1);
#endif
}

template <class X>
concept Lendable = requires(X& x) { write_pointer(x); };

// Each line has an element type or a kind of its own, since a template reports its error once.
void misuse_named_slices(Array<int>& n, Array<float>& x, Array<double>& y, Array<short>& s,
                         Matrix<float>& m, Matrix<int>& k, Vector<double>& v, Array<long>& l) {
  auto row = n(0);
  auto kept = x(x > 0);
  auto picked = y(n);
  auto line = diagonal(m);
  auto part = v(slice(1, 3));
  auto first = s(0);
  auto block = k(slice(0, 2));
  auto last = l(-1);
  static_assert(Lendable<Array<int>> && !Lendable<decltype(row)>);
#ifdef AFX_MISUSE
  row += 1;                       // error: Array<T> row = x(0) for a copy
  kept.fill(0);                   // error: Array<T> row = x(0) for a copy
  picked(0) = 1;                  // error: Array<T> row = x(0) for a copy
  line = line * 2;                // error: Array<T> row = x(0) for a copy
  part(0) -= 1;                   // error: Array<T> row = x(0) for a copy
  first(first > 0).fill(1);       // error: Array<T> row = x(0) for a copy
  diagonal(block)(0) = 1;         // error: Array<T> row = x(0) for a copy
  last = last;                    // error: Array<T> row = x(0) for a copy
  [](auto&& r) { r *= 2; }(k(0)); // error: Array<T> row = x(0) for a copy
#else
  eval(row + 1, kept, picked(0), line, part(0), first(first > 0), diagonal(block), last);
#endif
}

void misuse_transformations(Array<float>& x, Array<int>& n, Vector<float>& v) {
  const auto total = [](const auto& a) { return sum(a); };
  const auto same = [](const auto& a) { return a; };
#ifdef AFX_MISUSE
  grad(total)(n);   // error: there is no derivative by integers
  grad(total)(3);   // error: there is no derivative by integers
  grad(total)("x"); // error: a derivative is by an array
  grad(same)(v);    // error: write sum(y), or use jacobian
  grad([](const auto& a) { return std::pair(a, a); })(x); // error: write sum(y), or use jacobian
  grad([](const auto& a) { return sum(a > 0); })(x);      // error: gives a real floating number
  grad([](const auto& a) { return sum(a).item(); })(x);   // error: a plain number has no derivative
  jvp([](const auto& a) { return a.shape(); }, x, x);     // error: must give an array
  vmap(same)(sum(x));                                     // error: vmap runs over the first axis
  vmap([](const auto& a, int) { return a; })(x, 2);       // error: vmap runs over the first axis
#else
  eval(grad(total)(x), jacobian(same)(v), vmap(same)(n));
#endif
}

void misuse_by_habit(Array<float>& x, Array<int>& s, Array<double>& y, double t) {
#ifdef AFX_MISUSE
  t += sum(x);          // error: write t += x.item()
  x(slice(s(0), s(1))); // error: write slice(s(0).item()
  std::exp(x);          // error: write exp(x) or afx::exp(x)
  zeros({3, 3});        // error: write zeros<float>(shape)
  x[0];                 // error: write x(0)
  y[0] = 1;             // error: write x(0)
  std::swap(x(0), x);   // error: a slice cannot be swapped
  sum(x, "rows");       // error: write sum(x
  reshape(x, 2, 3);     // error: write reshape(x
  softmax(x, 0.5);      // error: write softmax(x
  conv2d(x, x, 2);      // error: write conv2d(x
  tanh("x");            // error: write tanh(x)
  solve(x);             // error: write solve(
  cg(x, s);             // error: write cg(A
  stack(x, x);          // error: write stack({a
#else
  eval(x(slice(s(0).item(), s(1).item())), exp(y) + std::exp(t));
#endif
}
