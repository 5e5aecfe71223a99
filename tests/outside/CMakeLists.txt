# Tests against other libraries, compilers and languages.

function(afx_skipped_test name)
  afx_outside_test(${name} sh -c "exit 77")
endfunction()

# A sanitized library can be neither loaded by Python nor linked by another compiler.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  return()
endif()

foreach(candidate python3 /usr/bin/python3)
  execute_process(COMMAND ${candidate} -c "import scipy" RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    set(python ${candidate})
    break()
  endif()
endforeach()
find_path(AFX_DLPACK_INCLUDE_DIR dlpack/dlpack.h)

add_library(afx-test-bridge MODULE bridge.cpp)
target_link_libraries(afx-test-bridge PRIVATE afx::afx)
target_compile_options(afx-test-bridge PRIVATE -O0)
if(AFX_DLPACK_INCLUDE_DIR)
  target_include_directories(afx-test-bridge SYSTEM PRIVATE ${AFX_DLPACK_INCLUDE_DIR})
endif()
foreach(subject files dlpack scipy)
  if(python AND (AFX_DLPACK_INCLUDE_DIR OR NOT subject STREQUAL dlpack))
    afx_outside_test(python.${subject} ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${subject}.py
                     $<TARGET_FILE:afx-test-bridge>)
  else()
    afx_skipped_test(python.${subject})
  endif()
endforeach()

set(AFX_GPT2_SAFETENSORS "" CACHE FILEPATH "GPT-2's weights; if given, a test checks afx-gpt2 on them")
if(AFX_GPT2_SAFETENSORS AND AFX_BUILD_EXAMPLES AND python)
  afx_outside_test(gpt2 ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_gpt2.py $<TARGET_FILE:afx-gpt2>
                   ${AFX_GPT2_SAFETENSORS})
endif()

add_executable(afx-test-debugged debugged.cpp)
target_link_libraries(afx-test-debugged PRIVATE afx::afx)
target_compile_options(afx-test-debugged PRIVATE -O0 -g)
afx_outside_test(gdb ${CMAKE_CURRENT_SOURCE_DIR}/with_gdb.sh ${PROJECT_SOURCE_DIR}/cli/afx_gdb.py
                 $<TARGET_FILE:afx-test-debugged>)

afx_outside_test(clang ${CMAKE_CURRENT_SOURCE_DIR}/with_clang.sh $<TARGET_FILE:afx>)

if(AFX_HAS_CUB)
  foreach(name streams crowded)
    add_executable(afx-test-${name} ${name}.cu)
    afx_cuda_program(afx-test-${name})
    afx_outside_test(cuda.${name} afx-test-${name})
  endforeach()
  set_tests_properties(cuda.crowded PROPERTIES LABELS slow RUN_SERIAL ON) # It fills the GPU.
else()
  afx_skipped_test(cuda.streams)
endif()
