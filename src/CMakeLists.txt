afx_sources_in(sources support ir runtime backends/cpu jit graph ops lower transforms interop io)
add_library(afx SHARED ${sources})
add_library(afx::afx ALIAS afx)

set_target_properties(afx PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
target_compile_features(afx PUBLIC cxx_std_20)
# The interpreter must round as kernels do.
target_compile_options(afx PRIVATE -ffp-contract=off -fopenmp-simd)
# Recording a statement takes hundreds of small calls, which must not go through a table.
target_compile_options(afx PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(afx PRIVATE LINKER:-Bsymbolic-functions)
# GCC cannot see that a small_vector's inline elements fit in it.
target_compile_options(afx PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
target_include_directories(afx
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(afx SYSTEM PRIVATE ${AFX_CBLAS_INCLUDE_DIR} ${AFX_LAPACKE_INCLUDE_DIR}
  ${AFX_FFTW_INCLUDE_DIR})
target_link_libraries(afx
  PUBLIC Boost::headers
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${AFX_LAPACKE_LIBRARY} BLAS::BLAS PkgConfig::AFX_LIBZIP
          $<TARGET_NAME_IF_EXISTS:PkgConfig::AFX_SLEEF> Threads::Threads ${CMAKE_DL_LIBS})

set(prelude prelude/types.hpp prelude/cast.hpp prelude/libm.hpp prelude/ops.hpp prelude/complex.hpp
            prelude/special.hpp prelude/reducers.hpp prelude/paired.hpp prelude/space.hpp prelude/sequence.hpp
            prelude/user.hpp)
afx_embed(afx afx::cpu ${prelude} backends/cpu/kernel/simd.hpp backends/cpu/kernel/fold.hpp
          backends/cpu/kernel/lanes.hpp backends/cpu/kernel/routines.hpp backends/cpu/kernel/schedule.hpp
          backends/cpu/kernel/sequence.hpp backends/cpu/kernel/batch.hpp backends/cpu/kernel/matrices.hpp)
afx_embed(afx afx::jit prelude/matrices/scalars.hpp prelude/matrices/matrix.hpp
          prelude/matrices/elimination.hpp prelude/matrices/cholesky.hpp prelude/matrices/householder.hpp
          prelude/matrices/jacobi.hpp prelude/matrices/call.hpp)
afx_embed(afx afx::jit::dual prelude/dual.hpp)
afx_embed(afx afx::jit::cpu_contraction prelude/contraction.hpp backends/cpu/kernel/contraction.hpp)
set(contraction arithmetic.cuh tile.cuh panels.cuh tensor_cores.cuh block.cuh rows.cuh schedule.cuh small_product.cuh)
list(TRANSFORM contraction PREPEND backends/cuda/kernel/contraction/)
afx_embed(afx afx::jit::gpu_contraction prelude/contraction.hpp ${contraction})

if(AFX_HAS_CUDA)
  target_sources(afx PRIVATE
    backends/cuda/backend.cpp
    backends/cuda/cublas.cpp
    backends/cuda/cublaslt.cpp
    backends/cuda/cufft.cpp
    backends/cuda/cusolver.cpp
    backends/cuda/cusparse.cpp
    backends/cuda/driver.cpp
    backends/cuda/launch.cpp
    backends/cuda/link.cpp
    backends/cuda/nvrtc.cpp
    backends/cuda/nvtx.cpp
    backends/cuda/toolkit.cpp)
  target_include_directories(afx SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_source_files_properties(backends/cuda/toolkit.cpp PROPERTIES
    COMPILE_DEFINITIONS AFX_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
  afx_embed(afx afx::cuda ${prelude} backends/cuda/kernel/lanes.cuh backends/cuda/kernel/thread_group.cuh
            backends/cuda/kernel/unaligned.cuh backends/cuda/kernel/units.cuh backends/cuda/kernel/elementwise.cuh
            backends/cuda/kernel/reduction.cuh backends/cuda/kernel/scan.cuh
            backends/cuda/kernel/schedule.cuh backends/cuda/kernel/partial_reduction.cuh
            backends/cuda/kernel/scatter.cuh backends/cuda/kernel/batch.cuh
            backends/cuda/kernel/filter.cuh
            backends/cuda/kernel/stencil.cuh backends/cuda/kernel/sequence.cuh)
  if(AFX_CUDNN_INCLUDE_DIR)
    target_sources(afx PRIVATE backends/cuda/cudnn.cpp)
    target_include_directories(afx SYSTEM PRIVATE ${AFX_CUDNN_INCLUDE_DIR})
  else()
    target_sources(afx PRIVATE backends/cuda/cudnn_absent.cpp)
  endif()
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
