# Defines sourcefit::app, which brings in every module. They are static, so their libraries are found again.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.74 COMPONENTS serialization)
find_dependency(Eigen3 3.4 NO_MODULE)
find_dependency(fmt)
find_dependency(muparser)
find_dependency(nlohmann_json 3)
find_dependency(TBB)
find_dependency(tomlplusplus 3)
find_dependency(VTK 9 COMPONENTS CommonCore CommonDataModel IOCore IOLegacy IOXML)

include(${CMAKE_CURRENT_LIST_DIR}/sourcefitTargets.cmake)
