set(cache AFX_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/kernels)
set(AFX_DIGITS_CSV "" CACHE FILEPATH "The UCI digits test set; if given, tests run the examples that read it")
add_subdirectory(tutorials)

foreach(example demo digits gpt2 longley)
  add_executable(afx-${example} ${example}.cpp)
  target_link_libraries(afx-${example} PRIVATE afx::afx)
endforeach()

set(AFX_LONGLEY_CSV "" CACHE FILEPATH "Longley's data; if given, a test checks afx-longley on it")
if(AFX_BUILD_TESTS)
  add_test(NAME demo COMMAND afx-demo)
  set_tests_properties(demo PROPERTIES ENVIRONMENT ${cache} PASS_REGULAR_EXPRESSION "0 kernels, 1 library call")
  if(AFX_DIGITS_CSV)
    add_test(NAME digits COMMAND afx-digits ${AFX_DIGITS_CSV})
    set_tests_properties(digits PROPERTIES ENVIRONMENT ${cache}
      PASS_REGULAR_EXPRESSION "561718.*rank: 61.*567.0065665 .*5.4932384957.*0.0661861462.*1768 of 1797")
  endif()
  if(AFX_LONGLEY_CSV) # NIST's certified coefficients.
    add_test(NAME longley COMMAND afx-longley ${AFX_LONGLEY_CSV})
    set_tests_properties(longley PROPERTIES ENVIRONMENT ${cache} PASS_REGULAR_EXPRESSION
      "15.06187227.*-0.03581917929.*-2.020229803.*-1.033226867.*-0.05110410565.*1829.151464.*-3482258.634")
  endif()
endif()
