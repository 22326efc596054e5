#include "vtk_fields.h"

#include <vtkDataArray.h>

#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// Components with names that end as XX, YY and XY do, or 11, 22 and 12, as a symmetric 3 × 3 matrix. They
/// come in many orders, and three of them would otherwise be taken for a diagonal.
std::optional<Matrix> as_named_tensor(vtkDataArray& array, const Matrix& values) {
  Matrix tensor = Matrix::Zero(9, values.cols());
  std::array<bool, 9> is_named{};
  for (int component = 0; component < values.rows(); ++component) {
    const char* written = array.GetComponentName(component);
    const std::string name = lower_case(written == nullptr ? "" : written);
    if (name.size() < 2 || values.rows() < 2) return std::nullopt;
    const auto row = std::string_view("xyz123").find(name[name.size() - 2]);
    const auto column = std::string_view("xyz123").find(name.back());
    if (std::max(row, column) > 5 || row / 3 != column / 3) return std::nullopt;
    const auto entry = static_cast<Index>(3 * (row % 3) + column % 3);
    const Index mirrored = 3 * (entry % 3) + entry / 3;
    tensor.row(entry) = values.row(component);
    if (!is_named[mirrored]) tensor.row(mirrored) = values.row(component);
    is_named[entry] = true;
  }
  return tensor;
}

/// A cell array that meshers number regions with.
struct RegionArray {
  const char* name;
  bool is_signed = true;  ///< Gmsh's sign is only the orientation in the group
};

/// In order of preference.
constexpr std::array<RegionArray, 16> region_arrays{{{"gmsh:physical", false},
                                                     {"cellentityids", false},
                                                     {"materialids"},
                                                     {"material"},
                                                     {"materialid"},
                                                     {"mat_id"},
                                                     {"region"},
                                                     {"attribute"},
                                                     {"cell_tags"},
                                                     {"familyidcell"},
                                                     {"medit:ref"},
                                                     {"nastran:ref"},
                                                     {"netgen:index"},
                                                     {"su2:tag"},
                                                     {"tetgen:ref"},
                                                     {"objectid"}}};

}  // namespace

std::map<std::string, Matrix> copy_fields(vtkFieldData& data, Index count) {
  std::map<std::string, Matrix> fields;
  for (int index = 0; index < data.GetNumberOfArrays(); ++index) {
    vtkDataArray* array = data.GetArray(index);
    if (array == nullptr || array->GetName() == nullptr || array->GetNumberOfTuples() != count) continue;
    Matrix& values = fields[array->GetName()] = Matrix(array->GetNumberOfComponents(), count);
    for (Index column = 0; column < count; ++column) array->GetTuple(column, values.col(column).data());
    if (!array->HasAComponentName()) continue;
    if (std::optional<Matrix> tensor = as_named_tensor(*array, values)) values = std::move(*tensor);
  }
  return fields;
}

void find_groups(RawMesh& raw) {
  for (const auto& [wanted, is_signed] : region_arrays) {
    for (const auto& [name, values] : raw.element_fields) {
      if (lower_case(name) != wanted || values.rows() != 1 || !(values.array().abs() < 1e9).all()) continue;
      for (int element = 0; element < values.cols(); ++element) {
        const int number = static_cast<int>(values(0, element));
        raw.groups[{dimension_of(raw.shapes[element]), is_signed ? number : std::abs(number)}]
            .elements.push_back(element);
      }
      return;
    }
  }
}

}  // namespace sourcefit
