find_package(Eigen3 3.4 REQUIRED NO_MODULE)

add_library(afx-bench-floors STATIC floors.cpp floors_host.cpp)
target_include_directories(afx-bench-floors SYSTEM PRIVATE ${AFX_CBLAS_INCLUDE_DIR})
target_link_libraries(afx-bench-floors PUBLIC afx::afx fmt::fmt BLAS::BLAS)

add_executable(afx-bench main.cpp expression.cpp harness.cpp fused.cpp vocabulary.cpp awkward.cpp
  products.cpp contractions.cpp factorizations.cpp signals.cpp small.cpp formulas.cpp small_matrices.cpp eigen.cpp
  programs/program.cpp programs/loops.cpp programs/models.cpp programs/simulations.cpp programs/gradients.cpp
  random/term.cpp random/shapes.cpp random/operands.cpp random/draw.cpp random/code.cpp random/record.cpp
  random/floor.cpp random/check.cpp random/survey.cpp)
target_include_directories(afx-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(afx-bench SYSTEM PRIVATE ${AFX_CBLAS_INCLUDE_DIR})
target_link_libraries(afx-bench PRIVATE afx-bench-floors Eigen3::Eigen nlohmann_json::nlohmann_json)
afx_unity_by_folder(afx-bench)

# Built here only to be checked. afx-bench compiles it again for each expression, by this command.
add_library(afx-bench-expression OBJECT expression_program.cpp)
target_link_libraries(afx-bench-expression PRIVATE afx::afx)
string(REPLACE " " "|" flags "${CMAKE_CXX_FLAGS}")
string(JOIN "|" command ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -O2
  "-I$<JOIN:$<TARGET_PROPERTY:afx-bench-expression,INCLUDE_DIRECTORIES>,|-I>"
  ${CMAKE_CURRENT_SOURCE_DIR}/expression_program.cpp $<TARGET_FILE:afx>
  -Wl,-rpath,$<TARGET_FILE_DIR:afx>)
target_compile_definitions(afx-bench PRIVATE AFX_BENCH_COMMAND="${command}")

add_executable(afx-bench-memory memory.cpp)
target_link_libraries(afx-bench-memory PRIVATE afx-bench-floors)

add_executable(afx-startup startup.cpp)
target_link_libraries(afx-startup PRIVATE afx::afx)

# The CPU peer gets the best flags there are. GCC 12 warns about its own AVX-512 headers under Eigen.
set(AFX_BENCH_ARCH native CACHE STRING "-march for the floors and the Eigen side of afx-bench")
set_source_files_properties(eigen.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=${AFX_BENCH_ARCH};$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>"
  COMPILE_DEFINITIONS EIGEN_USE_BLAS)
set_source_files_properties(floors_host.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=${AFX_BENCH_ARCH};-ffp-contract=fast")

# The floors call CUDA directly, so that nothing of afx is in them. They are a module of their own, so
# that afx-bench starts without CUDA.
if(AFX_HAS_CUDA AND TARGET CUDA::cublas)
  add_library(afx-bench-cuda MODULE floors_cuda.cpp)
  target_link_libraries(afx-bench-cuda PRIVATE CUDA::cudart CUDA::cublas)
  target_compile_features(afx-bench-cuda PRIVATE cxx_std_20)
  add_dependencies(afx-bench-floors afx-bench-cuda)
  target_compile_definitions(afx-bench-floors PRIVATE AFX_BENCH_CUDA_MODULE="$<TARGET_FILE_NAME:afx-bench-cuda>")
  target_link_libraries(afx-bench-floors PRIVATE ${CMAKE_DL_LIBS})
endif()

if(AFX_BUILD_TESTS)
  add_test(NAME bench COMMAND afx-bench --check)
  add_test(NAME bench.interpreted COMMAND afx-bench --check)
  set_tests_properties(bench PROPERTIES LABELS slow)
  set_tests_properties(bench.interpreted PROPERTIES ENVIRONMENT "AFX_DEVICE=cpu;AFX_CXX=no-such-compiler")
  add_test(NAME bench.random COMMAND afx-bench --random 1:4 --check)
  add_test(NAME bench.memory COMMAND afx-bench-memory --check)
  add_test(NAME bench.expression COMMAND afx-bench --expression "sum(A.t() * x, 0)" A=Matrix<double>:30x20 x=Vector<double>:30)
  set_tests_properties(bench.expression PROPERTIES PASS_REGULAR_EXPRESSION "plan on .*fused .* unfused")
  set_tests_properties(bench bench.random bench.memory bench.expression PROPERTIES ENVIRONMENT AFX_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/kernels)
endif()
