# The package `sourcefit`, whole in build/python.
set(Python_EXECUTABLE /usr/bin/python3 CACHE FILEPATH "The interpreter that the module is built for")
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(TBB REQUIRED)
find_package(pybind11 2.10 REQUIRED CONFIG)

set(package ${PROJECT_BINARY_DIR}/python/sourcefit)
Python_add_library(sourcefit_python MODULE WITH_SOABI module.cpp long_call.cpp)
target_link_libraries(sourcefit_python PRIVATE sourcefit_app pybind11::headers TBB::tbb)
target_compile_definitions(sourcefit_python PRIVATE SOURCEFIT_VERSION="${PROJECT_VERSION}")
set_target_properties(sourcefit_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                                  CXX_VISIBILITY_PRESET hidden DEFINE_SYMBOL "")
target_link_options(sourcefit_python PRIVATE LINKER:--exclude-libs,ALL)
sourcefit_compile_options(sourcefit_python)
sourcefit_order_libraries(sourcefit_python)

file(GLOB files CONFIGURE_DEPENDS sourcefit/*.py sourcefit/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${files} ${PROJECT_SOURCE_DIR}/problems)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

if(SOURCEFIT_WHEEL)
  set(destination sourcefit)
  configure_file(METADATA.in METADATA)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/METADATA ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE.md
          DESTINATION sourcefit-${PROJECT_VERSION}.dist-info COMPONENT python)
else()
  set(destination lib/python3/dist-packages/sourcefit)
endif()
install(TARGETS sourcefit_python DESTINATION ${destination} COMPONENT python)
install(FILES ${files} DESTINATION ${destination} COMPONENT python)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/problems ${PROJECT_SOURCE_DIR}/meshes DESTINATION ${destination} COMPONENT python)

if(SOURCEFIT_TESTS)
  add_dependencies(sanitized_tests sourcefit_python)  # only compiled, with warnings as errors
  sourcefit_add_test(python COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tests/python/module.py ${PROJECT_BINARY_DIR}/sourcefit)
  set_tests_properties(python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
