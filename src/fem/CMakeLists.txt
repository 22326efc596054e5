find_package(deal.II 9.4 REQUIRED)
find_library(CHOLMOD_LIBRARY cholmod REQUIRED)
find_library(UMFPACK_LIBRARY umfpack REQUIRED)
find_path(CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse REQUIRED)

sourcefit_module(fem USES model)
file(GLOB nested_sources CONFIGURE_DEPENDS observations/*.cpp terms/*.cpp)
target_sources(sourcefit_fem PRIVATE ${nested_sources})
target_include_directories(sourcefit_fem SYSTEM PRIVATE ${DEAL_II_INCLUDE_DIRS} ${CHOLMOD_INCLUDE_DIR})
# deal_ii_setup_target would override the optimisation flags, so the libraries are linked by name.
# GSL's slow CBLAS, which deal.II brings, would shadow OpenBLAS: it stays an indirect dependency.
list(FILTER DEAL_II_LIBRARIES_RELEASE EXCLUDE REGEX "libgsl")
target_link_libraries(sourcefit_fem PRIVATE ${DEAL_II_LIBRARIES_RELEASE} ${CHOLMOD_LIBRARY} ${UMFPACK_LIBRARY} gomp)
