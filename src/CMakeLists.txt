add_library(afx SHARED
  support/file.cpp
  support/index_map.cpp
  support/layout.cpp
  support/number.cpp
  support/shared_library.cpp
  support/text.cpp
  ir/function.cpp
  ir/kernel.cpp
  runtime/communicator.cpp
  runtime/context.cpp
  runtime/counters.cpp
  runtime/disk_cache.cpp
  runtime/loader.cpp
  runtime/lock.cpp
  runtime/memory/eviction.cpp
  runtime/memory/exchange.cpp
  runtime/memory/manager.cpp
  runtime/memory/pinned.cpp
  runtime/memory/pool.cpp
  runtime/memory/streams.cpp
  runtime/options.cpp
  runtime/plan.cpp
  runtime/profile.cpp
  runtime/recycled.cpp
  runtime/run/coefficient.cpp
  runtime/run/replay.cpp
  runtime/run/runner.cpp
  runtime/run/split_gemm.cpp
  runtime/run/stepwise.cpp
  runtime/run/whole.cpp
  runtime/tiles/chunked.cpp
  runtime/tiles/conveyor.cpp
  runtime/tiles/tiled_gemm.cpp
  runtime/tiles/window.cpp
  runtime/timing.cpp
  backends/cpu/backend.cpp
  backends/cpu/block_ops.cpp
  backends/cpu/fft.cpp
  backends/cpu/host_compiler.cpp
  backends/cpu/interpreter.cpp
  backends/cpu/lapack.cpp
  backends/cpu/link.cpp
  backends/cpu/sort.cpp
  backends/cpu/sparse.cpp
  backends/cpu/thread_pool.cpp
  jit/codegen/body.cpp
  jit/codegen/names.cpp
  jit/codegen/source.cpp
  jit/fuse/cuts.cpp
  jit/fuse/group.cpp
  jit/fuse/lowering.cpp
  jit/fuse/nest.cpp
  jit/fuse/stages.cpp
  jit/passes.cpp
  jit/plan/buffers.cpp
  jit/plan/chunks.cpp
  jit/plan/kernel_step.cpp
  jit/plan/schedule.cpp
  jit/plan/schedule_cpu.cpp
  jit/plan/schedule_filter.cpp
  jit/plan/schedule_gpu.cpp
  jit/plan/schedule_product.cpp
  jit/plan/steps.cpp
  jit/plan/summaries.cpp
  jit/planner.cpp
  jit/program.cpp
  jit/rewrite/blas_form.cpp
  jit/rewrite/chain.cpp
  jit/rewrite/chain_order.cpp
  jit/rewrite/distribute_update.cpp
  jit/rewrite/factor.cpp
  jit/rewrite/fold_products.cpp
  jit/rewrite/fold_transforms.cpp
  jit/rewrite/one_pass_matvec.cpp
  jit/rewrite/one_pass_variance.cpp
  jit/rewrite/route_products.cpp
  jit/rewrite/scaled.cpp
  jit/rewrite/split_factor.cpp
  jit/rewrite/tuned_products.cpp
  jit/trace.cpp
  jit/tune/race.cpp
  jit/tune/table.cpp
  jit/tune/trial.cpp
  jit/tune/tuner.cpp
  graph/backlog.cpp
  graph/build.cpp
  graph/capture.cpp
  graph/checks.cpp
  graph/evaluate.cpp
  graph/handle.cpp
  graph/node.cpp
  graph/overwrite.cpp
  graph/residence.cpp
  graph/split.cpp
  graph/transfer.cpp
  graph/traversal.cpp
  ops/compose.cpp
  ops/count.cpp
  ops/elementwise.cpp
  ops/gather.cpp
  ops/index.cpp
  ops/join.cpp
  ops/linalg/eigen.cpp
  ops/linalg/einsum.cpp
  ops/linalg/factorization.cpp
  ops/linalg/householder.cpp
  ops/linalg/least_squares.cpp
  ops/linalg/lu.cpp
  ops/linalg/matrix_function.cpp
  ops/linalg/polar.cpp
  ops/linalg/product.cpp
  ops/linalg/qr.cpp
  ops/linalg/routes.cpp
  ops/linalg/structure.cpp
  ops/linalg/subscripts.cpp
  ops/linalg/svd.cpp
  ops/linalg/system.cpp
  ops/linalg/triangular.cpp
  ops/make.cpp
  ops/random.cpp
  ops/reduce.cpp
  ops/scan.cpp
  ops/scatter.cpp
  ops/selection.cpp
  ops/signal/convolve.cpp
  ops/signal/fft.cpp
  ops/sort.cpp
  ops/sparse/arithmetic.cpp
  ops/sparse/compress.cpp
  ops/view.cpp
  interop/borrow.cpp
  interop/conditions.cpp
  interop/loan.cpp
  io/csv/load.cpp
  io/csv/records.cpp
  io/csv/save.cpp
  io/csv/spelling.cpp
  io/csv/survey.cpp
  io/elements.cpp
  io/files.cpp
  io/matrix_market.cpp
  io/npy.cpp
  io/npz.cpp
  io/number_format.cpp
  io/print.cpp
  io/sparse_market.cpp
  io/zip.cpp)
add_library(afx::afx ALIAS afx)

set_target_properties(afx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
target_compile_features(afx PUBLIC cxx_std_20)
# The interpreter must round as kernels do.
target_compile_options(afx PRIVATE -ffp-contract=off -fno-semantic-interposition -fopenmp-simd)
# GCC cannot see that a small_vector's inline elements fit in it.
target_compile_options(afx PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
target_include_directories(afx
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(afx SYSTEM PRIVATE ${AFX_CBLAS_INCLUDE_DIR} ${AFX_LAPACKE_INCLUDE_DIR}
  ${AFX_FFTW_INCLUDE_DIR})
target_link_libraries(afx
  PUBLIC Boost::headers
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${AFX_LAPACKE_LIBRARY} BLAS::BLAS ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

set(prelude prelude/types.hpp prelude/cast.hpp prelude/libm.hpp prelude/ops.hpp prelude/complex.hpp
            prelude/reducers.hpp prelude/space.hpp prelude/user.hpp)
afx_embed(afx afx::cpu ${prelude} backends/cpu/kernel/lanes.hpp backends/cpu/kernel/schedule.hpp)

if(AFX_HAS_CUDA)
  target_sources(afx PRIVATE
    backends/cuda/backend.cpp
    backends/cuda/cublas.cpp
    backends/cuda/cublaslt.cpp
    backends/cuda/cufft.cpp
    backends/cuda/cusolver.cpp
    backends/cuda/cusparse.cpp
    backends/cuda/driver.cpp
    backends/cuda/link.cpp
    backends/cuda/nvrtc.cpp
    backends/cuda/nvtx.cpp
    backends/cuda/toolkit.cpp)
  target_include_directories(afx SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(backends/cuda/toolkit.cpp PROPERTIES
    COMPILE_DEFINITIONS AFX_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  afx_embed(afx afx::cuda ${prelude} backends/cuda/kernel/lanes.cuh backends/cuda/kernel/team.cuh
            backends/cuda/kernel/schedule.cuh backends/cuda/kernel/tally.cuh
            backends/cuda/kernel/product.cuh backends/cuda/kernel/filter.cuh)
  if(AFX_NCCL_INCLUDE_DIR)
    target_sources(afx PRIVATE backends/cuda/nccl.cpp)
    target_include_directories(afx SYSTEM PRIVATE ${AFX_NCCL_INCLUDE_DIR})
  else()
    target_sources(afx PRIVATE backends/cuda/nccl_absent.cpp)
  endif()
else()
  target_sources(afx PRIVATE backends/cuda/absent.cpp)
endif()

if(AFX_HAS_CUB)
  add_library(afx-cub OBJECT backends/cuda/sort.cu)
  target_include_directories(afx-cub PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(afx-cub PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES "${AFX_CUB_ARCHITECTURES}"
                        CUDA_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  # The static runtime looks for the driver only when it is first used. Nothing else may see it.
  target_sources(afx PRIVATE $<TARGET_OBJECTS:afx-cub>)
  target_link_libraries(afx PRIVATE CUDA::cudart_static)
  target_link_options(afx PRIVATE LINKER:--exclude-libs,libcudart_static.a)
elseif(AFX_HAS_CUDA)
  target_sources(afx PRIVATE backends/cuda/sort_absent.cpp)
endif()

afx_unity_by_folder(afx)

if(AFX_HAS_MPI)
  add_subdirectory(mpi)
endif()
