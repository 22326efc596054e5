find_package(VTK 9 REQUIRED COMPONENTS CommonCore CommonDataModel IOCore IOLegacy IOXML)
find_library(GMSH_LIBRARY gmsh REQUIRED)

sourcefit_module(io/mesh USES io/file mesh)
target_link_libraries(sourcefit_io_mesh PRIVATE ${VTK_LIBRARIES} ${GMSH_LIBRARY})
