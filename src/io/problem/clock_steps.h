#pragma once

#include "clock.h"

namespace sourcefit {

/// Makes the clock's values increase with the true time, so that rows share a value only if they share a
/// time. It passes midnights, undoes changes of daylight saving time, and spreads the rows that share a stamp
/// coarser than the sampling. Throws InputError at a step back that it cannot explain.
///
/// Rows that agree in `sensor_columns` form a series, whose order in the file is the evidence.
/// `reading_columns` tell a pasted copy of a row from a new one.
void resolve_clock_steps(Table& table, const Clock& clock, const ColumnList& sensor_columns,
                         const ColumnList& reading_columns, std::vector<std::string>& notes);

}  // namespace sourcefit
