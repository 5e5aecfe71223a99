// FFTW transforms single lines, which afx's own threads bring to it an axis at a time. So a plan
// depends on nothing but a length, and the result does not depend on the number of threads.
//
// FFTW is under the GPL. It is not linked, but loaded when a program first needs it.

#include "backends/cpu/fft.hpp"

#include "backends/cpu/fftw_planner.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "runtime/lock.hpp"
#include "support/lru_cache.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

#include <fftw3.h>

#include <algorithm>

namespace afx::cpu {
namespace {

template <class Real> struct Fftw;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parts of names
#define AFX_FFTW_FUNCTION(prefix, name)                                                            \
  decltype(&prefix##_##name) name = library.symbol<decltype(&prefix##_##name)>(#prefix "_" #name)
#define AFX_FFTW(Real, prefix, file)                                                               \
  template <> struct Fftw<Real> {                                                                  \
    using Pair = prefix##_complex;                                                                 \
    using Plan = prefix##_plan_s;                                                                  \
    SharedLibrary library{{file}};                                                                 \
    FftwPlanner planner{library, #prefix};                                                         \
    AFX_FFTW_FUNCTION(prefix, plan_dft_1d);                                                        \
    AFX_FFTW_FUNCTION(prefix, plan_dft_r2c_1d);                                                    \
    AFX_FFTW_FUNCTION(prefix, plan_dft_c2r_1d);                                                    \
    AFX_FFTW_FUNCTION(prefix, execute_dft);                                                        \
    AFX_FFTW_FUNCTION(prefix, execute_dft_r2c);                                                    \
    AFX_FFTW_FUNCTION(prefix, execute_dft_c2r);                                                    \
    AFX_FFTW_FUNCTION(prefix, destroy_plan);                                                       \
    LruCache<std::shared_ptr<Plan>> plans{64, 64 * kibibyte};                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)

AFX_FFTW(float, fftwf, "libfftw3f.so.3");
AFX_FFTW(double, fftw, "libfftw3.so.3");

/// The transform of one line, between two buffers that are aligned to 64 bytes.
template <class Real, class In, class Out> class LineTransform {
public:
  LineTransform(int length, bool is_inverse, In* from, Out* to) {
    const std::string key = fmt::format("{} {} {}", length, is_inverse, is_real_in || is_real_out);
    {
      const runtime::Lock lock;
      if (const auto* known = fftw_.plans.find(key)) plan_ = *known;
    }
    if (plan_ != nullptr) return;
    typename Fftw<Real>::Plan* made = nullptr;
    fftw_.planner.plan_serially([&] { made = make_plan(length, is_inverse, from, to); });
    const runtime::Lock lock;
    plan_ = fftw_.plans.insert(key, {made, fftw_.destroy_plan});
  }

  void operator()(In* from, Out* to) const {
    if constexpr (is_real_in) fftw_.execute_dft_r2c(plan_.get(), from, pairs(to));
    else if constexpr (is_real_out) fftw_.execute_dft_c2r(plan_.get(), pairs(from), to);
    else fftw_.execute_dft(plan_.get(), pairs(from), pairs(to));
  }

private:
  static constexpr bool is_real_in = std::same_as<In, Real>;
  static constexpr bool is_real_out = std::same_as<Out, Real>;

  static auto* pairs(std::complex<Real>* x) { return reinterpret_cast<Fftw<Real>::Pair*>(x); }

  /// A measured plan would differ from run to run, and its rounding with it.
  auto* make_plan(int length, bool is_inverse, In* from, Out* to) const {
    constexpr unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    if constexpr (is_real_in) return fftw_.plan_dft_r2c_1d(length, from, pairs(to), flags);
    else if constexpr (is_real_out) return fftw_.plan_dft_c2r_1d(length, pairs(from), to, flags);
    else
      return fftw_.plan_dft_1d(length, pairs(from), pairs(to),
                               is_inverse ? FFTW_BACKWARD : FFTW_FORWARD, flags);
  }

  Fftw<Real>& fftw_ = runtime::immortal<Fftw<Real>>();
  std::shared_ptr<typename Fftw<Real>::Plan> plan_;
};

/// The lines along the middle axis of arrays of shapes (outer, from, inner) and (outer, to, inner).
struct Lines {
  int64_t outer;
  int64_t inner;
  int64_t from;
  int64_t to;
};

/// The two arrays may be one.
template <class Real, class In, class Out>
void transform_lines(const Lines& lines, bool is_inverse, const In* input, Out* output,
                     runtime::Workspace& workspace) {
  // Neighbouring lines go together, so that whole cache lines are read.
  const int64_t abreast = std::min<int64_t>(lines.inner, 16);
  const int64_t bundles = ceil_div(lines.inner, abreast);
  const int64_t length = std::max(lines.from, lines.to);
  const int64_t tasks = std::min<int64_t>(
      {thread_count(), lines.outer * bundles, ceil_div(lines.outer * lines.inner * length, 8192)});
  // An odd number of cache lines keeps a bundle out of any one set of the cache.
  const int64_t pitch = (ceil_div(length * 2 * int64_t{sizeof(Real)}, 64) | 1) * 64;
  auto* const memory = static_cast<std::byte*>(workspace.reserve(tasks * 2 * abreast * pitch));
  const auto source = [&](int64_t line) {
    return reinterpret_cast<In*>(memory + 2 * line * pitch);
  };
  const auto result = [&](int64_t line) {
    return reinterpret_cast<Out*>(memory + (2 * line + 1) * pitch);
  };
  const LineTransform<Real, In, Out> transform(static_cast<int>(length), is_inverse, source(0),
                                               result(0));

  parallel_for(tasks, [&](int64_t task) {
    const int64_t own = task * abreast;
    const int64_t all = lines.outer * bundles;
    for (int64_t bundle = all * task / tasks; bundle < all * (task + 1) / tasks; ++bundle) {
      const int64_t first = bundle % bundles * abreast;
      const int64_t count = std::min(abreast, lines.inner - first);
      const In* from = input + bundle / bundles * lines.from * lines.inner + first;
      Out* to = output + bundle / bundles * lines.to * lines.inner + first;
      if (lines.inner == 1) {
        std::copy_n(from, lines.from, source(own));
        transform(source(own), result(own));
        std::copy_n(result(own), lines.to, to);
        continue;
      }
      for (int64_t i = 0; i < lines.from; ++i)
        for (int64_t k = 0; k < count; ++k) source(own + k)[i] = from[i * lines.inner + k];
      for (int64_t k = 0; k < count; ++k) transform(source(own + k), result(own + k));
      for (int64_t i = 0; i < lines.to; ++i)
        for (int64_t k = 0; k < count; ++k) to[i * lines.inner + k] = result(own + k)[i];
    }
  });
}

template <class Real>
void transform_axes(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) {
  using Complex = std::complex<Real>;
  const Shape spectrum = call.spectrum();
  const int last = call.rank - 1;
  const auto lines_along = [&](int axis, int64_t from, int64_t to) {
    Lines lines{1, 1, from, to};
    (call.is_interleaved ? lines.inner : lines.outer) = call.batch;
    for (int other = 0; other < call.rank; ++other)
      if (other != axis) (other < axis ? lines.outer : lines.inner) *= spectrum[other];
    return lines;
  };
  const auto complex_pass = [&](int axis, const void* from, void* to) {
    transform_lines<Real>(lines_along(axis, spectrum[axis], spectrum[axis]), call.is_inverse,
                          static_cast<const Complex*>(from), static_cast<Complex*>(to), workspace);
  };

  if (call.destroys_input()) {
    for (int axis = 0; axis < last; ++axis) complex_pass(axis, input, input);
    return transform_lines<Real>(lines_along(last, spectrum[last], call.lengths[last]), true,
                                 static_cast<const Complex*>(input), static_cast<Real*>(output),
                                 workspace);
  }
  if (!call.is_real) complex_pass(last, input, output);
  else
    transform_lines<Real>(lines_along(last, call.lengths[last], spectrum[last]), false,
                          static_cast<const Real*>(input), static_cast<Complex*>(output),
                          workspace);
  for (int axis = 0; axis < last; ++axis) complex_pass(axis, output, output);
}

} // namespace

void fft(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace) {
  if (call.precision == DType::float32) transform_axes<float>(call, input, output, workspace);
  else transform_axes<double>(call, input, output, workspace);
}

} // namespace afx::cpu
