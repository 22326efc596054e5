#pragma once

#include "columns.h"
#include "sourcefit/io/problem/inputs.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit {

/// The sensors and readings in a table.
Data load_measurements(Table table, const Problem& problem, const CoordinateSystem& system,
                       std::vector<std::string>& notes);

}  // namespace sourcefit
