#pragma once

// One short message for a call that no overload takes, in place of a list of them all.
//
// Each function gets a last resort, which takes anything through a conversion. So every overload
// that fits is better, be it afx's, the standard library's or the program's.

#include <afx/expr/array.hpp>

namespace afx {

namespace detail {
struct Any {
  Any() = default;
  template <class X> Any(const X& /*x*/) {}
  Any(std::initializer_list<Any> /*list*/) {}
};
} // namespace detail

#define AFX_LAST_RESORT(name)                                                                      \
  Array<float> name(detail::Any, detail::Any = {}, detail::Any = {}, detail::Any = {},             \
                    detail::Any = {})

#define AFX_USAGE(name, arguments)                                                                 \
  template <class... Ts> AFX_LAST_RESORT(name) {                                                   \
    static_assert(detail::never<Ts...>, "afx: the arguments do not fit; write " #name arguments);  \
    return {};                                                                                     \
  }

// These take no array, so the type must be named.
#define AFX_TYPED(name, arguments)                                                                 \
  template <int N = 0> AFX_LAST_RESORT(name) {                                                     \
    static_assert(N != 0, "afx: name the element type; write " #name "<float>" arguments);         \
    return {};                                                                                     \
  }

#define AFX_1(name) AFX_USAGE(name, "(x), of an array")
#define AFX_2(name) AFX_USAGE(name, "(x, y), of arrays, or an array and a number")
#define AFX_OVER(name) AFX_USAGE(name, "(x[, axis or axis(...)][, keepdims]), of an array")
#define AFX_SPREAD(name) AFX_USAGE(name, "(x[, axis or axis(...)][, keepdims][, ddof(1)])")
#define AFX_ALONG(name) AFX_USAGE(name, "(x[, axis]), of an array")
#define AFX_AXES(name) AFX_USAGE(name, "(x[, axis or axis(...)]), of an array")
#define AFX_INNER(name) AFX_USAGE(name, "(x, y[, axis or axis(...)][, keepdims]), of arrays")
#define AFX_PAIR(name) AFX_USAGE(name, "(a, b), of arrays")
#define AFX_LIST(name) AFX_USAGE(name, "({a, b, ...}), of arrays of one element type")
#define AFX_MATRIX(name) AFX_USAGE(name, "(A[, with_status]), of a Matrix or an Array")
#define AFX_DIAGONAL(name) AFX_USAGE(name, "(A[, offset])")
#define AFX_FFT(name) AFX_USAGE(name, "(x[, lengths][, axis(...)][, FftNorm::ortho])")
#define AFX_CONV(name) AFX_USAGE(name, "(x, weights[, {.stride, .padding, .dilation, .groups}])")
#define AFX_SHAPED(name) AFX_TYPED(name, "(shape)")

// NOLINTBEGIN(readability-named-parameter)
// clang-format off
AFX_1(abs) AFX_1(acos) AFX_1(acosh) AFX_1(angle) AFX_1(asin) AFX_1(asinh) AFX_1(atan) AFX_1(atanh)
AFX_1(bitwise_invert) AFX_1(cbrt) AFX_1(ceil) AFX_1(check) AFX_1(conj) AFX_1(cos) AFX_1(cosh)
AFX_1(deg2rad) AFX_1(erf) AFX_1(erfc) AFX_1(erfinv) AFX_1(exp) AFX_1(exp2) AFX_1(expm1)
AFX_1(flatnonzero) AFX_1(floor) AFX_1(frexp) AFX_1(imag) AFX_1(isfinite) AFX_1(isinf) AFX_1(isnan)
AFX_1(lgamma) AFX_1(log) AFX_1(log10) AFX_1(log1p) AFX_1(log2) AFX_1(logical_not) AFX_1(modf)
AFX_1(negative) AFX_1(nonzero) AFX_1(ones_like) AFX_1(positive) AFX_1(rad2deg) AFX_1(ravel)
AFX_1(real) AFX_1(reciprocal) AFX_1(round) AFX_1(rsqrt) AFX_1(sigmoid) AFX_1(sign) AFX_1(signbit)
AFX_1(sin) AFX_1(sinc) AFX_1(sinh) AFX_1(sqrt) AFX_1(square) AFX_1(stop_gradient) AFX_1(tan)
AFX_1(tanh) AFX_1(tgamma) AFX_1(trace) AFX_1(trunc) AFX_1(unique) AFX_1(unique_counts)
AFX_1(unique_inverse) AFX_1(zeros_like)

AFX_2(add) AFX_2(allclose) AFX_2(atan2) AFX_2(bitwise_and) AFX_2(bitwise_left_shift)
AFX_2(bitwise_or) AFX_2(bitwise_right_shift) AFX_2(bitwise_xor) AFX_2(copysign) AFX_2(divide)
AFX_2(equal) AFX_2(floor_divide) AFX_2(fmax) AFX_2(fmin) AFX_2(fmod) AFX_2(greater)
AFX_2(greater_equal) AFX_2(hypot) AFX_2(isclose) AFX_2(less) AFX_2(less_equal) AFX_2(logaddexp)
AFX_2(logical_and) AFX_2(logical_or) AFX_2(logical_xor) AFX_2(make_complex) AFX_2(maximum)
AFX_2(minimum) AFX_2(mod) AFX_2(multiply) AFX_2(nextafter) AFX_2(not_equal) AFX_2(pow)
AFX_2(remainder) AFX_2(subtract)

AFX_OVER(all) AFX_OVER(any) AFX_OVER(argmax) AFX_OVER(argmin) AFX_OVER(count_nonzero)
AFX_OVER(logsumexp) AFX_OVER(mean) AFX_OVER(median) AFX_OVER(nanargmax) AFX_OVER(nanargmin)
AFX_OVER(nanmax) AFX_OVER(nanmean) AFX_OVER(nanmedian) AFX_OVER(nanmin) AFX_OVER(nanprod)
AFX_OVER(nansum) AFX_OVER(norm) AFX_OVER(prod) AFX_OVER(ptp) AFX_OVER(sum)
AFX_SPREAD(nanstd) AFX_SPREAD(nanvar) AFX_SPREAD(stddev) AFX_SPREAD(var)
AFX_ALONG(argsort) AFX_ALONG(cummax) AFX_ALONG(cummin) AFX_ALONG(cumprod) AFX_ALONG(cumsum)
AFX_ALONG(logcumsumexp) AFX_ALONG(sort) AFX_ALONG(unstack)
AFX_AXES(fftshift) AFX_AXES(flip) AFX_AXES(ifftshift) AFX_AXES(log_softmax) AFX_AXES(softmax)
AFX_AXES(squeeze)
AFX_INNER(dot) AFX_INNER(dotu) AFX_INNER(vdot)
AFX_PAIR(array_equal) AFX_PAIR(cross) AFX_PAIR(isin) AFX_PAIR(kron) AFX_PAIR(matmul) AFX_PAIR(outer)
AFX_LIST(column_stack) AFX_LIST(concatenate) AFX_LIST(hstack) AFX_LIST(stack) AFX_LIST(vstack)
AFX_MATRIX(cholesky) AFX_MATRIX(det) AFX_MATRIX(eig) AFX_MATRIX(eigh) AFX_MATRIX(eigvals)
AFX_MATRIX(eigvalsh) AFX_MATRIX(expm) AFX_MATRIX(inv) AFX_MATRIX(lu) AFX_MATRIX(lu_factor)
AFX_MATRIX(pinv) AFX_MATRIX(qr) AFX_MATRIX(slogdet) AFX_MATRIX(svd) AFX_MATRIX(svdvals)
AFX_DIAGONAL(diag) AFX_DIAGONAL(diagonal) AFX_DIAGONAL(tril) AFX_DIAGONAL(triu)
AFX_FFT(fft) AFX_FFT(fft2) AFX_FFT(fftn) AFX_FFT(ifft) AFX_FFT(ifft2) AFX_FFT(ifftn)
AFX_FFT(irfft) AFX_FFT(irfft2) AFX_FFT(irfftn) AFX_FFT(rfft) AFX_FFT(rfft2) AFX_FFT(rfftn)
AFX_CONV(conv1d) AFX_CONV(conv2d) AFX_CONV(conv3d)

AFX_USAGE(argpartition, "(x, rank[, axis])")
AFX_USAGE(average, "(x[, weights][, axis or axis(...)][, keepdims])")
AFX_USAGE(avg_pool, "(x, window[, {.stride, .padding}])")
AFX_USAGE(axis, "(0, 1, ...), of integers")
AFX_USAGE(bernoulli, "(p, shape[, rng]) or bernoulli(chances[, rng])")
AFX_USAGE(bincount, "(x[, weights][, minlength]), of an array of integers")
AFX_USAGE(broadcast_arrays, "(a, b, ...), of arrays")
AFX_USAGE(broadcast_to, "(x, shape)")
AFX_USAGE(cast, "<T>(x), of an array")
AFX_USAGE(categorical, "(logits[, axis][, rng]), of a floating array")
AFX_USAGE(cg, "(A, b[, {.rtol, ...}[, with_status]]), of a floating or complex b")
AFX_USAGE(cho_solve, "(cholesky(A), b)")
AFX_USAGE(choice, "(n or x, shape[, {.replace, .p}][, rng])")
AFX_USAGE(clip, "(x, low, high)")
AFX_USAGE(cond, "(A[, Norm::two])")
AFX_USAGE(convolve, "(x, filter[, ConvolveMode::same[, ConvolveMethod::fft]])")
AFX_USAGE(corrcoef, "(x[, y])")
AFX_USAGE(correlate, "(x, filter[, ConvolveMode::same[, ConvolveMethod::fft]])")
AFX_USAGE(cov, "(x[, y][, ddof(0)])")
AFX_USAGE(dct, "(x[, axis(...)][, FftNorm::ortho])")
AFX_USAGE(diff, "(x[, order[, axis]])")
AFX_USAGE(digitize, "(x, edges[, right]), of arrays")
AFX_USAGE(eigsh, "(A, k[, {.which, ...}[, with_status]]) or eigsh<T>(f, n, k, ...)")
AFX_USAGE(einsum, "(\"ij,jk->ik\", a, b), of arrays")
AFX_USAGE(eval, "(a, b, ...), of arrays, or of tuples, vectors or maps of them")
AFX_USAGE(expand_dims, "(x, axis)")
AFX_USAGE(explain, "(a, b, ...), of arrays, or of tuples, vectors or maps of them")
AFX_USAGE(fma, "(x, y, z), of which one is an array")
AFX_USAGE(from_host, "(range[, shape[, col_major]]), of a range of numbers")
AFX_USAGE(full_like, "(x, number)")
AFX_USAGE(gmres, "(A, b[, {.rtol, ...}[, with_status]]), of a floating or complex b")
AFX_USAGE(gradient, "(x[, spacing][, axis(...)]); for the derivative of a function, write grad")
AFX_USAGE(histogram, "(x[, bins[, {low, high}[, weights]]]) or histogram(x, edges[, weights])")
AFX_USAGE(idct, "(x[, axis(...)][, FftNorm::ortho])")
AFX_USAGE(interp, "(x, xp, fp[, left[, right]]), where xp and fp are arrays")
AFX_USAGE(istft, "(spectra[, {.nperseg, .noverlap, .nfft, .window}])")
AFX_USAGE(items, "(a, b, ...), of arrays of one element")
AFX_USAGE(ldexp, "(x, power), with a whole power")
AFX_USAGE(lfilter, "(b, a, x[, axis]), of arrays of one element type; a std::vector needs from_host")
AFX_USAGE(linear_recurrence, "(a, b[, axis]), where b is an array")
AFX_USAGE(lstsq, "(A, b[, cutoff][, with_status])")
AFX_USAGE(lu_solve, "(lu_factor(A), b)")
AFX_USAGE(map_coordinates, "(x, {rows, columns, ...}, order[, number or Pad::edge])")
AFX_USAGE(matrix_norm, "(A[, Norm::two])")
AFX_USAGE(matrix_power, "(A, n), with a whole n")
AFX_USAGE(matrix_rank, "(A[, tolerance])")
AFX_USAGE(max, "(x[, axis(...)][, keepdims]) or maximum(x, y)")
AFX_USAGE(max_pool, "(x, window[, {.stride, .padding}])")
AFX_USAGE(meshgrid, "(x, y, ...), of arrays")
AFX_USAGE(min, "(x[, axis(...)][, keepdims]) or minimum(x, y)")
AFX_USAGE(moveaxis, "(x, from, to)")
AFX_USAGE(multivariate_normal, "(mean, covariance[, shape[, rng]]), of arrays of one floating type")
AFX_USAGE(nan_to_num, "(x[, nan[, posinf[, neginf]]])")
AFX_USAGE(nanquantile, "(x, fraction[, axis or axis(...)][, keepdims])")
AFX_USAGE(offload, "(a, b, ...), of arrays")
AFX_USAGE(pad, "(x, widths[, number or Pad::edge])")
AFX_USAGE(partition, "(x, rank[, axis])")
AFX_USAGE(permutation, "(n or x[, rng])")
AFX_USAGE(permute, "(x, {axes...})")
AFX_USAGE(polyfit, "(x, y, degree)")
AFX_USAGE(polyval, "(coefficients, x)")
AFX_USAGE(prefetch, "(a, b, ...), of arrays")
AFX_USAGE(put_along_axis, "(variable, indices, values[, axis])")
AFX_USAGE(quantile, "(x, fraction[, axis or axis(...)][, keepdims])")
AFX_USAGE(rand_gamma, "<T>(k, shape[, rng]) or rand_gamma(ks[, rng])")
AFX_USAGE(rand_poisson, "(rate, shape[, rng]) or rand_poisson(rates[, rng])")
AFX_USAGE(randomized_svd, "(A, k[, Sketch{...}[, rng]])")
AFX_USAGE(repeat, "(x, counts[, axis]), with whole counts")
AFX_USAGE(reshape, "(x, {extents...})")
AFX_USAGE(roll, "(x, shift[, axis]) or roll(x, {shifts...}, axis(...))")
AFX_USAGE(sampled_product, "(S, U, V)")
AFX_USAGE(save_csv, "(path, x[, options])")
AFX_USAGE(save_matrix_market, "(path, A)")
AFX_USAGE(save_npy, "(path, x)")
AFX_USAGE(scatter_add, "(x, indices, values[, axis]), with integer indices")
AFX_USAGE(scatter_max, "(x, indices, values[, axis]), with integer indices")
AFX_USAGE(scatter_min, "(x, indices, values[, axis]), with integer indices")
AFX_USAGE(searchsorted, "(list, values[, Side::right])")
AFX_USAGE(sliding_window_view, "(x, window[, axis or axis(...)])")
AFX_USAGE(solve, "(A, b[, with_status]); for a sparse A, write cg or gmres")
AFX_USAGE(solve_triangular, "(A, b, Triangle::lower or Triangle::upper)")
AFX_USAGE(sparse, "(A) or sparse(rows, columns, values, shape)")
AFX_USAGE(sparse_from_csr, "(offsets, columns, values, shape)")
AFX_USAGE(split, "(x, count or {cuts...}[, axis])")
AFX_USAGE(stft, "(x[, {.nperseg, .noverlap, .nfft, .window}])")
AFX_USAGE(swapaxes, "(x, axis, axis)")
AFX_USAGE(take, "(x, indices[, axis]), with an array of integers")
AFX_USAGE(take_along_axis, "(x, indices[, axis]), with an array of integers")
AFX_USAGE(tensordot, "(a, b[, count]) or tensordot(a, b, {axes...}, {axes...})")
AFX_USAGE(tile, "(x, {counts...})")
AFX_USAGE(topk, "(x, k[, axis])")
AFX_USAGE(trapezoid, "(y[, spacing][, axis(...)])")
AFX_USAGE(tree_map, "(fn, trees...), of arrays, or of tuples, vectors or maps of them")
AFX_USAGE(unravel_index, "(positions, shape), with an array of integers")
AFX_USAGE(unwrap, "(x[, axis(...)[, period]])")
AFX_USAGE(where, "(condition, x, y); for the positions, write nonzero(condition)")

AFX_SHAPED(ones) AFX_SHAPED(rand_exponential) AFX_SHAPED(randn) AFX_SHAPED(randu) AFX_SHAPED(zeros)
AFX_TYPED(arange, "([start, ]stop[, step])")
AFX_TYPED(blackman, "(n)") AFX_TYPED(hamming, "(n)") AFX_TYPED(hanning, "(n)")
AFX_TYPED(eye, "(n)")
AFX_TYPED(fftfreq, "(n)") AFX_TYPED(rfftfreq, "(n)")
AFX_TYPED(full, "(shape, number)")
AFX_TYPED(linspace, "(start, stop, count)")
AFX_TYPED(logspace, "(start, stop, count)")
AFX_TYPED(load_csv, "(path)")
AFX_TYPED(load_matrix_market, "(path)")
AFX_TYPED(load_npy, "(path)")
AFX_TYPED(load_npz, "(path, name)")
AFX_TYPED(load_safetensors, "(path, name)")
AFX_TYPED(load_sparse_matrix_market, "(path)")
// NOLINTEND(readability-named-parameter)

#undef AFX_1
#undef AFX_2
#undef AFX_ALONG
#undef AFX_AXES
#undef AFX_CONV
#undef AFX_DIAGONAL
#undef AFX_FFT
#undef AFX_INNER
#undef AFX_LAST_RESORT
#undef AFX_LIST
#undef AFX_MATRIX
#undef AFX_OVER
#undef AFX_PAIR
#undef AFX_SHAPED
#undef AFX_SPREAD
#undef AFX_TYPED
#undef AFX_USAGE

} // namespace afx
// clang-format on
