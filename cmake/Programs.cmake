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
