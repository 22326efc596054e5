find_library(OPENBLAS_LIBRARY openblas REQUIRED)

sourcefit_module(network USES model)
target_link_libraries(sourcefit_network PRIVATE ${OPENBLAS_LIBRARY})
