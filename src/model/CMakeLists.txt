find_package(muparser REQUIRED)

sourcefit_module(model USES mesh)
target_link_libraries(sourcefit_model PRIVATE muparser::muparser)
