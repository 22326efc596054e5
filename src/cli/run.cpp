#include "engine.h"
#include "sourcefit/app/recover.h"
#include "sourcefit/base/error.h"
#include "sourcefit/regression/examples.h"
#include "sourcefit/report/run_output.h"

namespace sourcefit {

Problem problem_of(const Invocation& invocation) {
  std::vector<std::string> settings;
  if (const auto file = invocation.option("data"))
    settings.push_back(text_setting("measurements.file", *file));
  if (const auto file = invocation.option("mesh")) settings.push_back(text_setting("domain.mesh", *file));
  if (const auto value = invocation.option("diffusion")) settings.push_back("equation.diffusion=" + *value);
  if (const auto value = invocation.option("reaction")) settings.push_back("equation.reaction=" + *value);
  settings.insert(settings.end(), invocation.settings.begin(), invocation.settings.end());

  Problem problem =
      invocation.argument.empty() ? parse_problem("", settings) : read_case(invocation.argument, settings);
  if (!problem.measurements.file && !problem.measurements.count) {
    throw InputError(
        "{} has no measurements. Give a case, --data FILE, measurements.file or measurements.count.",
        problem.name);
  }
  if (problem.title.empty() && problem.measurements.file)
    problem.title = problem.measurements.file->filename();
  if (invocation.verbose && invocation.ranks.rank == 0)
    problem.fit.log = [](std::string_view line) { fmt::print(stderr, "{}\n", line); };
  return problem;
}

void run_command(const Invocation& invocation) {
  if (std::ranges::count(paper_examples(), invocation.argument, &Example::name) > 0)
    return examples_command(invocation);
  const Problem problem = problem_of(invocation);
  RunOutput output(problem, invocation.out, invocation.ranks);
  const auto receive = [&](const Recovery& recovery) {
    const std::vector<std::string>& frames = recovery.measurements->frame_names;
    for (const std::string& warning : recovery.warnings)
      invocation.warn(frames.size() > 1 && !recovery.evolution ? frames[recovery.frame] + ": " + warning
                                                               : warning);
    output.add(recovery);
  };
  recover_frames(problem, receive, invocation.progress, invocation.ranks);
  invocation.print(output.finish());
}

}  // namespace sourcefit
