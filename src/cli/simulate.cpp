#include <fmt/core.h>

#include "engine.h"
#include "sourcefit/app/recover.h"
#include "sourcefit/io/file/atomic_file.h"
#include "sourcefit/report/run_output.h"
#include "sourcefit/report/vtu.h"

namespace sourcefit {

void simulate_command(const Invocation& invocation) {
  if (invocation.ranks.rank != 0) return;
  const Problem problem = read_case(invocation.argument, invocation.settings);
  OutputSet files(invocation.out, problem.files);
  files.claim({"truth.vtu", "measurements.csv"});
  if (problem.capacity) files.claim({"truth.pvd", "truth_0001.vtu"});
  const Simulation simulation = simulate(problem);
  write_vtu(files.stage("truth.vtu"), *simulation.mesh, simulation.fields);
  write_measurements(files.stage("measurements.csv"), simulation.measurements);
  std::vector<std::string> steps;
  std::vector<double> times;
  for (const Snapshot& snapshot : simulation.snapshots) {
    steps.push_back(fmt::format("truth_{:04}.vtu", steps.size() + 1));
    times.push_back(simulation.measurements.times[snapshot.frame]);
    write_vtu(files.stage(steps.back()), *simulation.mesh, snapshot.fields);
  }
  if (!steps.empty()) write_pvd(files.stage("truth.pvd"), steps, times);
  files.commit(R"(truth(\.pvd|_[0-9]+\.vtu))");
  invocation.print(
      fmt::format("Wrote {}, and measurements.csv with {} readings and noise of {:.3g}, to {}.\n",
                  steps.empty() ? "truth.vtu" : "truth.pvd", simulation.measurements.values.size(),
                  simulation.sigma, invocation.out.string()));
}

}  // namespace sourcefit
