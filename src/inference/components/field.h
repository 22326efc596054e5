#pragma once

#include "model_component.h"

namespace sourcefit {

/// A Matérn field in space and time. A steady one has all modes. A transient one has the `max_size` products
/// of a mode and a cosine that the sensors resolve best, under the shape parameters `shape` or else the
/// initial ones.
ComponentPtr make_field(const LinearizedProblem& problem, Index max_size, const Vector& shape = {});

/// The same on the unknown boundary.
ComponentPtr make_boundary_field(const LinearizedProblem& problem, Index max_size = 300);

/// A level in each region that is no stated source, all with one variance. Null if there is no such region.
ComponentPtr make_pooled_regions(const LinearizedProblem& problem);

}  // namespace sourcefit
