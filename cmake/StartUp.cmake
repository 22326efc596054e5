# Start-up is the dynamic linker seeking 340,000 symbols in 220 libraries, one library after another.
# sourcefit_order_libraries(TARGET) moves to the front those that define the most, in that order: deal.II,
# and what it brings. The program loads them in any case.
function(sourcefit_order_libraries target)
  set(first "")
  foreach(name deal.ii gmsh openblas TKSTEPBase trilinos_teuchosparameterlist TKBO TKIGES TKGeomAlgo stdc++ TKMath TKXSBase
               TKSTEPAttr TKernel TKV3d alglib TKGeomBase TKG3d crypto TKTopAlgo TKBool TKSTEP TKBRep petsc_real trilinos_ml
               trilinos_ifpack TKService TKLCAF TKShHealing TKFillet TKMesh TKSTEP209 TKXCAF TKG2d)
    find_library(SOURCEFIT_${name}_LIBRARY ${name} HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
    mark_as_advanced(SOURCEFIT_${name}_LIBRARY)
    if(SOURCEFIT_${name}_LIBRARY)
      string(APPEND first ",${SOURCEFIT_${name}_LIBRARY}")
    endif()
  endforeach()
  target_link_options(${target} PRIVATE "LINKER:--push-state,--no-as-needed${first},--pop-state")
endfunction()
