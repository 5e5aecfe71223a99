cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(afx REQUIRED)
add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE afx::afx)
