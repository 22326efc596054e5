#pragma once

#include <vtkFieldData.h>

#include "raw_mesh.h"

namespace sourcefit {

/// The arrays that have `count` entries: components × count.
std::map<std::string, Matrix> copy_fields(vtkFieldData& data, Index count);

/// Groups the elements by the field that numbers their regions, if there is one.
void find_groups(RawMesh& raw);

}  // namespace sourcefit
