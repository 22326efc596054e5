#include <sys/resource.h>

#include <csignal>

#include "support/scratch.h"

using namespace sourcefit;

namespace {

void write_results(const Scratch& scratch, const std::vector<std::string>& names,
                   const std::string& content) {
  OutputSet outputs(scratch / ".", {});
  for (const std::string& name : names) write_file(outputs.stage(name), content);
  outputs.commit("res.*");
}

}  // namespace

TEST_CASE("A failed write leaves the earlier results whole") {
  const Scratch scratch;
  const auto write_both = [&](const std::string& first, const std::string& second) {
    OutputSet outputs(scratch / "out", {});
    write_file(outputs.stage("a"), first);
    write_file(outputs.stage("b"), second);
    outputs.commit();
  };
  write_both("old", "old");

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tight{1 << 20, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_THROWS_AS(write_both("new", std::string(2 << 20, 'n')), std::system_error);
  setrlimit(RLIMIT_FSIZE, &before);

  CHECK(content_of(scratch / "out/a") + content_of(scratch / "out/b") == "oldold");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch / "out"), {}) == 3);  // and the ledger
}

TEST_CASE("Inputs are neither overwritten nor removed") {
  const Scratch scratch;
  write_results(scratch, {"result.csv", "result.old"}, "mine");
  const auto input = scratch / "result.csv";
  OutputSet outputs(scratch / ".", {input});
  CHECK_REFUSED(outputs.stage("result.csv"), "overwrite this input");
  CHECK_REFUSED(OutputSet(scratch / ".", {}), "another run");
  outputs.commit("result\\..*");
  CHECK(content_of(input) == "mine");
  CHECK_FALSE(std::filesystem::exists(scratch / "result.old"));
}

TEST_CASE("Only what sourcefit wrote, and is still as it was, is replaced or removed") {
  const Scratch scratch;
  write_results(scratch, {"res_1", "res_2", "res_3", "other"}, "first");
  scratch.write("res_2", "FIRST");
  scratch.write("res_2024", "first");
  std::filesystem::create_symlink(scratch / "nowhere", scratch / "link");

  CHECK_REFUSED(OutputSet(scratch / ".", {}).claim({"res_1", "res_2"}), "res_2: the results would overwrite");
  CHECK_REFUSED(write_results(scratch, {"res_1", "res_2"}, "second"), "has changed");
  CHECK_REFUSED(write_results(scratch, {"res_2024"}, "second"), "not known to be sourcefit's");
  CHECK_REFUSED(write_results(scratch, {"link"}, "second"), "link");
  CHECK(content_of(scratch / "res_1") == "first");

  write_results(scratch, {"res_1"}, "second");
  write_results(scratch, {"other", "res_1"}, "third");
  CHECK(content_of(scratch / "res_1") + content_of(scratch / "other") == "thirdthird");
  CHECK(content_of(scratch / "res_2") + content_of(scratch / "res_2024") == "FIRSTfirst");
  CHECK_FALSE(std::filesystem::exists(scratch / "res_3"));
}

TEST_CASE("A file that the ledger does not list is kept, however much it resembles a result") {
  const Scratch scratch;
  const std::string table = "x,y,measured,fit,residual,status,line\n0,0,1,1,0,used,2\n";
  scratch.write("residuals.csv", table);
  CHECK_REFUSED(write_results(scratch, {"residuals.csv"}, "new"), "not known to be sourcefit's");
  CHECK(content_of(scratch / "residuals.csv") == table);
}
