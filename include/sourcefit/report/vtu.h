#pragma once

#include <filesystem>

#include "sourcefit/model/recovery.h"

namespace sourcefit {

/// Writes Float64 point fields on shared points. Vectors get three components.
void write_vtu(const std::filesystem::path& file, const Mesh& mesh, const std::vector<NodalField>& fields);

/// Writes each sensor as a vertex with the fields measured, fit, residual, status and line.
void write_sensors_vtu(const std::filesystem::path& file, const Recovery& recovery);

/// Writes the index of a mesh's pieces, which are files beside it.
void write_pvtu(const std::filesystem::path& file, const std::vector<std::string>& pieces,
                const std::vector<NodalField>& fields);

/// Writes the index of a series, whose steps are files beside it. Without times, they are counted from 1.
void write_pvd(const std::filesystem::path& file, const std::vector<std::string>& steps,
               const std::vector<double>& times = {});

}  // namespace sourcefit
