find_package(Catch2 2 REQUIRED)

# The label `quick` is on all but the slow tests. The label `sanitize` is on the unit tests, and on `release`, which runs
# a small steady case, a transient and images.
set(SOURCEFIT_SLOW_TESTS app browser case_aquifer case_channel case_pumping case_warm_up manual python ranks recovery
                         regression CACHE INTERNAL "")
set(SOURCEFIT_SANITIZED_TESTS base mesh model fem priors inference matrix_free network regression verification io_file io_table
                              io_mesh io_problem report release CACHE INTERNAL "")
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests sourcefit)

# sourcefit_add_test(NAME COMMAND ...) adds a test with its labels. The slow ones start first.
function(sourcefit_add_test name)
  add_test(NAME ${name} ${ARGN})
  if(name IN_LIST SOURCEFIT_SLOW_TESTS)
    set_tests_properties(${name} PROPERTIES LABELS slow COST 100)
  else()
    set_tests_properties(${name} PROPERTIES LABELS quick)
  endif()
  if(name STREQUAL fem)
    # Open MPI leaks in plug-ins that it has unloaded, which no suppression can name.
    set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
  endif()
  if(name IN_LIST SOURCEFIT_SANITIZED_TESTS)
    set_property(TEST ${name} APPEND PROPERTY LABELS sanitize)
  endif()
endfunction()

add_library(sourcefit_test_main STATIC main.cpp)
target_link_libraries(sourcefit_test_main PUBLIC Catch2::Catch2)
target_compile_options(sourcefit_test_main PRIVATE -O0)

sourcefit_add_test(command_line COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_line.sh ${PROJECT_BINARY_DIR}/sourcefit)
foreach(script manual ranks study)
  sourcefit_add_test(${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh ${PROJECT_BINARY_DIR}/sourcefit)
endforeach()
sourcefit_add_test(browser COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/browser/reports.py
                              ${PROJECT_BINARY_DIR}/sourcefit ${CMAKE_CURRENT_BINARY_DIR}/browser)

sourcefit_add_test(release COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/release.py ${PROJECT_BINARY_DIR}/sourcefit)

file(GLOB cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/problems/*.toml)
foreach(case ${cases})
  cmake_path(GET case STEM name)
  sourcefit_add_test(case_${name}
           COMMAND ${CMAKE_COMMAND} -DPROGRAM=${PROJECT_BINARY_DIR}/sourcefit -DCASE=${case}
                   -DOUT=${CMAKE_CURRENT_BINARY_DIR}/${name} -P ${CMAKE_CURRENT_SOURCE_DIR}/named_case.cmake)
endforeach()
