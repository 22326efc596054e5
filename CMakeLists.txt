cmake_minimum_required(VERSION 3.25)
project(sourcefit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Finds the source behind noisy measurements of a diffusion field")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ftree-vectorize -fvect-cost-model=dynamic -DNDEBUG")
# The libraries may go into a shared object. One flag for all targets lets them share the precompiled header.
add_compile_options(-fPIC -fno-semantic-interposition)

set(SOURCEFIT_ARCH native CACHE STRING "Value of -march; x86-64-v3 runs on any processor with AVX2")
option(SOURCEFIT_WERROR "Treat warnings as errors" OFF)
option(SOURCEFIT_TESTS "Build the tests" ON)

include(GNUInstallDirs)
include(cmake/Modules.cmake)
include(cmake/StartUp.cmake)
if(SOURCEFIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

foreach(module base mesh model fem priors inference network regression recovery verification io/file io/table io/mesh io/problem report app cli)
  add_subdirectory(src/${module})
endforeach()
include(cmake/Install.cmake)
