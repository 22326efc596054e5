# Read by CPack as it starts.
if(CPACK_SOURCEFIT_ARCH STREQUAL "native")
  message(FATAL_ERROR "This build is tuned to this processor. Make the package with ./setup.sh package.")
endif()
