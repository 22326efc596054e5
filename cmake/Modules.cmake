# sourcefit_module(NAME [USES module...]) builds src/NAME/*.cpp as sourcefit_NAME, and tests/NAME/*.cpp
# as test_NAME. A module sees the headers of only those it uses, so a wrong include fails to build.
function(sourcefit_module folder)
  string(REPLACE / _ name ${folder})
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/*.cpp)
  add_library(sourcefit_${name} STATIC ${sources})

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/sourcefit/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/sourcefit/${folder} ${view}/sourcefit/${folder} SYMBOLIC)
  target_include_directories(sourcefit_${name} PUBLIC $<BUILD_INTERFACE:${view}> $<INSTALL_INTERFACE:include>)
  list(TRANSFORM arg_USES REPLACE / _)
  list(TRANSFORM arg_USES PREPEND sourcefit_)
  target_link_libraries(sourcefit_${name} PUBLIC ${arg_USES})
  sourcefit_compile_options(sourcefit_${name})
  target_compile_features(sourcefit_${name} PUBLIC cxx_std_20)
  set_target_properties(sourcefit_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS sourcefit_${name} EXPORT sourcefitTargets)

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(SOURCEFIT_TESTS AND tests)
    add_executable(test_${name} ${tests})
    target_link_libraries(test_${name} PRIVATE sourcefit_${name} sourcefit_test_main)
    target_compile_definitions(test_${name} PRIVATE SOURCEFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_compile_options(test_${name} PRIVATE -O1)
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    sourcefit_compile_options(test_${name})
    add_test(NAME ${name} COMMAND test_${name})
  endif()
endfunction()

# Warnings, and the one precompiled header, which halves the time of a typical file. g++ ignores it where
# a target's flags differ.
set(CMAKE_CXX_COMPILE_OPTIONS_INVALID_PCH "")
function(sourcefit_compile_options target)
  if(target STREQUAL "sourcefit_base")
    target_precompile_headers(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
  else()
    target_precompile_headers(${target} REUSE_FROM sourcefit_base)
  endif()
  # g++ 12 reports uninitialised values and array bounds inside Eigen's vector intrinsics.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-uninitialized -Wno-maybe-uninitialized -Wno-array-bounds
                                           $<$<BOOL:${SOURCEFIT_WERROR}>:-Werror>)
endfunction()
