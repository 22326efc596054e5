#include "sourcefit/regression/examples.h"

#include "engine.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/io/table/table.h"
#include "sourcefit/report/report.h"

namespace sourcefit {
namespace {

constexpr int repeats = 10;

std::vector<Example> examples_named(const std::string& name) {
  std::vector<Example> chosen;
  std::vector<std::string> known;
  for (const Example& example : paper_examples()) {
    if (name.empty() || name == example.name) chosen.push_back(example);
    known.push_back(example.name);
  }
  if (chosen.empty())
    throw InputError("no example is named {}. There are {}.", quote(name), quote_list(known));
  return chosen;
}

/// The first repeat of each method along the first input, with the others at the middle of their ranges.
void add_sections(const Example& example, const std::vector<ExampleResult>& outcomes, Report& report) {
  Points line = ((example.lower + example.upper) / 2).replicate(1, 200);
  line.row(0).setLinSpaced(example.lower[0], example.upper[0]);
  if (example.strip > 0) line.row(1).setConstant(5 * example.strip);
  Plot values{"The function", {"x1"}, {"u"}, {}};
  Plot slopes{"Its derivative by x1", {"x1"}, {"du/dx1"}, {}};
  const auto add = [&](const std::string& name, Mark mark, const Jet& jet, int colour) {
    values.series.push_back({name, mark, line.row(0), jet.value, colour});
    slopes.series.push_back({name, mark, line.row(0), jet.gradient.row(0), colour});
  };
  add("truth", Mark::dashed, example.truth(line), -1);
  for (int colour = 0; const ExampleResult& outcome : outcomes)
    add(outcome.method, Mark::line, outcome.model.evaluate(line), colour++);
  report.add(values);
  report.add(slopes);
}

}  // namespace

void examples_command(const Invocation& invocation) {
  if (invocation.ranks.rank != 0) return;
  const std::uint64_t seed = read_settings(invocation, {"seed"}).seed;
  const std::vector<Example> examples = examples_named(invocation.argument);
  OutputSet files(invocation.out, {});
  files.claim({"examples.csv", "report.html"});
  Report report("The examples of the SDORE paper",
                fmt::format("SDORE beside least squares. Errors are means over {} data sets, and the curves "
                            "show the first.",
                            repeats));
  const std::vector<std::string> header{"method", "RMS error", "gradient error", "selected exactly"};
  const auto print = [&](const std::vector<std::string>& cells) {
    invocation.print(fmt::format("  {:29}{:>10}{:>16}{:>18}\n", cells[0], cells[1], cells[2], cells[3]));
  };
  std::vector<std::pair<std::string, ExampleResult>> all;
  for (const Example& example : examples) {
    invocation.print(fmt::format("{}: {}\n", example.name, example.title));
    print(header);
    const std::vector<ExampleResult> outcomes = compare_methods(example, seed, repeats);
    std::vector<std::vector<std::string>> rows;
    for (const ExampleResult& outcome : outcomes) {
      rows.push_back({outcome.method, fmt::format("{:.3g}", outcome.rms),
                      fmt::format("{:.3g}", outcome.gradient),
                      std::isnan(outcome.exact) ? "-" : fmt::format("{:.0f}%", 100 * outcome.exact)});
      print(rows.back());
      all.emplace_back(example.name, outcome);
    }
    report.add_heading(example.title);
    report.add_table(header, rows);
    add_sections(example, outcomes, report);
  }
  write_csv(files.stage("examples.csv"), std::ssize(all),
            {{"example", {}, [&](Index k) -> std::string_view { return all[k].first; }},
             {"method", {}, [&](Index k) -> std::string_view { return all[k].second.method; }},
             {"rms", [&](Index k) { return all[k].second.rms; }},
             {"gradient", [&](Index k) { return all[k].second.gradient; }},
             {"exact", [&](Index k) { return all[k].second.exact; }}});
  report.write(files.stage("report.html"));
  files.commit();
  invocation.print(fmt::format("Wrote examples.csv and report.html to {}.\n", invocation.out.string()));
}

}  // namespace sourcefit
