# The README's example as a project of its own, by which each recipe tests its package.
cmake_minimum_required(VERSION 3.22)
project(first LANGUAGES CXX)

find_package(afx REQUIRED)
add_executable(first ../../examples/first.cpp)
target_link_libraries(first PRIVATE afx::afx)
