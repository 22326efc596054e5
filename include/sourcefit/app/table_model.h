#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sourcefit/io/table/table.h"
#include "sourcefit/regression/model.h"

namespace sourcefit {

/// How a column of a table becomes inputs: a numeric column is one, and a text column is a 0 or 1 for each
/// of its levels but the first.
struct InputColumn {
  std::string name;
  std::vector<std::string> levels;  ///< of a text column, commonest first
  double fill = 0;                  ///< of a numeric column: its median, which stands in for a missing value

  Index input_count() const { return levels.empty() ? 1 : std::ssize(levels) - 1; }
};

/// What regress saves and predict reads.
struct TableModel {
  std::string response;
  std::vector<InputColumn> columns;
  Predictor function;

  /// A numeric column's name, or NAME=LEVEL, for each input.
  std::vector<std::string> input_names() const;
};

/// The columns that can serve as inputs, but for those left out by index. A note says why another cannot.
std::vector<InputColumn> find_input_columns(const Table& table, const std::vector<std::size_t>& left_out,
                                            std::vector<std::string>& notes);

/// The columns, but for those left out, that only number the rows, by their names and their values.
std::vector<std::size_t> find_counters(const Table& table, const std::vector<std::size_t>& left_out);

/// Reads more rows of a model's inputs, without their error codes.
Table read_rows(const std::filesystem::path& file, const TableModel& model,
                std::vector<std::string>& warnings);

/// The table's rows as points. Every cell that had to be filled in is listed in a warning.
/// Throws InputError if a column is absent, unless the model is fitted and does not depend on it.
Points read_inputs(const Table& table, const TableModel& model, bool is_fitted,
                   std::vector<std::string>& warnings);

/// The value and the gradient at each row. Warns of rows that lie far outside the range of the fit.
Jet predict_rows(const Table& table, const TableModel& model, std::vector<std::string>& warnings);

/// Writes the table's inputs, the prediction and its derivative by every numeric input.
void write_predictions(const std::filesystem::path& file, const Table& table, const TableModel& model,
                       std::vector<std::string>& warnings);

void write_model(const std::filesystem::path& file, const TableModel& model);

/// Throws InputError if the file is no model, is damaged, or comes from a later version.
TableModel read_model(const std::filesystem::path& file);

}  // namespace sourcefit
