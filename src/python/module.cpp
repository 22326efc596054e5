// sourcefit._core, which the package's Python files wrap. As in the libraries, a point is a column.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "long_call.h"
#include "matrices.h"
#include "sourcefit/app/recover.h"
#include "sourcefit/app/regress.h"
#include "sourcefit/base/error.h"
#include "sourcefit/io/mesh/mesh_arrays.h"
#include "sourcefit/report/run_output.h"

namespace sourcefit {
namespace {

namespace py = pybind11;
using NamedColumns = std::vector<std::pair<std::string, Vector>>;

struct Run {
  Problem problem;
  std::vector<Recovery> frames;
};

template <typename Work>
auto unlocked(Work work) {
  std::invoke_result_t<Work, Progress> result;
  run_unlocked([&](const Progress& progress) { result = work(progress); });
  return result;
}

/// The arrays stand for files, and replace the problem's own as --mesh and --data do. Time stamps, if there
/// are any, are the column "time" of the readings.
Run recover_arrays(const std::optional<std::filesystem::path>& file, const std::string& text,
                   std::vector<std::string> settings, std::optional<MeshArrays> mesh,
                   const NamedColumns& readings, std::vector<std::string> time_stamps) {
  if (mesh) settings.push_back(text_setting("domain.mesh", "(arrays)"));
  if (!readings.empty()) settings.push_back(text_setting("measurements.file", "(arrays)"));
  Problem problem = file ? read_problem(*file, settings) : parse_problem(text, settings);
  if (mesh) {
    problem.domain.mesh = "the mesh";
    problem.domain.given_mesh = [arrays = std::move(*mesh)](std::vector<std::string>& notes) {
      return make_mesh(arrays, "the mesh", notes);
    };
  }
  if (!readings.empty()) {
    Table table = make_table("the readings", readings);
    if (!time_stamps.empty())
      add_time_column(table, "time", std::move(time_stamps), problem.measurements.time_format);
    problem.measurements.given_table = std::make_shared<const Table>(std::move(table));
  }
  if (!problem.measurements.file && !problem.measurements.count)
    throw InputError(
        "There are no measurements. Give points and values, measurements.file or measurements.count.");
  return unlocked([&](const Progress& progress) {
    Run run{problem, {}};
    recover_frames(
        problem, [&](Recovery frame) { run.frames.push_back(std::move(frame)); }, progress);
    return run;
  });
}

void write_run(const Run& run, const std::filesystem::path& folder) {
  run_unlocked([&](const Progress& progress) {
    RunOutput output(run.problem, folder);
    for (const Recovery& frame : run.frames) {
      progress("Writing", 0);
      output.add(frame);
    }
    output.finish();
  });
}

Matrix sample(const Recovery& frame, Index count, std::uint64_t seed) {
  if (!frame.sample)
    throw InputError("This fit has no posterior to draw from. Use the estimator fem and the prior auto.");
  if (count < 1) throw InputError("The number of draws is {}, and must be at least 1.", count);
  return unlocked([&](const Progress& /*progress*/) { return frame.sample(count, seed); });
}

Suggestion suggest(const Run& run, std::size_t frame, Index count, const std::optional<Points>& candidates) {
  check_can_suggest(run.problem);
  return unlocked(
      [&](const Progress& /*progress*/) { return run.frames.at(frame).suggest(count, candidates); });
}

TableFit regress_arrays(const NamedColumns& columns, bool select, std::uint64_t seed) {
  RegressJob job;
  job.table = "the table";
  job.response = columns.back().first;
  job.options.select = select;
  job.options.seed = seed;
  return unlocked([&](const Progress& progress) {
    Table table = make_table(job.table, columns);
    return fit_table(job, table, progress);
  });
}

/// The values, the gradient, and any warnings.
auto predict(const TableFit& fit, const NamedColumns& columns) {
  return unlocked([&](const Progress& /*progress*/) {
    std::vector<std::string> warnings;
    const Jet jet = predict_rows(make_table("the inputs", columns), fit.model, warnings);
    return std::tuple{jet.value, jet.gradient, warnings};
  });
}

void bind_recovery(py::module_& module) {
  py::class_<MeshArrays::Block>(module, "Block").def(py::init<int, decltype(MeshArrays::Block::corners)>());
  py::class_<MeshArrays::Set>(module, "Set").def(py::init<std::string, int, std::vector<Index>>());
  using Fields = std::map<std::string, Matrix>;
  py::class_<MeshArrays>(module, "Mesh")
      .def(py::init<Points, std::vector<MeshArrays::Block>, std::vector<MeshArrays::Set>, Fields, Fields>());
  py::class_<NodalField>(module, "Field")
      .def_readonly("name", &NodalField::name)
      .def_readonly("values", &NodalField::values);
  py::class_<History>(module, "History")
      .def_readonly("name", &History::name)
      .def_readonly("values", &History::values)
      .def_readonly("std", &History::std);
  py::class_<Snapshot>(module, "Snapshot")
      .def_readonly("frame", &Snapshot::frame)
      .def_readonly("fields", &Snapshot::fields);
  py::class_<Evolution>(module, "Evolution")
      .def_readonly("times", &Evolution::times)
      .def_readonly("total", &Evolution::total)
      .def_property_readonly("named", named_histories)
      .def_readonly("snapshots", &Evolution::snapshots);
  py::class_<Suggestion>(module, "Suggestion")
      .def_readonly("positions", &Suggestion::positions)
      .def_readonly("source_std", &Suggestion::source_std)
      .def_readonly("total_std", &Suggestion::total_std)
      .def_readonly("outside", &Suggestion::outside);
  py::class_<Recovery>(module, "Frame")
      .def_property_readonly("nodes",
                             [](const Recovery& frame) -> const Points& { return frame.mesh->nodes; })
      .def_property_readonly("cells",
                             [](const Recovery& frame) -> const IndexMatrix& { return frame.mesh->cells; })
      .def_readonly("fields", &Recovery::fields)
      .def_readonly("evolution", &Recovery::evolution)
      .def_property_readonly("times",
                             [](const Recovery& frame) -> const Vector& { return frame.measurements->times; })
      .def("sample", sample);
  py::class_<Run>(module, "Run")
      .def(
          "frame", [](const Run& run, std::size_t index) { return &run.frames.at(index); },
          py::return_value_policy::reference_internal)
      .def("summary", [](const Run& run) { return summary_text(run.problem, run.frames); })
      .def("suggest", suggest)
      .def("write", write_run);
  module.def("recover", recover_arrays);
}

void bind_regression(py::module_& module) {
  py::class_<TableFit>(module, "TableFit")
      .def("summary", [](const TableFit& fit) { return summary_text(fit); })
      .def_property_readonly("input_names", [](const TableFit& fit) { return fit.data.names; })
      .def("predict", predict);
  module.def("regress", regress_arrays);
}

}  // namespace
}  // namespace sourcefit

PYBIND11_MODULE(_core, module) {
  using namespace sourcefit;
  restore_blas_threads();
  module.attr("version") = SOURCEFIT_VERSION;
  py::register_local_exception<InputError>(module, "InputError", PyExc_ValueError);
  bind_recovery(module);
  bind_regression(module);
}
