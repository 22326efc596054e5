// Samples noisy readings around one leak, and finds it again.
#include <sourcefit/app/recover.h>

#include <iostream>

int main() {
  const sourcefit::Problem problem = sourcefit::parse_problem(R"toml(
    domain.box = [[0, 1], [0, 1]]
    equation.reaction = 1
    truth.source = "50 * exp(-((x - 0.3)^2 + (y - 0.6)^2) / 0.01)"
    measurements = { count = 1000, noise = 0.02 }
  )toml");
  const sourcefit::Recovery recovery = sourcefit::recover(problem);
  for (const sourcefit::Source& source : recovery.sources) {
    std::cout << "strength " << source.strength.value << " at " << source.position.transpose() << '\n';
  }
  return recovery.sources.empty() ? 1 : 0;
}
