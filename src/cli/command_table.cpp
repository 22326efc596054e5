#include "command.h"

namespace sourcefit {
namespace {

/// A command's own options, and those that describe a problem in place of a file.
std::vector<Option> problem_options(std::vector<Option> options = {}) {
  options.insert(options.end(), {{"data", "FILE", "The table of measurements; with it, no CASE is needed."},
                                 {"mesh", "FILE", "The mesh: .msh, .inp, .vtu or .vtk."},
                                 {"diffusion", "A", "The coefficient a; 1 by default."},
                                 {"reaction", "C", "The coefficient c; 0 by default."}});
  return options;
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> table{
      {"list", "", "Lists the named cases.", {}, {"sourcefit list"}},
      {"run",
       "[CASE]",
       "Recovers the source. CASE is a named case or a problem file.",
       problem_options(),
       {"sourcefit run plumes --set fit.prior=smooth",
        "sourcefit run --data sensors.csv --mesh plate.msh --diffusion 45"}},
      {"suggest",
       "[CASE]",
       "Says where more sensors would cut the uncertainty of the source most.",
       problem_options(
           {{"count", "N", "How many sensors to place; 5 by default."},
            {"candidates", "FILE", "A table of the places where a sensor could go; anywhere by default."}}),
       {"sourcefit suggest thermocouples --count 3",
        "sourcefit suggest site.toml --count 2 --candidates boreholes.csv"}},
      {"simulate",
       "CASE",
       "Solves the forward problem, and samples noisy readings of it.",
       {},
       {"sourcefit simulate plumes --set measurements.count=500 --seed 3"}},
      {"study",
       "CASE",
       "Measures how the errors fall with the number of readings. An interrupted study resumes.",
       {{"samples", "N,N,...",
         "The numbers of readings, 100,1000,10000 by default; in a transient, of sensors, 10,20,40,80."},
        {"repeats", "N", "Runs with successive seeds for each combination; 10 by default."},
        {"estimator", "NAME,...", "Also sweeps the estimator: fem, network."},
        {"noise", "X,X,...", "Also sweeps the noise."},
        {"unlabelled", "M,M,...", "Also sweeps the network's number of unlabelled points."},
        {"lambda", "X,X,...", "Also sweeps lambda: numbers, auto or theory."}},
       {"sourcefit study cosine --samples 100,1000,10000 --repeats 10"}},
      {"regress",
       "TABLE",
       "Fits a table: the function, its gradient and the inputs that matter.",
       {{"response", "NAME", "The column to fit; the others are its inputs."},
        {"unlabeled", "FILE", "More rows of inputs, at which the gradient is penalised."},
        {"at", "FILE", "The rows to predict at; the table's own by default."},
        {"ignore", "NAME,...", "Columns that are not inputs."},
        {"keep-all", "", "Fits all inputs, with no selection."}},
       {"sourcefit regress trials.csv --response yield --ignore batch",
        "sourcefit regress trials.csv --response yield --at grid.csv --set fit.lambda=1e-3"}},
      {"predict",
       "MODEL",
       "Evaluates a model that regress saved, and its gradient.",
       {{"at", "FILE", "The rows to predict at."}},
       {"sourcefit predict sourcefit-out/model.json --at grid.csv --out forecast"}},
      {"examples",
       "[NAME]",
       "Reproduces the four examples of the SDORE paper, or the one named.",
       {},
       {"sourcefit examples derivative"}},
      {"reference",
       "",
       "Prints every command, option and key of a problem file.",
       {{"man", "", "As a man page, not as Markdown."}},
       {"sourcefit reference"}}};
  return table;
}

const std::vector<Option>& common_options() {
  static const std::vector<Option> table{
      {"out", "DIR", "The folder for the results; sourcefit-out by default."},
      {"set", "KEY=VALUE",
       "Sets a dotted key of the problem file to a TOML value, or else to bare text. Repeatable."},
      {"seed", "N", "Seeds everything random; 0 by default."},
      {"threads", "N", "The number of threads; all cores by default."},
      {"quiet", "", "Prints only warnings and errors."},
      {"verbose", "", "Logs each decision of the model search to standard error."},
      {"help", "", "Shows the options and an example."},
      {"version", "", "Shows the version."}};
  return table;
}

}  // namespace sourcefit
