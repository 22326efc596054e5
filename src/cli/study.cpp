#include <boost/algorithm/string.hpp>
#include <charconv>

#include "engine.h"
#include "sourcefit/base/error.h"
#include "sourcefit/io/file/atomic_file.h"
#include "study_output.h"

namespace sourcefit {
namespace {

constexpr std::size_t trial_limit = 100'000;

/// Some settings, and how a legend names them.
struct Variant {
  std::string name;
  std::vector<std::string> settings;
};

std::vector<std::string> list_of(const std::string& text) {
  std::vector<std::string> items;
  boost::split(items, text, boost::is_any_of(","));
  std::vector<std::string> distinct;
  for (std::string& item : items) {
    boost::trim(item);
    if (std::ranges::find(distinct, item) == distinct.end()) distinct.push_back(item);
  }
  return distinct;
}

/// Every combination of the values of the options that were given.
std::vector<Variant> variants_of(const Invocation& invocation) {
  const std::vector<std::pair<std::string, std::string>> sweeps{{"estimator", "fit.estimator"},
                                                                {"noise", "measurements.noise"},
                                                                {"unlabelled", "fit.unlabelled"},
                                                                {"lambda", "fit.lambda"}};
  std::vector<Variant> variants{{"", invocation.settings}};
  for (const auto& [option, key] : sweeps) {
    const std::optional<std::string> values = invocation.option(option);
    if (!values) continue;
    std::vector<Variant> combined;
    for (const Variant& variant : variants) {
      for (const std::string& value : list_of(*values)) {
        if (combined.size() == trial_limit)
          throw InputError("a study is limited to {} runs. Sweep less.", trial_limit);
        combined.push_back(variant);
        combined.back().name += fmt::format("{}{} {}", variant.name.empty() ? "" : ", ", option, value);
        combined.back().settings.push_back(fmt::format("{}={}", key, value));
      }
    }
    variants = std::move(combined);
  }
  return variants;
}

std::vector<Trial> plan(const Invocation& invocation) {
  const Problem base = read_case(invocation.argument, invocation.settings);
  if (!base.truth || base.measurements.file) {
    throw InputError(
        "{}: a study samples its own readings, so it needs truth.source and no measurements.file.",
        base.name);
  }
  const std::string text = invocation.option("repeats").value_or("10");
  std::size_t repeats = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), repeats).ptr != text.data() + text.size() ||
      repeats == 0) {
    throw InputError("--repeats takes a whole number from 1.");
  }
  const std::vector<Variant> variants = variants_of(invocation);
  const std::vector<std::string> samples =
      list_of(invocation.option("samples").value_or(base.capacity ? "10,20,40,80" : "100,1000,10000"));
  if (repeats > trial_limit / variants.size() / samples.size()) {
    throw InputError("a study is limited to {} runs. Sweep less, or use fewer repeats.", trial_limit);
  }
  std::vector<Trial> trials;
  for (const Variant& variant : variants) {
    for (const std::string& count : samples) {
      std::vector<std::string> settings = variant.settings;
      settings.push_back("measurements.count=" + count);
      Problem problem = read_case(invocation.argument, settings);
      for (std::size_t repeat = 0; repeat < repeats; ++repeat, ++problem.seed) {
        trials.push_back({variant.name.empty() ? "as stated" : variant.name, problem, {}});
      }
    }
  }
  return trials;
}

}  // namespace

void study_command(const Invocation& invocation) {
  std::vector<Trial> trials = plan(invocation);
  const bool writes = invocation.ranks.rank == 0;
  const auto save = [&](bool finished) {
    OutputSet files(invocation.out, trials[0].problem.files, invocation.ranks);
    std::string text;
    if (writes) write_study_table(files.stage("study.csv"), trials);
    if (writes && finished)
      text = write_study_rates(files.stage("rates.csv"), files.stage("report.html"), trials);
    files.commit();
    return text;
  };
  OutputSet(invocation.out, trials[0].problem.files, invocation.ranks)
      .claim({"study.csv", "rates.csv", "report.html"});
  resume_study(invocation.out / "study.csv", trials);
  const auto resumed =
      std::ranges::count_if(trials, [](const Trial& trial) { return trial.result.has_value(); });
  if (resumed > 0)
    invocation.print(fmt::format("Resuming: {} of {} runs are done.\n", resumed, trials.size()));
  run_trials(
      trials, [&] { save(false); }, invocation.progress, invocation.ranks);
  invocation.print(save(true) +
                   fmt::format("Wrote {}: study.csv, rates.csv and report.html.\n", invocation.out.string()));
}

}  // namespace sourcefit
