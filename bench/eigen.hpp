#pragma once

// The workloads as an Eigen user would write them. Each makes its data and its outputs, and returns
// the work to time.

#include <cstdint>
#include <functional>

namespace bench::eigen {

using std::int64_t;
using Work = std::function<void()>;

Work sigmoid(int64_t n);
Work black_scholes(int64_t n);
Work adam(int64_t n);
Work add_transposed(int64_t n);
Work stencil(int64_t n);
Work mse(int64_t n);
Work softmax(int64_t rows, int64_t columns);
Work standardize(int64_t rows, int64_t columns);
Work nearest(int64_t points, int64_t centres, int64_t features);
Work gemm(int64_t n, bool transpose_a, bool transpose_b);
Work dense_layer(int64_t rows, int64_t inputs, int64_t outputs);
Work gram(int64_t n, bool of_columns);
Work chain(int64_t n);
Work trace_product(int64_t n);
Work logistic_grad(int64_t rows, int64_t columns);
Work gemm_small();
Work rbm_step();

} // namespace bench::eigen
