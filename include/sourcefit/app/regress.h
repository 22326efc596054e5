#pragma once

#include "sourcefit/app/table_model.h"
#include "sourcefit/regression/regression.h"

namespace sourcefit {

struct RegressJob {
  std::filesystem::path table;
  std::string response;
  std::vector<std::string> ignored;                 ///< columns that are not inputs, alone or between commas
  std::optional<std::filesystem::path> unlabelled;  ///< more rows of inputs
  std::optional<std::filesystem::path> at;          ///< the rows to predict at, if not the table's
  RegressionOptions options;
};

/// A fit, with all that its summary and its report tell.
struct TableFit {
  RegressJob job;
  RegressionData data;
  Regression regression;
  TableModel model;
  Index rows_without_response = 0;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  double seconds = 0;

  std::vector<std::string> names_of(const std::vector<Index>& inputs) const;
};

/// Fits a table that stands for the job's, and empties its error codes. Writes nothing.
TableFit fit_table(const RegressJob& job, Table& table, const Progress& progress = no_progress);

/// What summary.json holds.
std::string summary_text(const TableFit& fit);

/// Fits the table, and writes predictions.csv, summary.json, model.json and report.html to the folder.
TableFit regress(const RegressJob& job, const std::filesystem::path& folder,
                 const Progress& progress = no_progress);

/// As in "rises", "mostly falls" or "rises and falls".
const char* direction_of(const Effect& effect);

/// Two sentences: which inputs matter, and how well the fit predicts.
std::string finding(const TableFit& fit);

/// How the fit changes with the k-th selected input, as in "rises, by 0.5 a unit on average".
std::string effect_text(const TableFit& fit, std::size_t k);

void write_regression_report(const std::filesystem::path& file, const TableFit& fit);

}  // namespace sourcefit
