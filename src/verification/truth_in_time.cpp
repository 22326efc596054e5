#include "sourcefit/verification/truth_in_time.h"

#include "sourcefit/base/parallel.h"
#include "sourcefit/fem/weak_form.h"
#include "sourcefit/model/snapshots.h"

namespace sourcefit {
namespace {

/// The load of a source that is evaluated many times at the same quadrature points.
class Loader {
 public:
  explicit Loader(const Space& space) : space_(space) {
    const Mesh& mesh = *space.mesh;
    const SimplexRule rule = make_gauss_rule(mesh.dimension(), Quadrature::cubic);
    for (int cell = 0; cell < mesh.cell_count(); ++cell)
      at_.cells.insert(at_.cells.end(), rule.weights.size(), cell);
    at_.weights = rule.points.replicate(1, mesh.cell_count());
    points_ = positions_of(mesh, at_);
    weights_ = (rule.weights * cell_measures(mesh).transpose()).reshaped();
    for (Index point = 0; point < weights_.size(); ++point)
      weights_[point] *= compute_revolution_weight(mesh, points_(0, point));
  }

  Vector operator()(const Field& source) const {
    Vector values(weights_.size());
    parallel_blocks(values.size(), 4096, [&](Index begin, Index count) {
      values.segment(begin, count) =
          source(points_.middleCols(begin, count), std::span(at_.cells).subspan(begin, count)).row(0);
    });
    return assemble_point_loads(space_, at_, Vector(values.cwiseProduct(weights_)));
  }

 private:
  const Space& space_;
  Locations at_;
  Points points_;
  Vector weights_;
};

Vector field_named(const std::vector<NodalField>& fields, const char* name) {
  return std::ranges::find(fields, name, &NodalField::name)->values;
}

void add_truth(std::vector<NodalField>& fields, const Vector& source, const Vector& u) {
  const Vector error = field_named(fields, "source") - source;
  fields.insert(fields.end(), {{"source_true", source}, {"source_error", error}});
  if (u.size() > 0) fields.push_back({"u_true", u});
}

}  // namespace

void solve_truth_in_time(std::shared_ptr<const Mesh> mesh, Pde pde, const FieldInTime& source,
                         const Vector& times,
                         const std::function<void(Index, const Space&, const Vector&)>& visit,
                         const Ranks& ranks) {
  const double start = pde.initial.time.value_or(times[0]);
  const Discretisation discretisation(std::make_shared<const Geometry>(std::move(mesh), ranks),
                                      with_values_for_unknowns(std::move(pde)), 2);
  const Space& space = *discretisation.get_highest_order_equation().space;
  const Loader loader(space);
  const auto load = [&](double time) { return loader(source(time)); };
  const TransientEquation equation(discretisation, start, times[times.size() - 1]);
  TimeStepOptions steps = choose_time_steps(start, times);
  steps.tolerance /= 10;
  equation.solve(equation.compute_initial_state(load(start)), load, start, times, steps,
                 [&](Index index, const Vector& u) { visit(index, space, u); });
}

void score_evolution(Recovery& recovery, const Discretisation& discretisation, const FieldInTime& source,
                     const Matrix& states) {
  const Geometry& geometry = discretisation.get_geometry();
  std::vector<Snapshot>& snapshots = recovery.evolution.value().snapshots;
  const Index count = std::ssize(snapshots);
  const Vector times =
      Vector::NullaryExpr(count, [&](Index k) { return recovery.measurements->times[snapshots[k].frame]; });
  const Vector weights = spans_of(discretisation.pde.initial.time.value_or(times[0]), times);
  const DualNorm dual_norm(geometry, discretisation.pde);
  const SparseMatrix stiffness =
      geometry.assembler->assemble_matrix(*geometry.linear, {make_constant_field(1), make_constant_field(0)});
  const auto square = [&](const SparseMatrix& form, const Vector& field) {
    return field.dot(geometry.linear->apply_transpose(form, field));
  };

  Matrix exact(geometry.mesh->node_count(), count);
  Matrix squares = Matrix::Constant(
      5, count, std::nan(""));  // f in the dual norm, its error in that and in L2, and those of u, ∇u
  for (Index k = 0; k < count; ++k) {
    const Field truth = source(times[k]);
    std::vector<NodalField>& fields = snapshots[k].fields;
    const Errors errors = source_errors(geometry, dual_norm, field_named(fields, "source"), truth);
    const double size =
        errors.source_dual_h1 > 0 ? errors.source_dual_h1 / errors.source_dual_h1_relative : dual_norm(truth);
    squares.col(k).head<3>() = Eigen::Vector3d(size, errors.source_dual_h1, errors.source_l2).cwiseAbs2();
    exact.col(k) = evaluate_at_nodes(*geometry.mesh, truth);
    add_truth(fields, exact.col(k), states.size() > 0 ? Vector(states.col(k)) : Vector());
    if (states.size() == 0) continue;
    const Vector miss = field_named(fields, "u") - states.col(k);
    squares.col(k).tail<2>() << square(geometry.mass, miss), std::abs(square(stiffness, miss));
  }
  const Vector shares = weights / weights.sum();
  add_truth(recovery.fields, exact * shares, states.size() > 0 ? Vector(states * shares) : Vector());
  const Vector norms = (squares * weights).cwiseSqrt();
  recovery.errors = {.source_dual_h1 = norms[1],
                     .source_dual_h1_relative = norms[1] / norms[0],
                     .source_l2 = norms[2],
                     .u_l2 = norms[3],
                     .u_h1 = norms.tail<2>().norm(),
                     .gradient_l2 = norms[4]};
}

}  // namespace sourcefit
