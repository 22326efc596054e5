find_package(tomlplusplus 3 REQUIRED)

sourcefit_module(io/problem USES io/mesh io/table model)
target_link_libraries(sourcefit_io_problem PRIVATE tomlplusplus::tomlplusplus)
