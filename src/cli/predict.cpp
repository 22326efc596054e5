#include "engine.h"
#include "sourcefit/app/table_model.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"

namespace sourcefit {

void predict_command(const Invocation& invocation) {
  if (invocation.ranks.rank != 0) return;
  read_settings(invocation, {"seed"});
  const auto at = invocation.option("at");
  if (!at) throw InputError("give the rows to predict at with --at FILE.");
  const TableModel model = read_model(invocation.argument);
  std::vector<std::string> warnings;
  const Table table = read_rows(*at, model, warnings);
  OutputSet files(invocation.out, {invocation.argument, *at});
  files.claim({"predictions.csv"});
  write_predictions(files.stage("predictions.csv"), table, model, warnings);
  files.commit();
  for (const std::string& warning : warnings) invocation.warn(warning);
  invocation.print(fmt::format("Wrote predictions.csv, with {} at {} rows, to {}.\n", quote(model.response),
                               table.row_count(), invocation.out.string()));
}

}  // namespace sourcefit
