find_package(Boost 1.74 REQUIRED COMPONENTS serialization)

sourcefit_module(recovery USES matrix_free network)
target_link_libraries(sourcefit_recovery PRIVATE Boost::serialization)
