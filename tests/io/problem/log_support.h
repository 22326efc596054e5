#pragma once

#include <fmt/format.h>

#include "sourcefit/io/problem/inputs.h"
#include "support/scratch.h"

namespace sourcefit::testing {

inline const std::string transient = "equation.capacity = 1\n";
inline const std::string listed = "measurements.sensors = 's.csv'\n";

/// The measurements of a table on a rod, with the notes of its reading.
struct Log : Data {
  Log(const std::string& table, const std::string& problem,
      const std::string& sensors = "name,x\nA,0.25\nB,0.75\n") {
    const Scratch scratch;
    scratch.write("d.csv", table);
    scratch.write("s.csv", sensors);
    const Inputs inputs = load_inputs(read_problem(
        scratch.write("p.toml", "domain.box = [[0, 1]]\nmeasurements.file = 'd.csv'\n" + problem)));
    Data::operator=(inputs.measurements.value());
    for (const std::string& note : inputs.notes) notes += note + "\n";
  }

  /// With −1 for a gap.
  Matrix filled() const { return values.array().isNaN().select(-1, values); }

  std::string notes;
};

}  // namespace sourcefit::testing
