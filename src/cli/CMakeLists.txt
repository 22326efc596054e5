find_package(Boost 1.74 REQUIRED COMPONENTS program_options)

# Two programs share the command line. `sourcefit` starts at once, and hands what computes to `sourcefit-engine`.
set(shared command.cpp command_table.cpp list.cpp main.cpp progress_bar.cpp reference.cpp)
file(GLOB commands RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM commands ${shared} front.cpp)
add_library(sourcefit_commands OBJECT ${shared})
target_link_libraries(sourcefit_commands PUBLIC sourcefit_io_problem sourcefit_regression Boost::program_options)
add_executable(sourcefit front.cpp)
add_executable(sourcefit-engine ${commands})
target_link_libraries(sourcefit PRIVATE sourcefit_commands)
target_link_options(sourcefit PRIVATE LINKER:--as-needed)
target_link_libraries(sourcefit-engine PRIVATE sourcefit_commands sourcefit_app)
add_dependencies(sourcefit sourcefit-engine)
set_target_properties(sourcefit sourcefit-engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(target sourcefit sourcefit-engine sourcefit_commands)
  sourcefit_compile_options(${target})
endforeach()
sourcefit_order_libraries(sourcefit-engine)

# The program finds its named cases from where it stands, both installed and in the build folder.
file(RELATIVE_PATH installed_problems ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sourcefit/problems)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/problems ${PROJECT_BINARY_DIR}/problems SYMBOLIC)
target_compile_definitions(sourcefit_commands PRIVATE SOURCEFIT_VERSION="${PROJECT_VERSION}"
                                                      SOURCEFIT_INSTALLED_PROBLEMS="${installed_problems}")
set_source_files_properties(study_table.cpp PROPERTIES COMPILE_DEFINITIONS SOURCEFIT_VERSION="${PROJECT_VERSION}")
