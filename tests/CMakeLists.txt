find_package(Catch2 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)

add_library(afx-test-settings INTERFACE)
target_include_directories(afx-test-settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(afx-test-settings INTERFACE AFX_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
# The work is in the library, and references must round as kernels do.
target_compile_options(afx-test-settings INTERFACE -O0 -ffp-contract=off)
target_link_libraries(afx-test-settings INTERFACE afx::afx Catch2::Catch2 Eigen3::Eigen fmt::fmt
  nlohmann_json::nlohmann_json Threads::Threads)

afx_sources_in(sources support language range extents io interop linalg signal sparse manual engine programs fuzz
               memory transforms vocabulary contractions internal)
# These are programs of their own, or need CUDA.
list(REMOVE_ITEM sources engine/probe.cpp engine/saboteur.cpp fuzz/entry.cpp language/refusals.cpp
     internal/cards.cpp internal/cuda_source.cpp)
add_executable(afx-tests ${sources})
target_link_libraries(afx-tests PRIVATE afx-test-settings)
set_source_files_properties(linalg/host_matrix.cpp contractions/dense.cpp programs/loops.cpp PROPERTIES COMPILE_OPTIONS -O2)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Both build faster. The second hides the text of an unexpected exception, which the default build shows.
  target_compile_options(afx-tests PRIVATE -fsanitize-address-outline-instrumentation -DCATCH_CONFIG_FAST_COMPILE)
elseif(CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  target_link_options(afx-tests PRIVATE LINKER:-z,muldefs) # Its operator new goes before ours.
endif()

add_executable(afx-test-probe engine/probe.cpp)
target_link_libraries(afx-test-probe PRIVATE afx::afx Threads::Threads)
add_library(afx-test-saboteur MODULE engine/saboteur.cpp)
target_compile_features(afx-test-saboteur PRIVATE cxx_std_20)
target_link_libraries(afx-test-saboteur PRIVATE ${CMAKE_DL_LIBS})
# It is also loaded into the compiler of kernels.
target_compile_options(afx-test-saboteur PRIVATE -fno-sanitize=all)
target_link_options(afx-test-saboteur PRIVATE -fno-sanitize=all)
add_dependencies(afx-tests afx-test-probe afx-test-saboteur afx-cli)

set(cache AFX_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels)

if(Catch2_VERSION_MAJOR LESS 3)
  set(no_tests_is_failure --warn NoTests)
endif()

function(afx_suite_of program name filter)
  add_test(NAME ${name} COMMAND ${program} ${filter} ${no_tests_is_failure})
  # A kernel that does not compile would still give the right values on the CPU.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${cache};AFX_VERIFY=1;${ARGN}" SKIP_RETURN_CODE 77
    FAIL_REGULAR_EXPRESSION "using the interpreter")
endfunction()

function(afx_suite)
  afx_suite_of(afx-tests ${ARGN})
endfunction()

# One suite on every back end.
foreach(part language io interop manual linalg routes signal sparse engine growth large programs memory
             transforms rules vocabulary)
  set(filter [${part}])
  if(part STREQUAL engine)
    set(filter [engine],[fork],[impossible])
  endif()
  afx_suite(cpu.${part} ${filter} AFX_DEVICE=cpu)
  afx_suite(interpreter.${part} ${filter} AFX_DEVICE=cpu AFX_CXX=no-such-compiler)
  afx_suite(cuda.${part} ${filter} AFX_DEVICE=cuda)
endforeach()
# Each takes a minute or more, and repeats what the other way of running kernels has checked.
set_tests_properties(cpu.linalg cpu.routes cpu.rules cpu.signal cpu.transforms cpu.vocabulary interpreter.large
  PROPERTIES LABELS slow)

# The interpreter stores every product.
afx_suite(cpu.contractions [contractions] AFX_DEVICE=cpu)
afx_suite(cuda.contractions [contractions] AFX_DEVICE=cuda)

# The libraries are the same however kernels run.
afx_suite(cpu.extents [extents] AFX_DEVICE=cpu)
afx_suite(cuda.extents [extents] AFX_DEVICE=cuda)
afx_suite(cuda.extents.huge [extents] AFX_DEVICE=cuda AFX_TEST_EXTENTS=134217725,536870909,2147483645,2147483659)
set_tests_properties(cuda.extents.huge PROPERTIES LABELS slow RUN_SERIAL ON)

afx_suite(simulated.memory [memory] AFX_DEVICE=cpu AFX_TEST_SIMULATION=1000000000)
afx_suite(simulated.interop [interop],[io],[sparse] AFX_DEVICE=cpu AFX_TEST_SIMULATION=1000000000
          AFX_CXX=no-such-compiler)
set(slow_doubles AFX_DEVICE=cpu AFX_TEST_SIMULATION=8000000000 AFX_TEST_GPU=75)
afx_suite(simulated.sums [sums] ${slow_doubles})
afx_suite(simulated.routes [routes] ${slow_doubles} AFX_CXX=no-such-compiler)
afx_suite(simulated.faults [simulated] AFX_DEVICE=cpu)
# Interpreted, since each chunk's kernel would be compiled too.
set(tiny_device AFX_DEVICE=cpu AFX_TEST_SIMULATION=32768 AFX_CXX=no-such-compiler)
afx_suite(simulated.programs [programs]~[loops]~[stencils] ${tiny_device} AFX_TEST_PROGRAMS=0:400)
afx_suite(simulated.loops [programs][loops],[programs][stencils] ${tiny_device})
if(CMAKE_CXX_FLAGS MATCHES -fsanitize) # These then take minutes each.
  set_tests_properties(interpreter.linalg interpreter.rules simulated.loops simulated.sums PROPERTIES LABELS slow)
endif()
# The longest start first, so that no core is left idle at the end.
set_tests_properties(cpu.linalg cpu.language simulated.programs interpreter.engine interpreter.linalg
  PROPERTIES COST 200)
afx_suite(cpu.threads [threads],[concurrent] AFX_DEVICE=cpu)
afx_suite(cuda.threads [concurrent] AFX_DEVICE=cuda)
afx_suite(simulated.threads [threads] AFX_DEVICE=cpu AFX_TEST_SIMULATION=1000000000)
afx_suite(cpu.processes [processes] AFX_DEVICE=cpu)
afx_suite(cuda.processes [processes] AFX_DEVICE=cuda)
afx_suite(internal [internal] AFX_DEVICE=cpu)

if(AFX_HAS_CUDA)
  target_sources(afx-tests PRIVATE internal/cards.cpp internal/cuda_source.cpp)
  target_compile_definitions(afx-tests PRIVATE AFX_HAS_CUDA)
  afx_suite(nvrtc [nvrtc] AFX_DEVICE=cpu)
  set_tests_properties(nvrtc PROPERTIES COST 200)
  afx_suite(cuda.ptx [ptx] AFX_DEVICE=cuda)
  afx_suite(cuda.turing [language],[engine],[contractions],[routes] AFX_DEVICE=cuda AFX_TEST_GPU=75)
  afx_suite(cuda.ampere [contractions] AFX_DEVICE=cuda AFX_TEST_GPU=86)
endif()

if(AFX_HAS_MPI)
  target_sources(afx-tests PRIVATE mpi/arrays.cpp mpi/derivatives.cpp mpi/failures.cpp mpi/linalg.cpp)
  target_link_libraries(afx-tests PRIVATE afx::mpi)
  # Each rank's kernels differ, and compiling them all would take minutes.
  foreach(ranks 1 2 3)
    afx_mpi_test(interpreter.mpi.${ranks} ${ranks} "afx-tests;[mpi]" AFX_DEVICE=cpu AFX_CXX=no-such-compiler)
  endforeach()
  add_executable(afx-test-finalize mpi/finalize.cpp)
  target_link_libraries(afx-test-finalize PRIVATE afx::mpi)
  afx_mpi_test(interpreter.mpi.finalize 2 afx-test-finalize AFX_DEVICE=cpu AFX_CXX=no-such-compiler)
  afx_mpi_test(simulated.mpi.2 2 "afx-tests;[mpi]" AFX_DEVICE=cpu AFX_CXX=no-such-compiler
               AFX_TEST_SIMULATION=1000000000)
  foreach(ranks 1 2)
    afx_mpi_test(cuda.mpi.${ranks} ${ranks} "afx-tests;[mpi]" AFX_DEVICE=cuda)
  endforeach()
endif()

afx_unity_by_folder(afx-tests)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# What depends on the processor, in a program that takes a fifth as long to build.
if(CMAKE_CROSSCOMPILING)
  afx_sources_in(support support)
  add_executable(afx-processor-tests ${support} contractions/dense.cpp contractions/forms.cpp contractions/tiled.cpp
    engine/lanes.cpp io/float_mode.cpp io/npy.cpp language/elementwise.cpp range/elementwise.cpp)
  target_link_libraries(afx-processor-tests PRIVATE afx-test-settings)
  afx_unity_by_folder(afx-processor-tests)
  foreach(part language engine io)
    afx_suite_of(afx-processor-tests processor.${part} [${part}] AFX_DEVICE=cpu)
  endforeach()
  afx_suite_of(afx-processor-tests processor.contractions "attention is one kernel - float" AFX_DEVICE=cpu)
endif()

# Without libFuzzer's flag it is built only to be checked.
if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  add_executable(afx-fuzz fuzz/entry.cpp fuzz/readers.cpp support/folder.cpp)
  target_link_options(afx-fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(afx-fuzz OBJECT fuzz/entry.cpp)
endif()
target_include_directories(afx-fuzz PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(afx-fuzz PRIVATE afx::afx fmt::fmt nlohmann_json::nlohmann_json)

add_library(afx-refusals OBJECT language/refusals.cpp)
target_link_libraries(afx-refusals PRIVATE afx::afx)
add_test(NAME refusals COMMAND ${CMAKE_COMMAND}
  -DCXX=${CMAKE_CXX_COMPILER} "-DLIMIT=$<$<STREQUAL:${CMAKE_CXX_COMPILER_ID},Clang>:-ferror-limit=0$<SEMICOLON>-fno-caret-diagnostics>"
  "-DINCLUDES=$<TARGET_PROPERTY:afx-refusals,INCLUDE_DIRECTORIES>"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/language/refusals.cmake)

# One that lacks its tools is skipped.
function(afx_outside_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ${cache} SKIP_RETURN_CODE 77)
endfunction()

afx_outside_test(rules.names python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/transforms/test_names.py)

if(AFX_HAS_CUDA)
  afx_outside_test(nvrtc.12 ${CMAKE_CURRENT_SOURCE_DIR}/outside/with_nvrtc_12.sh
    ${PROJECT_BINARY_DIR}/nvrtc-12 $<TARGET_FILE:afx-tests> [cuda12])
endif()

add_subdirectory(outside)

foreach(kind deb tarball fetch subproject readme)
  afx_outside_test(package.${kind} ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${kind}
    ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER} "${CMAKE_CXX_FLAGS}")
endforeach()
set_tests_properties(package.fetch PROPERTIES COST 100 LABELS slow)
set_tests_properties(package.deb package.tarball package.readme PROPERTIES RESOURCE_LOCK cpack)
