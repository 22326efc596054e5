find_package(nlohmann_json 3 REQUIRED)
find_package(VTK 9 REQUIRED COMPONENTS CommonCore CommonDataModel IOCore)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

sourcefit_module(report USES io/problem)
target_link_libraries(sourcefit_report PRIVATE nlohmann_json::nlohmann_json ${VTK_LIBRARIES})
set_source_files_properties(run_output.cpp PROPERTIES COMPILE_DEFINITIONS SOURCEFIT_VERSION="${PROJECT_VERSION}")

# A report opens offline, so the program carries its scripts and its style.
file(READ ${CHART_JS} chart_library)
set(scripts page/numbers.js page/plots.js page/scene.js page/maps.js page/page.js)
foreach(script ${scripts})
  file(READ ${script} text)
  string(APPEND report_script "${text}")
endforeach()
file(READ page/report.css report_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CHART_JS} ${scripts} page/report.css)
configure_file(page/assets.cpp.in report_assets.cpp @ONLY)
target_sources(sourcefit_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/report_assets.cpp)
