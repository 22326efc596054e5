#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkCellTypes.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkStringOutputWindow.h>
#include <vtkUnsignedCharArray.h>
#include <vtkUnstructuredGrid.h>
#include <vtkUnstructuredGridReader.h>
#include <vtkXMLUnstructuredGridReader.h>

#include <algorithm>
#include <charconv>

#include "raw_mesh.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/input_file.h"
#include "vtk_fields.h"

namespace sourcefit {
namespace {

InputError damaged(const std::string& file) {
  return InputError(
      "{}: this is no complete VTK unstructured grid. It may be damaged or cut short; save it again.", file);
}

Shape shape_of(int type, vtkIdType points, const std::string& file) {
  switch (type) {
    case VTK_VERTEX:
    case VTK_POLY_VERTEX:
      return Shape::point;
    case VTK_LINE:
    case VTK_POLY_LINE:
    case VTK_QUADRATIC_EDGE:
    case VTK_CUBIC_LINE:
    case VTK_LAGRANGE_CURVE:
    case VTK_BEZIER_CURVE:
      return Shape::line;
    case VTK_TRIANGLE:
    case VTK_TRIANGLE_STRIP:
    case VTK_QUADRATIC_TRIANGLE:
    case VTK_BIQUADRATIC_TRIANGLE:
    case VTK_LAGRANGE_TRIANGLE:
    case VTK_BEZIER_TRIANGLE:
      return Shape::triangle;
    case VTK_QUAD:
    case VTK_PIXEL:
    case VTK_QUADRATIC_QUAD:
    case VTK_QUADRATIC_LINEAR_QUAD:
    case VTK_BIQUADRATIC_QUAD:
    case VTK_LAGRANGE_QUADRILATERAL:
    case VTK_BEZIER_QUADRILATERAL:
      return Shape::quadrilateral;
    case VTK_TETRA:
    case VTK_QUADRATIC_TETRA:
    case VTK_LAGRANGE_TETRAHEDRON:
    case VTK_BEZIER_TETRAHEDRON:
      return Shape::tetrahedron;
    case VTK_HEXAHEDRON:
    case VTK_VOXEL:
    case VTK_QUADRATIC_HEXAHEDRON:
    case VTK_BIQUADRATIC_QUADRATIC_HEXAHEDRON:
    case VTK_TRIQUADRATIC_HEXAHEDRON:
    case VTK_LAGRANGE_HEXAHEDRON:
    case VTK_BEZIER_HEXAHEDRON:
      return Shape::hexahedron;
    case VTK_WEDGE:
    case VTK_QUADRATIC_WEDGE:
    case VTK_BIQUADRATIC_QUADRATIC_WEDGE:
    case VTK_QUADRATIC_LINEAR_WEDGE:
    case VTK_LAGRANGE_WEDGE:
    case VTK_BEZIER_WEDGE:
      return Shape::prism;
    case VTK_PYRAMID:
    case VTK_QUADRATIC_PYRAMID:
    case VTK_TRIQUADRATIC_PYRAMID:
    case VTK_LAGRANGE_PYRAMID:
    case VTK_BEZIER_PYRAMID:
      return Shape::pyramid;
    case VTK_POLYGON:
      if (points > 4) refuse_cells(file, "polygons of more than four corners");
      return points == 4 ? Shape::quadrilateral : Shape::triangle;
    default:
      refuse_cells(file,
                   fmt::format("cells of type {} ({})", type, vtkCellTypes::GetClassNameFromTypeId(type)));
  }
}

/// Whether each cell is only the copy that a partition keeps of its neighbour's, or is marked as absent.
Eigen::Array<bool, Eigen::Dynamic, 1> find_ghosts(const std::map<std::string, Matrix>& fields, Index count) {
  constexpr int absent = vtkDataSetAttributes::DUPLICATECELL | vtkDataSetAttributes::REFINEDCELL |
                         vtkDataSetAttributes::HIDDENCELL;
  const auto marks = fields.find(vtkDataSetAttributes::GhostArrayName());
  if (marks == fields.end()) return Eigen::Array<bool, Eigen::Dynamic, 1>::Zero(count);
  return marks->second.row(0).array().unaryExpr(
      [](double mark) { return (std::lround(mark) & absent) != 0; });
}

/// VTK checks neither offsets nor node indices, so its accessors by cell are not safe on a damaged file.
void copy_cells(vtkUnstructuredGrid& grid, RawMesh& raw) {
  vtkDataArray* offsets = grid.GetCells()->GetOffsetsArray();
  vtkDataArray* connectivity = grid.GetCells()->GetConnectivityArray();
  vtkUnsignedCharArray* types = grid.GetCellTypesArray();
  if (types == nullptr || types->GetNumberOfValues() + 1 != offsets->GetNumberOfValues())
    throw damaged(raw.file);
  raw.element_fields = copy_fields(*grid.GetCellData(), types->GetNumberOfValues());
  const auto is_ghost = find_ghosts(raw.element_fields, types->GetNumberOfValues());
  std::vector<vtkIdType> cell_of_element;
  std::vector<int> nodes;
  for (vtkIdType cell = 0; cell < types->GetNumberOfValues(); ++cell) {
    if (is_ghost[cell]) continue;
    const double begin = offsets->GetComponent(cell, 0);
    const double end = offsets->GetComponent(cell + 1, 0);
    if (begin < 0 || end <= begin || end > static_cast<double>(connectivity->GetNumberOfValues()))
      throw damaged(raw.file);
    const int type = types->GetValue(cell);
    const Shape shape = shape_of(type, static_cast<vtkIdType>(end - begin), raw.file);
    if (end - begin < corner_count(shape)) throw damaged(raw.file);
    const bool is_chain = type == VTK_POLY_LINE || type == VTK_TRIANGLE_STRIP || type == VTK_POLY_VERTEX;
    nodes.resize(is_chain ? static_cast<std::size_t>(end - begin) : corner_count(shape));
    for (int corner = 0; corner < std::ssize(nodes); ++corner) {
      // Pixels and voxels list their corners row by row, not around the cell.
      const int listed = (type == VTK_PIXEL || type == VTK_VOXEL) && corner % 4 >= 2 ? corner ^ 1 : corner;
      const double node = connectivity->GetComponent(static_cast<vtkIdType>(begin) + listed, 0);
      if (node < 0 || node >= static_cast<double>(raw.nodes.size())) throw damaged(raw.file);
      nodes[corner] = static_cast<int>(node);
    }
    for (std::size_t first = 0; first + corner_count(shape) <= nodes.size(); ++first) {
      raw.add_element(shape, std::span(nodes).subspan(first));
      cell_of_element.push_back(cell);
    }
  }
  for (auto& [name, values] : raw.element_fields) values = values(Eigen::all, cell_of_element).eval();
}

/// Checks the sizes that follow the given words, before VTK allocates by them.
void check_sizes(const std::filesystem::path& file, std::initializer_list<std::string_view> words) {
  const InputFile input(file);
  const std::string_view bytes = input.bytes();
  for (const std::string_view word : words) {
    for (auto at = bytes.find(word); at != std::string_view::npos; at = bytes.find(word, at + 1)) {
      const std::string_view digits = trim(bytes.substr(at + word.size(), 40));
      std::int64_t count = 0;
      std::from_chars(digits.begin(), digits.end(), count);
      check_mesh_size(file.string(), count);
    }
  }
}

/// The text of the first of VTK's messages, without the lines that locate it in VTK's source.
std::string extract_message(const std::string& log) {
  const std::string line(trim(log.substr(std::min(log.find('\n', log.find("line ")), log.size()))));
  const std::string first = line.substr(0, line.find('\n'));
  return first.starts_with("vtk") ? first.substr(first.find(": ") + 2) : first;
}

/// VTK's readers only warn where they leave an array unfilled, so any message of theirs refuses the file.
/// This runs in a child process, which alone has its output window replaced.
template <typename Reader>
RawMesh read_grid(Reader& reader, const std::filesystem::path& file) {
  RawMesh raw;
  raw.file = file.string();
  const vtkNew<vtkStringOutputWindow> messages;
  vtkOutputWindow::SetInstance(messages);
  vtkObject::GlobalWarningDisplayOn();
  reader.SetFileName(file.c_str());
  reader.Update();
  if (!messages->GetOutput().empty()) {
    throw InputError(
        "{}: this is no complete VTK unstructured grid; VTK reports {}. The file may be cut short, or hold "
        "nan or "
        "inf as text. Save it again, as .vtu.",
        raw.file, quote(extract_message(messages->GetOutput())));
  }
  vtkUnstructuredGrid* grid = reader.GetOutput();
  if (grid == nullptr || grid->GetPoints() == nullptr || grid->GetCells() == nullptr ||
      reader.GetErrorCode() != 0)
    throw damaged(raw.file);
  raw.nodes.resize(grid->GetNumberOfPoints());
  for (vtkIdType node = 0; node < std::ssize(raw.nodes); ++node) grid->GetPoint(node, raw.nodes[node].data());
  copy_cells(*grid, raw);
  raw.node_fields = copy_fields(*grid->GetPointData(), std::ssize(raw.nodes));
  return raw;
}

RawMesh read_safely(const std::filesystem::path& file, const std::function<RawMesh()>& read) {
  // Far more than any sound file needs: a second for each 100 kB.
  const auto timeout_seconds = static_cast<unsigned>(10 + std::filesystem::file_size(file) / 100'000);
  std::optional<RawMesh> raw = run_in_isolation(file, timeout_seconds, read);
  if (!raw) throw damaged(file.string());
  find_groups(*raw);
  return std::move(*raw);
}

}  // namespace

RawMesh read_vtu(const std::filesystem::path& file) {
  check_sizes(file, {"NumberOfPoints=\"", "NumberOfCells=\""});
  return read_safely(file, [&] { return read_grid(*vtkNew<vtkXMLUnstructuredGridReader>(), file); });
}

RawMesh read_legacy_vtk(const std::filesystem::path& file) {
  check_sizes(file, {"\nPOINTS ", "\nCELLS ", "\nCELL_TYPES "});
  return read_safely(file, [&] {
    const vtkNew<vtkUnstructuredGridReader> reader;
    reader->ReadAllScalarsOn();
    reader->ReadAllVectorsOn();
    reader->ReadAllTensorsOn();
    reader->ReadAllFieldsOn();
    return read_grid(*reader, file);
  });
}

}  // namespace sourcefit
