#include "sourcefit/io/problem/problem.h"

#include "support/scratch.h"

using namespace sourcefit;

TEST_CASE("Paths follow the file, and settings follow the working directory") {
  const Scratch scratch;
  const auto file = scratch.write(
      "p.toml", "[domain]\nbox = [[0, 1]]\n[measurements]\nfile = 'd.csv'\n[fit]\nprior = 'Sharp'\n");
  const Problem problem =
      read_problem(file, {"domain.mesh=m.msh", "fit.lambda=1e-3", "truth.source=1+x", "seed=7"});
  CHECK(problem.measurements.file == scratch / "d.csv");
  CHECK(problem.domain.mesh == "m.msh");
  CHECK_FALSE(problem.domain.box);
  CHECK(problem.fit.prior == PriorKind::sharp);
  CHECK(problem.fit.lambda == 1e-3);
  CHECK(problem.seed == 7);
  CHECK(problem.truth.value().parts[0].formulas[0].text() == "1+x");
  CHECK(parse_problem("", {text_setting("title", "\"a\\b\"")}).title == "\"a\\b\"");
}

TEST_CASE("Faults in a problem file are named with their line") {
  CHECK_REFUSED(parse_problem("[equation]\n\ndifusion = 1"),
                ":3: unknown key \"equation.difusion\". The nearest known key is \"equation.diffusion\"");
  CHECK_REFUSED(parse_problem("[measurement]\nfile = 'a'"), "nearest known key is \"measurements\"");
  CHECK_REFUSED(parse_problem("[domain]\nprior = 'l2'"), "\"fit.prior\"");
  CHECK_REFUSED(parse_problem("[fit]\nprior = 'smoth'"),
                ":2: fit.prior cannot be \"smoth\". It takes auto | smooth");
  CHECK_REFUSED(parse_problem("", {"fit.lambda=-1"}), "command line: fit.lambda cannot be");
  CHECK_REFUSED(parse_problem("[truth]\nsource = '1,5'"), ":2: truth.source: the formula");
  CHECK_REFUSED(parse_problem("title = hello"), ":1: this is not valid TOML");
  CHECK_REFUSED(parse_problem("[domain]\nbox = [[1, 0]]"), "domain.box cannot be");
  CHECK_REFUSED(parse_problem("[domain]\nbox = [[0, 1]]\nmesh = 'a.msh'"), "only one of");
  CHECK_REFUSED(parse_problem("[[boundary]]\non = 'all'\ntype = 'robin'\nvalue = 1"),
                ":1: this type of boundary needs a transfer");
  CHECK_REFUSED(parse_problem("", {"measurements.count=1e12"}), "whole number from 1 to");
  CHECK_REFUSED(read_problem("absent.toml"), "absent.toml: cannot read");
}

TEST_CASE("A parameter may use a constant that is defined anywhere") {
  const Problem problem =
      parse_problem(GENERATE("parameters = { k = 2, a = '3 * k' }", "[parameters]\na = '3 * K'\nk = 2"));
  CHECK(std::ranges::find(problem.symbols, "a", &Symbol::name)->constant == 6);
  CHECK_REFUSED(parse_problem("parameters = { a = 'b', b = 'a' }"), "cannot be read");
}

TEST_CASE("A column's name keeps its spelling although it is a number") {
  const std::string name = GENERATE("0.1", "0.10", "1e3");
  CHECK(parse_problem("", {"measurements.value=" + name}).measurements.values == std::vector{name});
  CHECK(parse_problem("measurements.value = 0.1").measurements.values == std::vector<std::string>{"0.1"});
}
