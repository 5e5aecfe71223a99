find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)
# libzip's own CMake package, on Debian, refers to programs that are packaged apart from it.
find_package(PkgConfig REQUIRED)
pkg_check_modules(AFX_LIBZIP REQUIRED IMPORTED_TARGET libzip>=1.7)

set(BLA_VENDOR OpenBLAS)
find_package(BLAS REQUIRED)
find_path(AFX_CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_path(AFX_LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas REQUIRED)
find_library(AFX_LAPACKE_LIBRARY lapacke REQUIRED)

set(AFX_HAS_MPI OFF)
if(AFX_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
  set(AFX_HAS_MPI ${MPI_CXX_FOUND})
endif()

# Of these, only the headers are used. The libraries are loaded when a program first needs them.
find_path(AFX_FFTW_INCLUDE_DIR fftw3.h REQUIRED)
if(AFX_CUDA)
  find_package(CUDAToolkit 12.8 QUIET)
endif()
if(AFX_CUDA AND CUDAToolkit_FOUND)
  set(AFX_HAS_CUDA ON)
  find_path(AFX_CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_path(AFX_NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  message(STATUS "afx: CUDA back end for toolkit ${CUDAToolkit_VERSION}")
else()
  set(AFX_HAS_CUDA OFF)
  message(STATUS "afx: CPU only")
endif()

# Sorting on a GPU is CUB's, which only nvcc compiles. Programs that use afx never need nvcc.
# Code for one card runs on the later ones of its generation, and the last is also kept as PTX.
set(cub_architectures 75-real 80-real 90-real 100-real 120)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64) # A Jetson takes only code that is made for it.
  list(PREPEND cub_architectures 87-real)
endif()
if(DEFINED ENV{CUDAARCHS})
  set(cub_architectures $ENV{CUDAARCHS})
endif()
set(AFX_CUB_ARCHITECTURES "${cub_architectures}" CACHE STRING "The GPUs that sorting is compiled for")
set(AFX_HAS_CUB OFF)
if(AFX_HAS_CUDA)
  include(CheckLanguage)
  if(CUDAToolkit_NVCC_EXECUTABLE AND NOT DEFINED CMAKE_CUDA_COMPILER)
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    set(AFX_HAS_CUB ON)
  else()
    message(WARNING "afx: nvcc is missing or does not work with this compiler, so GPU arrays cannot be sorted")
  endif()
endif()

# A test that runs a program on so many ranks of this machine, whatever its number of cores.
function(afx_mpi_test name ranks command)
  list(POP_FRONT command program)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} 
           $<TARGET_FILE:${program}> ${command})
  set(permissions OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
                  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 ENVIRONMENT
    "AFX_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/kernels;OMPI_MCA_mpi_yield_when_idle=1;${permissions};${ARGN}")
endfunction()

# For the examples and tests that have kernels of their own.
function(afx_cuda_program target)
  set_target_properties(${target} PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES 75-virtual)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # It does not know that nvcc has C++20.
    target_compile_options(${target} PRIVATE -std=c++20)
  endif()
  target_link_libraries(${target} PRIVATE afx::afx CUDA::cudart_static)
endfunction()
