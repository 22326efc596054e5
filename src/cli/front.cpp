// Loading deal.II and the 200 libraries that it brings takes a tenth of a second. The program sourcefit has
// none of them: it answers what it can, and otherwise becomes the program that has.
#include <unistd.h>

#include <system_error>

#include "command.h"

namespace sourcefit {

void perform(const std::string& command, const Invocation& invocation, char** words) {
  if (command == "list") return list_command(invocation);
  if (command == "reference") return reference_command(invocation);
  const auto engine = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sourcefit-engine");
  setenv("OPENBLAS_NUM_THREADS", "1", 1);  // or it would start idle threads as it loads
  execv(engine.c_str(), words);
  throw std::system_error(errno, std::generic_category(),
                          "cannot start " + engine.string() + ", which belongs beside sourcefit");
}

}  // namespace sourcefit
