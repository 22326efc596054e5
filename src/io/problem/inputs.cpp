#include "sourcefit/io/problem/inputs.h"

#include "clock.h"
#include "domain.h"
#include "images.h"
#include "measurements.h"
#include "sourcefit/base/parallel.h"
#include "sourcefit/io/mesh/mesh_file.h"
#include "sourcefit/model/projection.h"

namespace sourcefit {

namespace {

Inputs read_files(const Problem& problem) {
  const DomainSettings& domain = problem.domain;
  Inputs inputs;
  std::optional<Table> table;
  parallel_for(2, [&](Index task) {
    if (task == 0 && domain.mesh)
      inputs.mesh =
          domain.given_mesh ? domain.given_mesh(inputs.notes) : read_mesh(*domain.mesh, inputs.notes);
    if (task == 1 && problem.measurements.file && !problem.measurements.image)
      table = problem.measurements.given_table ? *problem.measurements.given_table
                                               : read_table(*problem.measurements.file, TextCells::keep,
                                                            make_time_options(problem.measurements));
  });

  std::optional<int> dimension;
  if (domain.is_given())
    dimension = domain.mesh ? inputs.mesh.space_dimension() : domain.box ? domain.box->rows() : 2;
  if (table)
    inputs.measurements =
        load_measurements(std::move(*table), problem,
                          {dimension, domain.axisymmetric.value_or(inputs.mesh.axisymmetric)}, inputs.notes);
  if (inputs.measurements) inputs.measurements->position_std = problem.measurements.position_std;
  if (problem.measurements.file && problem.measurements.image)
    inputs.measurements = load_images(problem, dimension, inputs.notes);
  return inputs;
}

}  // namespace

Inputs load_inputs(const Problem& problem) {
  Inputs inputs;
  try {
    inputs = read_files(problem);
  } catch (const InputError& error) {
    const auto& file = problem.measurements.file;
    if (file && !problem.measurements.image && problem.measurements.values.empty() &&
        std::string_view(error.what()).starts_with(file->string()))
      refuse_bare_matrix(*file);
    throw;
  }
  complete_domain(problem, inputs);
  return inputs;
}

Problem settled_by(const Data& measurements, Problem problem) {
  for (SourceSettings& source : problem.sources) {
    if (source.at.size() > 1 && measurements.map_centre)
      source.at = to_metres(source.at, *measurements.map_centre, source.origin);
  }
  if (problem.capacity && !problem.initial.time && measurements.times.size() > 0)
    problem.initial.time = measurements.times[0];
  return problem;
}

Model model_of(const Problem& problem, std::shared_ptr<const Mesh> mesh) {
  return {std::move(mesh), std::bind_front(bind_equation, std::cref(problem)), problem.parameters};
}

Options options_of(const Problem& problem) {
  Options options = problem.fit;
  options.refine = problem.domain.refine;
  options.degree = problem.domain.degree;
  options.keep_outliers = problem.measurements.keep_outliers;
  options.seed = problem.seed;
  return options;
}

}  // namespace sourcefit
