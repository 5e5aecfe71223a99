# afx_embed(<target> <namespace> <header>...) defines `const char* const <namespace>::prelude_text`
# as the headers joined in order, without the lines that tie them together as files.

if(CMAKE_SCRIPT_MODE_FILE)
  set(text "")
  foreach(header IN LISTS HEADERS)
    file(READ ${header} contents)
    string(REGEX REPLACE "#(pragma once|include \"[^\"]*\")\n" "" contents "${contents}")
    string(APPEND text "${contents}")
  endforeach()
  file(WRITE ${OUTPUT} "namespace ${NAMESPACE} {\nextern const char* const prelude_text;\n"
                       "const char* const prelude_text = R\"afx(${text})afx\";\n}\n")
  return()
endif()

function(afx_embed target namespace)
  string(MAKE_C_IDENTIFIER ${namespace} name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}_prelude.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DNAMESPACE=${namespace} "-DHEADERS=${ARGN}"
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
