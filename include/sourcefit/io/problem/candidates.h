#pragma once

#include <filesystem>

#include "sourcefit/io/problem/problem.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/model/data.h"

namespace sourcefit {

/// The places in a table, with their lines and any labels, in the coordinates of the measurements' positions.
Data candidates_in(const Table& table, const MeasurementSettings& settings, const Data& measurements);

}  // namespace sourcefit
