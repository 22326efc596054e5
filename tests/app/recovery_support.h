#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "sourcefit/app/recover.h"
#include "sourcefit/io/table/table.h"

namespace sourcefit::testing {

/// A file that is removed with this object.
class ScratchFile {
 public:
  explicit ScratchFile(const std::string& name)
      : path_(std::filesystem::temp_directory_path() / fmt::format("sourcefit-{}-{}", getpid(), name)) {}
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path_); }

  std::string path() const { return path_.string(); }

 private:
  std::filesystem::path path_;
};

inline const std::string unit_square = "[domain]\nbox = [[0, 1], [0, 1]]\ncell_size = 0.025\n";
inline const std::string screened = "[equation]\nreaction = 2\n";

inline std::string truth_of(const std::string& source) {
  return fmt::format("[truth]\nsource = \"{}\"\n", source);
}

inline std::string sampled(int count, double noise) {
  return fmt::format("[measurements]\ncount = {}\nnoise = {}\n", count, noise);
}

/// Recovers the source from the given readings. `text` is a problem file without [measurements].
inline Recovery recover_from(const std::string& text, const Data& measurements,
                             std::vector<std::string> settings = {}) {
  const ScratchFile file("readings.csv");
  std::vector<CsvColumn> columns;
  for (Index axis = 0; axis < measurements.positions.rows(); ++axis) {
    columns.push_back(
        {std::string(1, "xyz"[axis]), [&, axis](Index row) { return measurements.positions(axis, row); }});
  }
  columns.push_back({"u", [&](Index row) { return measurements.values(row, 0); }});
  settings.emplace_back("measurements.value=u");
  if (measurements.sigma.size() > 0) {
    columns.push_back({"sigma", [&](Index row) { return measurements.sigma[row]; }});
    settings.emplace_back("measurements.sigma=sigma");
  }
  write_csv(file.path(), measurements.positions.cols(), columns);
  return recover(parse_problem(fmt::format("{}[measurements]\nfile = '{}'\n", text, file.path()), settings));
}

inline Vector field_of(const Recovery& recovery, const std::string& name) {
  const auto field = std::ranges::find(recovery.fields, name, &NodalField::name);
  REQUIRE(field != recovery.fields.end());
  return field->values;
}

inline bool warns_of(const Recovery& recovery, const std::string& words) {
  return std::ranges::any_of(recovery.warnings,
                             [&](const std::string& text) { return text.find(words) != std::string::npos; });
}

inline double error_of(const Recovery& recovery) { return recovery.errors.value().source_dual_h1_relative; }

/// A Gmsh file of a triangle mesh.
inline void write_mesh(const ScratchFile& file, const Mesh& mesh) {
  std::ofstream out(file.path());
  out << "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" << mesh.node_count() << '\n';
  for (Index node = 0; node < mesh.node_count(); ++node) {
    out << fmt::format("{} {} {} {}\n", node + 1, mesh.nodes(0, node), mesh.nodes(1, node),
                       is_surface(mesh) ? mesh.nodes(2, node) : 0);
  }
  out << "$EndNodes\n$Elements\n" << mesh.cell_count() << '\n';
  for (Index cell = 0; cell < mesh.cell_count(); ++cell) {
    const Eigen::Vector3i corners = mesh.cells.col(cell).array() + 1;
    out << fmt::format("{} 2 0 {} {} {}\n", cell + 1, corners[0], corners[1], corners[2]);
  }
  out << "$EndElements\n";
}

}  // namespace sourcefit::testing
