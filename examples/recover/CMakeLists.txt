cmake_minimum_required(VERSION 3.25)
project(recover CXX)

find_package(sourcefit REQUIRED)
add_executable(recover main.cpp)
target_link_libraries(recover PRIVATE sourcefit::app)
