find_library(GDAL_LIBRARY gdal REQUIRED)
find_path(GDAL_INCLUDE_DIR gdal.h PATH_SUFFIXES gdal REQUIRED)

sourcefit_module(io/table USES io/file)
target_include_directories(sourcefit_io_table SYSTEM PRIVATE ${GDAL_INCLUDE_DIR})
# GDAL is loaded on demand, by its soname.
file(REAL_PATH ${GDAL_LIBRARY} gdal_file)
string(REGEX MATCH "libgdal\\.so\\.[0-9]+" gdal_soname ${gdal_file})
set_source_files_properties(table_text.cpp PROPERTIES COMPILE_DEFINITIONS SOURCEFIT_GDAL_LIBRARY="${gdal_soname}")
