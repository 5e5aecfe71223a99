foreach(example demo digits)
  add_executable(afx-${example} ${example}.cpp)
  target_link_libraries(afx-${example} PRIVATE afx::afx)
endforeach()
