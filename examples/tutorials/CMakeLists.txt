find_package(Eigen3 3.4 REQUIRED NO_MODULE)

foreach(name 01_first_arrays 02_laziness 03_products_and_timing 04_regression_and_pca
             05_boltzmann_machine 06_k_means 07_conjugate_gradient 08_heat_equation 09_monte_carlo
             10_kalman_filters 11_larger_than_the_gpu 12_cuda_and_eigen 13_spectral_solver
             14_sparse_conjugate_gradient 16_digits_network 17_gaussian_process 18_inverse_problem)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE afx::afx)
  # The work is in the library and its kernels.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  set(data "")
  if(name MATCHES digits)
    set(data ${AFX_DIGITS_CSV})
  endif()
  if(AFX_BUILD_TESTS AND (data OR NOT name MATCHES digits))
    add_test(NAME tutorial.${name} COMMAND ${name} ${data})
    set_tests_properties(tutorial.${name} PROPERTIES ENVIRONMENT ${cache})
  endif()
endforeach()

target_link_libraries(12_cuda_and_eigen PRIVATE Eigen3::Eigen)
if(AFX_HAS_CUB)
  target_sources(12_cuda_and_eigen PRIVATE 12_own_kernel.cu)
  target_compile_definitions(12_cuda_and_eigen PRIVATE HAS_NVCC)
  afx_cuda_program(12_cuda_and_eigen)
endif()

if(AFX_HAS_MPI)
  add_executable(15_distributed_regression 15_distributed_regression.cpp)
  target_link_libraries(15_distributed_regression PRIVATE afx::mpi)
  target_compile_options(15_distributed_regression PRIVATE -O0)
  if(AFX_BUILD_TESTS)
    afx_mpi_test(tutorial.15_distributed_regression 3 15_distributed_regression)
  endif()
endif()
