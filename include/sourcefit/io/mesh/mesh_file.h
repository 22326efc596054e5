#pragma once

#include <filesystem>

#include "sourcefit/mesh/mesh.h"

namespace sourcefit {

/// Reads a Gmsh (2.2 or 4.1), Abaqus .inp, .vtu or .vtk file, and adds to `notes` what was done to it.
/// Nothing in the file or beside it is executed.
Mesh read_mesh(const std::filesystem::path& file, std::vector<std::string>& notes);

}  // namespace sourcefit
