#include "sourcefit/app/regress.h"

#include "engine.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

RegressionOptions options_of(const Invocation& invocation) {
  const Problem problem =
      read_settings(invocation, {"seed", "fit.lambda", "fit.depth", "fit.width", "fit.members"});
  if (problem.fit.theory_lambda) throw InputError("for a table, fit.lambda is auto or a number.");
  return {.lambda = problem.fit.lambda,
          .select = !invocation.option("keep-all"),
          .depth = problem.fit.depth,
          .width = problem.fit.width,
          .members = problem.fit.members,
          .seed = problem.seed};
}

}  // namespace

void regress_command(const Invocation& invocation) {
  if (invocation.ranks.rank != 0) return;
  const auto response = invocation.option("response");
  if (!response) {
    throw InputError("name the column to fit with --response. {} has {}.", invocation.argument,
                     read_table(invocation.argument).column_list());
  }
  RegressJob job{
      invocation.argument,   *response, {}, invocation.option("unlabeled"), invocation.option("at"),
      options_of(invocation)};
  if (const auto names = invocation.option("ignore")) job.ignored = {*names};

  const TableFit fit = regress(job, invocation.out, invocation.progress);
  for (const std::string& warning : fit.warnings) invocation.warn(warning);
  invocation.print(finding(fit) + "\n");
  if (!fit.regression.selected.empty()) invocation.print("\n  importance  input\n");
  for (std::size_t k = 0; const Index input : fit.regression.selected) {
    invocation.print(fmt::format("  {:10.3g}  {}: {}\n", fit.regression.importance[input],
                                 quote(fit.data.names[input]), effect_text(fit, k++)));
  }
  invocation.print("\n");
  for (const std::string& note : fit.notes) invocation.print(note + "\n");
  invocation.print(fmt::format("Wrote predictions.csv, summary.json, model.json and report.html to {}.\n",
                               invocation.out.string()));
}

}  // namespace sourcefit
