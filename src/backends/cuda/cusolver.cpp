#include "backends/cuda/cusolver.hpp"

#include "backends/cuda/cublas.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <bit>

#define AFX_IMPORT_FORMS(real, complex)                                                            \
  AFX_IMPORT(cusolverDnS##real);                                                                   \
  AFX_IMPORT(cusolverDnD##real);                                                                   \
  AFX_IMPORT(cusolverDnC##complex);                                                                \
  AFX_IMPORT(cusolverDnZ##complex)

#define AFX_FORM(real, complex)                                                                    \
  ir::form_for<T>(api().cusolverDnS##real, api().cusolverDnD##real, api().cusolverDnC##complex,    \
                  api().cusolverDnZ##complex)

namespace afx::cuda {
namespace {

struct Api {
  SharedLibrary library{toolkit_library("cusolver", CUSOLVER_VER_MAJOR)};

  AFX_IMPORT(cusolverGetVersion);
  AFX_IMPORT(cusolverDnCreate);
  AFX_IMPORT(cusolverDnDestroy);
  AFX_IMPORT(cusolverDnSetStream);
  AFX_IMPORT_FORMS(getrf_bufferSize, getrf_bufferSize);
  AFX_IMPORT_FORMS(getrf, getrf);
  AFX_IMPORT_FORMS(getrs, getrs);
  AFX_IMPORT_FORMS(laswp, laswp);
  AFX_IMPORT_FORMS(orgqr_bufferSize, ungqr_bufferSize);
  AFX_IMPORT_FORMS(orgqr, ungqr);
  AFX_IMPORT_FORMS(potrfBatched, potrfBatched);
  AFX_IMPORT_FORMS(gesvdj_bufferSize, gesvdj_bufferSize);
  AFX_IMPORT_FORMS(gesvdj, gesvdj);
  AFX_IMPORT_FORMS(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize);
  AFX_IMPORT_FORMS(gesvdjBatched, gesvdjBatched);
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

const Api& api() { return runtime::immortal<Api>(); }

void check(cusolverStatus_t status) {
  if (status == CUSOLVER_STATUS_ALLOC_FAILED)
    throw OutOfMemory("there is no room on the GPU for cuSOLVER");
  if (status != CUSOLVER_STATUS_SUCCESS)
    fail<DeviceError>("cuSOLVER failed with status {}", static_cast<int>(status));
}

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
    check(api().cusolverDnCreateGesvdjInfo(&created));
    const std::unique_ptr<gesvdjInfo, decltype(Api::cusolverDnDestroyGesvdjInfo)> settings(
        created, api().cusolverDnDestroyGesvdjInfo);
    const auto [m, n, batch] = std::array{call.m, call.n, call.batch};
    auto* const s = static_cast<decltype(std::real(T{}))*>(arrays[1]);
    // It uses the room for the vectors even if they are not wanted.
    V* const u = call.vectors ? array(2) : scratch(int64_t{m} * n * batch);
    V* const v = call.vectors ? array(3) : scratch(int64_t{n} * n * batch);
    int size = 0;
    if (call.at_once > 1) {
      check(AFX_FORM(gesvdjBatched_bufferSize, gesvdjBatched_bufferSize)(
          handle, mode, m, n, array(0), m, s, u, m, v, n, &size, created, batch));
      return check(AFX_FORM(gesvdjBatched, gesvdjBatched)(handle, mode, m, n, array(0), m, s, u, m,
                                                          v, n, scratch(size), size, info(),
                                                          created, batch));
    }
    constexpr int thin = 1;
    check(AFX_FORM(gesvdj_bufferSize, gesvdj_bufferSize)(handle, mode, thin, m, n, array(0), m, s,
                                                         u, m, v, n, &size, created));
    check(AFX_FORM(gesvdj, gesvdj)(handle, mode, thin, m, n, array(0), m, s, u, m, v, n,
                                   scratch(size), size, info(), created));
  }

  void symmetric_eigen(const ir::Solver& call, cusolverEigMode_t mode) const {
    const auto run_by = [&](auto query, auto routine) {
      generic(query, routine, mode, CUBLAS_FILL_MODE_LOWER, call.m, type, array(0), call.m, real,
              arrays[1]);
    };
    if (call.at_once == 1) return run_by(api().cusolverDnXsyevd_bufferSize, api().cusolverDnXsyevd);
    const auto of_batch = [&](auto function) {
      return [=](auto... arguments) { return function(arguments..., call.batch); };
    };
    run_by(of_batch(api().cusolverDnXsyevBatched_bufferSize),
           of_batch(api().cusolverDnXsyevBatched));
  }

  void run(const ir::Solver& call) const {
    const int m = call.m;
    const int n = call.n;
    V* const a = array(0);
    const auto mode = call.vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
    int size = 0;
    switch (call.routine) {
    case ir::Routine::getrf:
      check(AFX_FORM(getrf_bufferSize, getrf_bufferSize)(handle, m, n, a, m, &size));
      return check(AFX_FORM(getrf, getrf)(handle, m, n, a, m, scratch(size), integers(1), info()));
    case ir::Routine::getrs:
      return check(AFX_FORM(getrs, getrs)(handle, flag(call.op), m, n, array(1), m, integers(2), a,
                                          m, info()));
    case ir::Routine::laswp:
      return check(AFX_FORM(laswp, laswp)(handle, n, a, m, 1, call.k, integers(1), 1));
    case ir::Routine::orgqr:
      check(AFX_FORM(orgqr_bufferSize, ungqr_bufferSize)(handle, m, n, n, a, m, array(1), &size));
      return check(
          AFX_FORM(orgqr, ungqr)(handle, m, n, n, a, m, array(1), scratch(size), size, info()));
    case ir::Routine::potrf:
      if (call.at_once > 1)
        return check(AFX_FORM(potrfBatched, potrfBatched)(
            handle, CUBLAS_FILL_MODE_LOWER, m, static_cast<V**>(arrays[0]), m, info(), call.batch));
      return generic(api().cusolverDnXpotrf_bufferSize, api().cusolverDnXpotrf,
                     CUBLAS_FILL_MODE_LOWER, m, type, a, m);
    case ir::Routine::geqrf:
      return generic(api().cusolverDnXgeqrf_bufferSize, api().cusolverDnXgeqrf, m, n, type, a, m,
                     type, array(1));
    case ir::Routine::gesvd: {
      const char job = call.vectors ? 'S' : 'N';
      const auto vectors = [&](int i) { return call.vectors ? array(i) : nullptr; };
      return generic(api().cusolverDnXgesvd_bufferSize, api().cusolverDnXgesvd, job, job, m, n,
                     type, a, m, real, arrays[1], type, vectors(2), m, type, vectors(3), n);
    }
    case ir::Routine::geev:
      return generic(api().cusolverDnXgeev_bufferSize, api().cusolverDnXgeev,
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
  check(api().cusolverDnCreate(&handle_));
  check(api().cusolverDnSetStream(handle_, queue_.stream()));
}

Cusolver::~Cusolver() { api().cusolverDnDestroy(handle_); }

std::string Cusolver::version() {
  int number = 0;
  check(api().cusolverGetVersion(&number));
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
