find_library(FFTW_LIBRARY fftw3 REQUIRED)

sourcefit_module(matrix_free USES inference)
target_link_libraries(sourcefit_matrix_free PRIVATE ${FFTW_LIBRARY})
