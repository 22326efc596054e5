#include <fmt/core.h>

#include <charconv>

#include "engine.h"
#include "sourcefit/app/recover.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/io/problem/candidates.h"
#include "sourcefit/report/suggestion_output.h"

namespace sourcefit {
namespace {

Index count_of(const Invocation& invocation) {
  const std::string text = invocation.option("count").value_or("5");
  Index count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || *end != '\0' || count < 1 || count > most_suggestions)
    throw InputError("--count takes a whole number from 1 to {}, not {}.", most_suggestions, quote(text));
  return count;
}

}  // namespace

void suggest_command(const Invocation& invocation) {
  if (invocation.ranks.rank != 0) return;
  const Index count = count_of(invocation);
  const Problem problem = problem_of(invocation);
  check_can_suggest(problem);
  std::vector<std::filesystem::path> inputs = problem.files;
  std::optional<Table> table;
  if (const auto file = invocation.option("candidates")) {
    table = read_table(inputs.emplace_back(*file), TextCells::keep);
    if (table->row_count() > most_candidates)
      throw InputError("{}: has {} candidates, and the limit is {}. Thin them out.", *file,
                       table->row_count(), most_candidates);
    for (const std::string& note : table->notes) invocation.warn(note);
  }
  OutputSet files(invocation.out, inputs);
  files.claim({"suggested.csv"});

  const Recovery recovery = recover(problem, invocation.progress);
  for (const std::string& warning : recovery.warnings) invocation.warn(warning);
  const Data& measurements = *recovery.measurements;
  if (measurements.values.cols() > 1 && !recovery.evolution)
    invocation.warn("The suggestion is for the first frame, " + quote(measurements.frame_names[0]) + ".");
  const Data candidates = table ? candidates_in(*table, problem.measurements, measurements) : Data();
  const Suggestion suggestion =
      recovery.suggest(count, table ? std::optional(candidates.positions) : std::nullopt);
  if (!suggestion.outside.empty()) {
    std::vector<int> lines;
    for (const int index : suggestion.outside) lines.push_back(candidates.lines[index]);
    invocation.warn(fmt::format("{}: left out the candidates outside the mesh, on {}.", candidates.file,
                                line_list(lines)));
  }
  write_suggestion(files.stage("suggested.csv"), suggestion, measurements, candidates);
  files.commit();
  invocation.print(suggestion_text(suggestion, recovery, candidates));
  invocation.print(fmt::format("Wrote suggested.csv to {}.\n", invocation.out.string()));
}

}  // namespace sourcefit
