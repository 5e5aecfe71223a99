add_library(afx-mpi SHARED arrays.cpp collectives.cpp rules.cpp transport.cpp world.cpp)
add_library(afx::mpi ALIAS afx-mpi)
set_target_properties(afx-mpi PROPERTIES EXPORT_NAME mpi INSTALL_RPATH $ORIGIN
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION})
target_include_directories(afx-mpi PRIVATE ..)
target_compile_options(afx-mpi PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
target_link_libraries(afx-mpi PUBLIC afx MPI::MPI_CXX PRIVATE fmt::fmt)
