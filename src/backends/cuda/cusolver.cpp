#include "backends/cuda/cusolver.hpp"

#include "backends/cuda/cublas.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <bit>
#include <climits>

#define AFX_IMPORT_SOLVER(real, complex)                                                           \
  AFX_IMPORT(cusolverDnS##real);                                                                   \
  AFX_IMPORT(cusolverDnD##real);                                                                   \
  AFX_IMPORT(cusolverDnC##complex);                                                                \
  AFX_IMPORT(cusolverDnZ##complex)

#define AFX_SOLVER(real, complex)                                                                  \
  ir::form_for<T>(solver().cusolverDnS##real, solver().cusolverDnD##real,                          \
                  solver().cusolverDnC##complex, solver().cusolverDnZ##complex)

namespace afx::cuda {

void check(cusolverStatus_t status) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    fail_in_library("cuSOLVER", fmt::format("status {}", static_cast<int>(status)),
                    status == CUSOLVER_STATUS_ALLOC_FAILED);
}

namespace {

struct SolverApi {
  SharedLibrary library{toolkit_library("cusolver", {11, 12})};

  AFX_IMPORT(cusolverGetVersion);
  AFX_IMPORT(cusolverDnCreate);
  AFX_IMPORT(cusolverDnDestroy);
  AFX_IMPORT(cusolverDnSetStream);
  AFX_IMPORT_SOLVER(getrf_bufferSize, getrf_bufferSize);
  AFX_IMPORT_SOLVER(getrf, getrf);
  AFX_IMPORT_SOLVER(getrs, getrs);
  AFX_IMPORT_SOLVER(laswp, laswp);
  AFX_IMPORT_SOLVER(orgqr_bufferSize, ungqr_bufferSize);
  AFX_IMPORT_SOLVER(orgqr, ungqr);
  AFX_IMPORT_SOLVER(potrfBatched, potrfBatched);
  AFX_IMPORT_SOLVER(gesvdj_bufferSize, gesvdj_bufferSize);
  AFX_IMPORT_SOLVER(gesvdj, gesvdj);
  AFX_IMPORT_SOLVER(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize);
  AFX_IMPORT_SOLVER(gesvdjBatched, gesvdjBatched);
  AFX_IMPORT(cusolverDnCreateGesvdjInfo);
  AFX_IMPORT(cusolverDnDestroyGesvdjInfo);
  AFX_IMPORT(cusolverDnXsyevBatched_bufferSize);
  AFX_IMPORT(cusolverDnXsyevBatched);
  AFX_IMPORT(cusolverDnXpotrf_bufferSize);
  AFX_IMPORT(cusolverDnXpotrf);
  AFX_IMPORT(cusolverDnXgeqrf_bufferSize);
  AFX_IMPORT(cusolverDnXgeqrf);
  AFX_IMPORT(cusolverDnXgesvd_bufferSize);
  AFX_IMPORT(cusolverDnXgesvd);
  AFX_IMPORT(cusolverDnXsyevd_bufferSize);
  AFX_IMPORT(cusolverDnXsyevd);
  AFX_IMPORT(cusolverDnXgeev_bufferSize);
  AFX_IMPORT(cusolverDnXgeev);
};

const SolverApi& solver() { return runtime::immortal<SolverApi>(); }

/// One call, on arrays of T.
template <class T> struct Call {
  using V = VendorType<T>;

  const Queue& queue;
  cusolverDnHandle_t handle;
  std::span<void* const> arrays;
  runtime::Workspace& workspace;
  cudaDataType type = data_type(detail::dtype_of<T>);
  cudaDataType real = data_type(real_type(detail::dtype_of<T>));
  cudaDataType complex = data_type(complex_type(detail::dtype_of<T>));

  V* array(int i) const { return static_cast<V*>(arrays[i]); }
  int* integers(int i) const { return static_cast<int*>(arrays[i]); }
  int* info() const { return static_cast<int*>(arrays.back()); }
  V* scratch(int64_t elements) const {
    // The older interface gives its sizes as int.
    if (elements < 0)
      throw DeviceError("cuSOLVER needs a workspace of more than 2^31 - 1 elements");
    return static_cast<V*>(workspace.reserve(int64_t{sizeof(V)} * elements));
  }

  /// The X interface: a size query and the routine, which share their leading arguments.
  template <class Query, class Routine, class... Arguments>
  void generic(Query query, Routine routine, Arguments... arguments) const {
    std::size_t device_bytes = 0;
    std::size_t host_bytes = 0;
    check(query(handle, cusolverDnParams_t{}, arguments..., type, &device_bytes, &host_bytes));
    std::vector<std::byte> host(host_bytes);
    check(routine(handle, cusolverDnParams_t{}, arguments..., type,
                  workspace.reserve(static_cast<int64_t>(device_bytes)), device_bytes, host.data(),
                  host_bytes, info()));
    if (host_bytes > 0) queue.wait();
  }

  void jacobi(const ir::Solver& call, cusolverEigMode_t mode) const {
    gesvdjInfo_t created = nullptr;
    check(solver().cusolverDnCreateGesvdjInfo(&created));
    const std::unique_ptr<gesvdjInfo, decltype(SolverApi::cusolverDnDestroyGesvdjInfo)> settings(
        created, solver().cusolverDnDestroyGesvdjInfo);
    const auto [m, n, batch] = std::array{call.m, call.n, call.batch};
    auto* const s = static_cast<decltype(std::real(T{}))*>(arrays[1]);
    // It uses the room for the vectors even if they are not wanted.
    V* const u = call.vectors ? array(2) : scratch(int64_t{m} * n * batch);
    V* const v = call.vectors ? array(3) : scratch(int64_t{n} * n * batch);
    int size = 0;
    if (call.at_once > 1) {
      check(AFX_SOLVER(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize)(
          handle, mode, m, n, array(0), m, s, u, m, v, n, &size, created, batch));
      return check(AFX_SOLVER(gesvdjBatched, gesvdjBatched)(handle, mode, m, n, array(0), m, s, u,
                                                            m, v, n, scratch(size), size, info(),
                                                            created, batch));
    }
    constexpr int thin = 1;
    check(AFX_SOLVER(gesvdj_bufferSize, gesvdj_bufferSize)(handle, mode, thin, m, n, array(0), m, s,
                                                           u, m, v, n, &size, created));
    check(AFX_SOLVER(gesvdj, gesvdj)(handle, mode, thin, m, n, array(0), m, s, u, m, v, n,
                                     scratch(size), size, info(), created));
  }

  void symmetric_eigen(const ir::Solver& call, cusolverEigMode_t mode) const {
    const auto run_by = [&](auto query, auto routine) {
      generic(query, routine, mode, CUBLAS_FILL_MODE_LOWER, call.m, type, array(0), call.m, real,
              arrays[1]);
    };
    if (call.at_once == 1)
      return run_by(solver().cusolverDnXsyevd_bufferSize, solver().cusolverDnXsyevd);
    const auto of_batch = [&](auto function) {
      return [=](auto... arguments) { return function(arguments..., call.batch); };
    };
    run_by(of_batch(solver().cusolverDnXsyevBatched_bufferSize),
           of_batch(solver().cusolverDnXsyevBatched));
  }

  void run(const ir::Solver& call) const {
    const int m = call.m;
    const int n = call.n;
    V* const a = array(0);
    const auto mode = call.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    int size = 0;
    switch (call.routine) {
    case ir::Routine::getrf:
      check(AFX_SOLVER(getrf_bufferSize, getrf_bufferSize)(handle, m, n, a, m, &size));
      return check(
          AFX_SOLVER(getrf, getrf)(handle, m, n, a, m, scratch(size), integers(1), info()));
    case ir::Routine::getrs:
      return check(AFX_SOLVER(getrs, getrs)(handle, flag(call.op), m, n, array(1), m, integers(2),
                                            a, m, info()));
    case ir::Routine::laswp:
      return check(AFX_SOLVER(laswp, laswp)(handle, n, a, m, 1, call.k, integers(1), 1));
    case ir::Routine::orgqr:
      check(AFX_SOLVER(orgqr_bufferSize, ungqr_bufferSize)(handle, m, n, n, a, m, array(1), &size));
      return check(
          AFX_SOLVER(orgqr, ungqr)(handle, m, n, n, a, m, array(1), scratch(size), size, info()));
    case ir::Routine::potrf:
      if (call.at_once > 1)
        return check(AFX_SOLVER(potrfBatched, potrfBatched)(
            handle, CUBLAS_FILL_MODE_LOWER, m, static_cast<V**>(arrays[0]), m, info(), call.batch));
      return generic(solver().cusolverDnXpotrf_bufferSize, solver().cusolverDnXpotrf,
                     CUBLAS_FILL_MODE_LOWER, m, type, a, m);
    case ir::Routine::geqrf:
      return generic(solver().cusolverDnXgeqrf_bufferSize, solver().cusolverDnXgeqrf, m, n, type, a,
                     m, type, array(1));
    case ir::Routine::gesvd: {
      const char job = call.vectors ? 'S' : 'N';
      const auto vectors = [&](int i) { return call.vectors ? array(i) : nullptr; };
      return generic(solver().cusolverDnXgesvd_bufferSize, solver().cusolverDnXgesvd, job, job, m,
                     n, type, a, m, real, arrays[1], type, vectors(2), m, type, vectors(3), n);
    }
    case ir::Routine::geev:
      return generic(solver().cusolverDnXgeev_bufferSize, solver().cusolverDnXgeev,
                     CUSOLVER_EIG_MODE_NOVECTOR, mode, m, type, a, m, complex, arrays[1], type,
                     nullptr, m, type, call.vectors ? array(2) : nullptr, m);
    case ir::Routine::trsm_lower:
    case ir::Routine::trsm_upper:
    case ir::Routine::sort: return; // These are for cuBLAS and CUB.
    case ir::Routine::gesvj: return jacobi(call, mode);
    case ir::Routine::syevd: return symmetric_eigen(call, mode);
    }
  }
};

} // namespace

Cusolver::Cusolver(const Queue& queue) : queue_(queue) {
  const Queue::Entered entered(queue_);
  check(solver().cusolverDnCreate(&handle_));
  check(solver().cusolverDnSetStream(handle_, queue_.stream()));
}

Cusolver::~Cusolver() { solver().cusolverDnDestroy(handle_); }

std::string Cusolver::version() {
  int number = 0;
  check(solver().cusolverGetVersion(&number));
  return fmt::format("cuSOLVER {}.{}.{}", number / 1000, number % 1000 / 100, number % 100);
}

void Cusolver::solve(const ir::Solver& call, std::span<void* const> arrays,
                     runtime::Workspace& workspace) const {
  const Queue::Entered entered(queue_);
  // Not every routine writes `info` when it succeeds.
  cuda::check(driver().cuMemsetD32Async(std::bit_cast<CUdeviceptr>(arrays.back()), 0, call.batch,
                                        queue_.stream()),
              "clear memory");
  ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
    Call<T>{queue_, handle_, arrays, workspace}.run(call);
  });
}

} // namespace afx::cuda
