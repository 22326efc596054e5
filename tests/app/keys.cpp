#include <fmt/core.h>

#include <boost/algorithm/string.hpp>

#include "sourcefit/app/recover.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/recovery/capabilities.h"
#include "sourcefit/report/run_output.h"
#include "support/scratch.h"

using namespace sourcefit;

namespace {

/// Two values of a key that must give different results.
struct KeyCase {
  std::string key, one, other;
  std::string context = {};  ///< settings between semicolons; a key in a list of tables stands there as @
};

const std::string base_problem =
    "domain.box = [[0, 1]]\nequation.reaction = 2\nmeasurements.file = './rod.csv'\nmeasurements.value = "
    "'u'\nfit.prior = 'smooth'\n";
const std::string tiny =
    "domain.cell_size=0.2; domain.refine=0; measurements.file=./plate.csv; fit.prior=l2; ";
const std::string imaged =
    "domain.box=[[0, 1], [0, 1]]; domain.cell_size=0.2; domain.refine=0; measurements={file='./image.csv'}; ";
const std::string synthetic = "truth.source=cos(5*x); measurements.count=30; measurements.noise=0.1; ";
const std::string transient =
    "equation.capacity=1; equation.initial=0; measurements.time=half; domain.cell_size=0.05; "
    "domain.refine=0; ";
const std::string sampled_in_time =
    synthetic + transient + "measurements.count=5; measurements.duration=1; measurements.times=4; ";
const std::string network =
    "fit.estimator=network; fit.prior=auto; fit.depth=1; fit.width=4; fit.members=1; ";

// clang-format off
const std::vector<KeyCase> key_cases{
  {"title", "a", "b"},
  {"seed", "1", "2", synthetic},
  {"parameters.NAME", "1", "2", "equation.diffusion=NAME"},
  {"domain.mesh", "./short.msh", "./long.msh"},
  {"domain.box", "[[0, 1]]", "[[0, 2]]"},
  {"domain.outline", "./square.csv", "./kite.csv", tiny},
  {"domain.holes", "[]", "['./hole.csv']", tiny + "domain.outline=./square.csv"},
  {"domain.regions", "./near.csv", "./far.csv"},
  {"domain.axisymmetric", "false", "true"},
  {"domain.cell_size", "0.01", "0.02"},
  {"domain.refine", "0", "1"},
  {"domain.degree", "1", "2"},
  {"equation.diffusion", "1", "2"},
  {"equation.reaction", "1", "2"},
  {"equation.ambient", "1", "2"},
  {"equation.velocity", "1", "2"},
  {"equation.capacity", "1", "2", transient},
  {"equation.initial", "0", "1", transient},
  {"equation.start", "0", "-1", transient},
  {"boundary.on", "'left'", "'right'", "boundary=[{@, type='value', value=0}]"},
  {"boundary.type", "'flux'", "'value'", "boundary=[{on='left', @, value=1}]"},
  {"boundary.value", "0", "1", "boundary=[{on='left', type='flux', @}]"},
  {"boundary.transfer", "1", "2", "boundary=[{on='left', type='robin', value=0, @}]"},
  {"source.on", "'x < 0.2'", "'x > 0.8'", "source=[{@}]"},
  {"source.at", "[0.2]", "[0.8]", "source=[{@}]"},
  {"source.strength", "1", "2", "source=[{at=[0.2], @}]"},
  {"source.name", "'a'", "'b'", "source=[{at=[0.2], @}]"},
  {"measurements.file", "./rod.csv", "./plate.csv", "measurements.coordinates=['x']"},
  {"measurements.sensors", "./left.csv", "./right.csv", "measurements={file='./log.csv'}"},
  {"measurements.image", "[[0, 1], [0, 1]]", "[[0, 0.5], [0, 1]]", imaged},
  {"measurements.blur", "0", "0.05", imaged + "measurements.image=[[0, 1], [0, 1]]"},
  {"measurements.interval", "1", "2", imaged + "measurements.image=[[0, 1], [0, 1]]; measurements.file=['./image.csv', './image.csv']"},
  {"measurements.coordinates", "['x']", "['back']"},
  {"measurements.value", "u", "back"},
  {"measurements.time", "none", "half"},
  {"measurements.time_format", "%d/%m/%Y", "%m/%d/%Y", transient + "measurements.time=when; equation.capacity=1e6"},
  {"measurements.sigma", "0.02", "0.2"},
  {"measurements.position_std", "0", "0.02"},
  {"measurements.outliers", "downweight", "keep", "measurements.value=spoiled"},
  {"measurements.count", "30", "40", synthetic},
  {"measurements.duration", "1", "2", sampled_in_time},
  {"measurements.times", "4", "5", sampled_in_time},
  {"measurements.noise", "0.1", "0.2", synthetic},
  {"truth.source", "x", "2*x"},
  {"fit.estimator", "fem", "network", network},
  {"fit.prior", "smooth", "l2"},
  {"fit.lambda", "1e-6", "1e-3"},
  {"fit.smoothness", "1", "3", network + "fit.lambda=theory"},
  {"fit.sign", "any", "positive"},
  {"fit.order", "1", "3"},
  {"fit.length", "0.05", "0.5"},
  {"fit.depth", "1", "2", network},
  {"fit.width", "3", "5", network},
  {"fit.members", "1", "4", network + "fit.depth=2; fit.width=12"},
  {"fit.unlabelled", "100", "200", network},
};
// clang-format on

std::string line_mesh(double length) {
  std::string nodes = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n21\n",
              cells = "$EndNodes\n$Elements\n20\n";
  for (int k = 0; k <= 20; ++k) nodes += fmt::format("{} {} 0 0\n", k + 1, length * k / 20);
  for (int k = 1; k <= 20; ++k) cells += fmt::format("{0} 1 0 {0} {1}\n", k, k + 1);
  return nodes + cells + "$EndElements\n";
}

void write_inputs(const Scratch& scratch) {
  std::string line = "x,u,back,half,spoiled,when\n", plate = "x,y,u\n";
  for (int k = 0; k < 40; ++k) {
    const double x = (k + 0.5) / 40;
    const double u = std::cos(3.14 * x) + 0.01 * std::sin(k * k);
    line += fmt::format("{},{},{},{},{},{}/1/2024\n", x, u, 1 - x, k % 2, k == 17 ? u + 1 : u, 1 + k % 2);
    plate += fmt::format("{},{},{}\n", x, (k * 17 % 40 + 0.5) / 40, 2 * u);
  }
  scratch.write("rod.csv", line);
  scratch.write("plate.csv", plate);
  scratch.write("log.csv", "t,A,B,C,D,E\n0,1,2,4,3,1\n1,2,3,5,3,2\n");
  scratch.write("left.csv", "name,x\nA,0.1\nB,0.2\nC,0.3\nD,0.4\nE,0.5\n");
  scratch.write("right.csv", "name,x\nA,0.5\nB,0.6\nC,0.7\nD,0.8\nE,0.9\n");
  scratch.write("image.csv", "1.1,1.3,1.6,1.7\n1.2,1.5,1.9,2.1\n1.2,1.6,2.2,2.3\n1.1,1.4,1.8,2.0\n");
  scratch.write("square.csv", "x,y\n0,0\n1,0\n1,1\n0,1\n");
  scratch.write("kite.csv", "x,y\n0,0\n1,0\n1.5,1.5\n0,1\n");
  scratch.write("hole.csv", "x,y\n0.4,0.4\n0.5,0.4\n0.5,0.5\n");
  scratch.write("near.csv", "name,x0,x1\na,0,0.123\n");
  scratch.write("far.csv", "name,x0,x1\na,0,0.877\n");
  scratch.write("short.msh", line_mesh(1));
  scratch.write("long.msh", line_mesh(2));
}

/// The title, the names and the fields. Nothing else counts, since a summary repeats its settings even if
/// they are ignored.
std::string result_of(const Scratch& scratch, const KeyCase& trial, const std::string& value) {
  const auto located = [&](const std::string& text) {
    return replace_all(text, "./", (scratch / "").string());
  };
  const std::string last_word = trial.key.substr(trial.key.rfind('.') + 1);
  const std::string text = trial.context.find('@') == std::string::npos
                               ? trial.context + ";" + trial.key + "=" + value
                               : replace_all(trial.context, "@", last_word + "=" + value);
  std::vector<std::string> settings;
  boost::split(settings, located(text), boost::is_any_of(";"));
  std::erase_if(settings, [](const std::string& setting) { return trim(setting).empty(); });
  const Problem problem = parse_problem(located(base_problem), settings);

  const Scratch out;
  std::string names;
  RunOutput output(problem, out / "");
  recover_frames(problem, [&](const Recovery& recovery) {
    output.add(recovery);
    if (recovery.measurements->image && recovery.frame > 0) names += recovery.measurements->frame_names[1];
    for (const Source& source : recovery.sources) names += source.name;
  });
  const std::string printed = output.finish();
  return names + printed.substr(0, printed.find('\n')) + content_of(out / "result.vtu") +
         content_of(out / "result_0001.vtu");
}

bool has_effect(const Scratch& scratch, const KeyCase& trial) {
  return result_of(scratch, trial, trial.one) != result_of(scratch, trial, trial.other);
}

}  // namespace

TEST_CASE("Every documented key has an effect") {
  const Scratch scratch;
  write_inputs(scratch);
  for (const KeyDescription& key : describe_keys()) {
    const auto trial = std::ranges::find(key_cases, key.name, &KeyCase::key);
    CAPTURE(key.name);
    if (trial == key_cases.end()) {
      FAIL_CHECK("Add a line for this key to key_cases in this file.");
    } else {
      CHECK(has_effect(scratch, *trial));
    }
  }
}

TEST_CASE("Each feature of the capability table has an effect with each method, or is refused") {
  // A key whose second value requests the feature. Several ranks are tested in ranks.sh.
  const std::map<std::string_view, KeyCase> feature_cases{
      {"fit.prior = \"l2\"", {"fit.prior", "auto", "l2"}},
      {"fit.prior = \"gradient\"", {"fit.prior", "auto", "gradient"}},
      {"fit.prior = \"sharp\"", {"fit.prior", "smooth", "sharp"}},
      {"fit.prior", {"fit.prior", "smooth", "points"}},
      {"fit.sign", {"fit.sign", "any", "positive", "equation.ambient=1.5"}},
      {"fit.order", {"fit.order", "1", "3"}},
      {"fit.length", {"fit.length", "0.05", "0.5"}},
      {"fit.lambda = 0 or \"theory\"", {"fit.lambda", "0.1", "theory"}},
      {"[[source]]", {"source", "[]", "[{on='x < 0.3', strength=1}]"}},
      {"An uncertain entry of [parameters]",
       {"parameters.a", "1", "{about=1, factor=2}", "equation.diffusion=a"}}};
  const std::string image = imaged + "measurements.image=[[0, 1], [0, 1]]; ";
  const Scratch scratch;
  write_inputs(scratch);
  for (const Capability& capability : get_capabilities()) {
    if (capability.feature == "A run on several ranks") continue;
    for (const std::string& kind : {std::string(), transient, image}) {
      for (const std::string& estimator : {std::string(), std::string("fit.prior=l2; "), network}) {
        KeyCase trial = feature_cases.at(capability.feature);
        // These would be the default estimator again.
        if (trial.key == "fit.prior" && estimator.starts_with("fit.prior")) continue;
        const bool is_network = estimator == network;
        const bool is_classical =
            estimator.starts_with("fit.prior") || trial.other == "l2" || trial.other == "gradient";
        trial.context = kind + estimator + trial.context;
        Options options;
        options.estimator = is_network ? Estimator::network : Estimator::fem;
        options.prior = is_classical ? PriorKind::l2 : PriorKind::smooth;
        const Method method = select_method(options, kind == transient);
        CAPTURE(capability.feature, trial.context);
        if (std::ranges::count(capability.methods, method) == 0) {
          CHECK_THROWS_AS(result_of(scratch, trial, trial.other), InputError);
        } else {
          // The network's own penalty is the gradient.
          CHECK(has_effect(scratch, trial) != (is_network && trial.other == "gradient"));
        }
      }
    }
  }
}

TEST_CASE("A setting that changes nothing is seen to") {
  const Scratch scratch;
  write_inputs(scratch);
  CHECK_FALSE(has_effect(scratch, {"equation.diffusion", "2", "1+1"}));
  CHECK_FALSE(has_effect(scratch, {"fit.width", "3", "3", network}));
  CHECK_FALSE(has_effect(scratch, {"domain.outline", "./square.csv", "./square.csv", tiny}));
}
