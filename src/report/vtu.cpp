// VTK's writer is not used: meshio mixes up the arrays of its raw files at some sizes, and on a million
// sensors its base64 took 7 times as long as raw bytes, and its fastest zlib 20 times.

#include "sourcefit/report/vtu.h"

#include <fmt/format.h>
#include <vtkCellType.h>

#include <bit>
#include <ranges>

#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"

namespace sourcefit {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Array {
  std::string attributes;  ///< its type, name and components
  std::uint64_t bytes = 0;
  std::function<void(OutputFile&)> write;
};

template <typename Number>
void write_numbers(OutputFile& output, const Number* numbers, Index count) {
  output.write({reinterpret_cast<const char*>(numbers), count * sizeof(Number)});
}

/// An array whose values entry(item, component) are computed a block at a time, as it is written.
template <typename Number, int Components = 1, typename Entry>
Array make_array(const std::string& name, Index items, Entry entry) {
  const char* type = std::is_floating_point_v<Number> ? "Float64" : sizeof(Number) == 4 ? "Int32" : "UInt8";
  const std::string components = Components > 1 ? fmt::format(" NumberOfComponents=\"{}\"", Components) : "";
  const auto write = [=](OutputFile& output) {
    constexpr Index block_items = 1 << 14;
    std::vector<Number> block(std::min(items, block_items) * Components);
    for (Index first = 0; first < items; first += block_items) {
      const Index count = std::min(block_items, items - first);
      for (Index k = 0; k < count * Components; ++k)
        block[k] = static_cast<Number>(entry(first + k / Components, k % Components));
      write_numbers(output, block.data(), count * Components);
    }
  };
  return {fmt::format(R"(type="{}" Name="{}"{})", type, escape_markup(name), components),
          items * Components * sizeof(Number), write};
}

template <typename Number>
Array stored_array(const std::string& name, const Number* values, Index count) {
  return make_array<Number>(name, count, [=](Index item, Index) { return values[item]; });
}

Array points_array(const Points& points, const std::array<double, 3>& beyond) {
  return make_array<double, 3>("Points", points.cols(), [&points, beyond](Index point, Index axis) {
    return axis < points.rows() ? points(axis, point) : beyond[axis];
  });
}

Array field_array(const NodalField& field) {
  const Matrix& values = field.values;
  // A gradient or a flux is a vector in 1D too.
  if (values.cols() == 1 && field.name != "grad_u" && field.name != "flux")
    return stored_array(field.name, values.data(), values.rows());
  return make_array<double, 3>(field.name, values.rows(), [&](Index node, Index axis) {
    return axis < values.cols() ? values(node, axis) : 0;
  });
}

struct Grid {
  Index point_count;
  Array points;
  Index cell_count;
  Index corners;  ///< of each cell
  Array connectivity;
  std::vector<Array> fields;
  std::string shown_field;
};

void write_grid(const std::filesystem::path& file, const Grid& grid) {
  const int type = std::array{VTK_VERTEX, VTK_LINE, VTK_TRIANGLE, VTK_TETRA}[grid.corners - 1];
  std::vector<Array> arrays{
      grid.points, grid.connectivity,
      make_array<std::int32_t>("offsets", grid.cell_count,
                               [&](Index cell, Index) { return (cell + 1) * grid.corners; }),
      make_array<std::uint8_t>("types", grid.cell_count, [&](Index, Index) { return type; })};
  arrays.insert(arrays.end(), grid.fields.begin(), grid.fields.end());

  // The data go in the reverse order of their tags. meshio seeks the first tag with each offset while it
  // overwrites those it has passed, and in this order it cannot meet an overwritten one first.
  std::vector<std::string> tags(arrays.size());
  std::uint64_t offset = 0;
  for (std::size_t k = arrays.size(); k-- > 0;) {
    tags[k] =
        fmt::format("<DataArray {} format=\"appended\" offset=\"{}\"/>\n", arrays[k].attributes, offset);
    offset += sizeof offset + arrays[k].bytes;
  }
  OutputFile output(file);
  output.write(fmt::format(R"(<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian" header_type="UInt64">
<UnstructuredGrid><Piece NumberOfPoints="{}" NumberOfCells="{}">
<Points>
{}</Points><Cells>
{}{}{}</Cells><PointData Scalars="{}">
{}</PointData></Piece></UnstructuredGrid>
<AppendedData encoding="raw">
_)",
                           grid.point_count, grid.cell_count, tags[0], tags[1], tags[2], tags[3],
                           grid.shown_field, fmt::join(tags.begin() + 4, tags.end(), "")));
  for (const Array& array : arrays | std::views::reverse) {
    write_numbers(output, &array.bytes, 1);
    array.write(output);
  }
  output.write("\n</AppendedData>\n</VTKFile>\n");
  output.close();
}

void write_index(const std::filesystem::path& file, const char* type, const std::string& content) {
  write_file(
      file,
      fmt::format(
          "<?xml version=\"1.0\"?>\n<VTKFile type=\"{0}\" version=\"0.1\">\n<{0}>\n{1}</{0}>\n</VTKFile>\n",
          type, content));
}

}  // namespace

void write_vtu(const std::filesystem::path& file, const Mesh& mesh, const std::vector<NodalField>& fields) {
  std::vector<Array> arrays(fields.size());
  std::ranges::transform(fields, arrays.begin(), field_array);
  write_grid(file, {mesh.node_count(), points_array(mesh.nodes, mesh.unused_coordinates), mesh.cell_count(),
                    mesh.cells.rows(), stored_array("connectivity", mesh.cells.data(), mesh.cells.size()),
                    arrays, "source"});
}

void write_sensors_vtu(const std::filesystem::path& file, const Recovery& recovery) {
  const Data& measurements = *recovery.measurements;
  const Index count = measurements.positions.cols();
  const double* measured = measurements.values.col(recovery.frame).data();
  const std::vector<Array> fields{
      stored_array("measured", measured, count), stored_array("fit", recovery.fitted.data(), count),
      make_array<double>("residual", count, [&](Index k, Index) { return measured[k] - recovery.fitted[k]; }),
      stored_array("status", recovery.status.data(), count),
      stored_array("line",
                   measurements.frame_lines.size() > 0 ? &measurements.frame_lines(0, recovery.frame)
                                                       : measurements.lines.data(),
                   count)};
  write_grid(file, {count, points_array(measurements.positions, recovery.mesh->unused_coordinates), count, 1,
                    make_array<std::int32_t>("connectivity", count, [](Index k, Index) { return k; }), fields,
                    "residual"});
}

void write_pvtu(const std::filesystem::path& file, const std::vector<std::string>& pieces,
                const std::vector<NodalField>& fields) {
  std::string content = fmt::format("<PPoints><PDataArray {}/></PPoints>\n<PPointData Scalars=\"source\">\n",
                                    points_array({}, {}).attributes);
  for (const NodalField& field : fields)
    content += fmt::format("<PDataArray {}/>\n", field_array(field).attributes);
  content += "</PPointData>\n";
  for (const std::string& piece : pieces)
    content += fmt::format("<Piece Source=\"{}\"/>\n", escape_markup(piece));
  write_index(file, "PUnstructuredGrid", content);
}

void write_pvd(const std::filesystem::path& file, const std::vector<std::string>& steps,
               const std::vector<double>& times) {
  std::string content;
  for (std::size_t step = 0; step < steps.size(); ++step) {
    content +=
        fmt::format("<DataSet timestep=\"{}\" file=\"{}\"/>\n",
                    times.empty() ? static_cast<double>(step + 1) : times[step], escape_markup(steps[step]));
  }
  write_index(file, "Collection", content);
}

}  // namespace sourcefit
