// What the Python tests call. Each function returns an error's message, or null.

#include <afx/afx.hpp>

#if __has_include(<dlpack/dlpack.h>)
#include <afx/interop/dlpack.hpp>
#endif

#include <functional>
#include <map>

namespace {

using namespace afx;
using namespace std::string_view_literals;

const char* outcome_of(const std::function<void()>& work) try {
  work();
  return nullptr;
} catch (const Error& error) {
  static std::string message;
  return (message = error.what()).c_str();
}

/// Calls `visitor(T{})` for the type that NumPy names so.
template <class Visitor> const char* with_type(const char* name, Visitor visitor) {
  const auto of = [&]<class T>(T zero) { return std::function<void()>([=] { visitor(zero); }); };
  const std::map<std::string, std::function<void()>> types{
      {"bool", of(bool{})},
      {"int8", of(std::int8_t{})},
      {"uint16", of(std::uint16_t{})},
      {"int32", of(std::int32_t{})},
      {"int64", of(std::int64_t{})},
      {"uint64", of(std::uint64_t{})},
      {"float16", of(float16{})},
      {"bfloat16", of(bf16{})},
      {"float32", of(float{})},
      {"float64", of(double{})},
      {"complex64", of(std::complex<float>{})},
      {"complex128", of(std::complex<double>{})}};
  return outcome_of(types.at(name));
}

template <class T> Array<T> loaded(const std::string& path) {
  if constexpr (detail::Real<T>)
    if (path.ends_with(".csv")) return load_csv<T>(path);
  if (path.ends_with(".mtx")) return load_matrix_market<T>(path);
  return path.ends_with(".npz") ? load_npz<T>(path, npz_names(path).back()) : load_npy<T>(path);
}

template <class T> void save(const std::string& path, const Array<T>& x) {
  if constexpr (detail::Real<T>)
    if (path.ends_with(".csv")) return save_csv(path, x);
  if (path.ends_with(".mtx")) save_matrix_market(path, x);
  else if (path.ends_with(".deflated.npz")) save_npz_compressed(path, {{"first", x}, {"größe", x}});
  else if (path.ends_with(".npz")) save_npz(path, {{"first", x}, {"größe", x}});
  else save_npy(path, x);
}

} // namespace

/// The extensions give the formats.
extern "C" const char* convert(const char* type, const char* from, const char* to) {
  return with_type(type, [&]<class T>(T) { save(to, loaded<T>(from)); });
}

/// One of the n-D transforms. The archive has `x`, `lengths` and `axes`.
extern "C" const char* transform(const char* name, int norm, const char* from, const char* to) {
  return outcome_of([&] {
    const Shape lengths = load_npz<std::int64_t>(from, "lengths").to_vector();
    const detail::Axes<1> axes{load_npz<std::int64_t>(from, "axes").to_vector()};
    const auto x = load_npz<std::complex<double>>(from, "x");
    const auto scaling = static_cast<FftNorm>(norm);
    if (name == "fftn"sv) save_npy(to, fftn(x, lengths, axes, scaling));
    else if (name == "ifftn"sv) save_npy(to, ifftn(x, lengths, axes, scaling));
    else if (name == "rfftn"sv) save_npy(to, rfftn(real(x), lengths, axes, scaling));
    else save_npy(to, irfftn(x, lengths, axes, scaling));
  });
}

/// The archive has `x` and `filter`.
extern "C" const char* filter(const char* type, int mode, int method, const char* from,
                              const char* to) {
  return with_type(type, [&]<class T>(T) {
    const auto x = load_npz<T>(from, "x");
    const auto taps = load_npz<T>(from, "filter");
    const auto part = static_cast<ConvolveMode>(mode);
    const auto way = static_cast<ConvolveMethod>(method);
    save_npz(to, {{"convolve", convolve(x, taps, part, way)},
                  {"correlate", correlate(x, taps, part, way)}});
  });
}

/// Rewrites the matrix's file. The archive has `B`, which suits it, and `C`, which suits its
/// transpose.
extern "C" const char* use_sparse(const char* matrix, const char* from, const char* to) {
  return outcome_of([&] {
    using T = std::complex<double>;
    const Sparse<T> S = load_sparse_matrix_market<T>(matrix);
    const Matrix<T> B = load_npz<T>(from, "B");
    const Matrix<T> C = load_npz<T>(from, "C");
    const auto [offsets, columns, values] = S.csr();
    save_npz(to, {{"indptr", offsets},
                  {"indices", columns},
                  {"data", values},
                  {"product", S * B},
                  {"adjoint", S.h() * C},
                  {"sampled", sampled_product(S, C, B).to_dense()}});
    save_matrix_market(matrix, 2 * S.t());
  });
}

#ifdef DLPACK_DLPACK_H_
/// Gives back the tensor itself, or a new one with each element added to itself.
extern "C" const char* pass_tensor(const char* type, DLManagedTensor* in, DLManagedTensor** out,
                                   bool doubles, CudaStream stream) {
  return with_type(type, [&]<class T>(T) {
    Array<T> x = from_dlpack<T>(in, stream);
    *out = doubles ? to_dlpack(x + x, stream) : to_dlpack(std::move(x), stream);
  });
}
#endif

#ifdef DLPACK_MAJOR_VERSION
extern "C" const char* pass_versioned(DLManagedTensorVersioned* in,
                                      DLManagedTensorVersioned** out) {
  return outcome_of([&] { *out = to_dlpack<DLManagedTensorVersioned>(from_dlpack<float>(in)); });
}
#endif
