#pragma once

#include <string_view>

namespace sourcefit {

// The build embeds Chart.js and the files of report/.
extern const std::string_view chart_library;
extern const std::string_view report_script;
extern const std::string_view report_style;

}  // namespace sourcefit
