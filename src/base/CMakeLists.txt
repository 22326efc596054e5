find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)

sourcefit_module(base)
target_link_libraries(sourcefit_base PUBLIC Eigen3::Eigen fmt::fmt PRIVATE TBB::tbb ${OPENBLAS_LIBRARY})
# Eigen's alignment follows the instruction set, so every user of its types needs the same flag.
target_compile_options(sourcefit_base PUBLIC -march=${SOURCEFIT_ARCH} -fno-math-errno)
target_compile_definitions(sourcefit_base PUBLIC EIGEN_DONT_PARALLELIZE)
