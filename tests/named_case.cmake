# cmake -DPROGRAM=... -DCASE=problem.toml -DOUT=folder -P named_case.cmake
# Runs a case, and holds its error to the bound that a comment in its file states.
file(READ ${CASE} text)
if(NOT text MATCHES "# Tested: the relative dual error is below ([0-9.]*[0-9])")
  message(FATAL_ERROR "${CASE} needs a line `# Tested: the relative dual error is below BOUND.`")
endif()
set(bound ${CMAKE_MATCH_1})
cmake_path(GET CASE STEM name)
execute_process(COMMAND ${PROGRAM} run ${name} --out ${OUT} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${OUT}/summary.json summary)
string(JSON error GET "${summary}" errors source_dual_h1_relative)
if(NOT error LESS bound)
  message(FATAL_ERROR "the relative dual error is ${error}, and the bound is ${bound}")
endif()
