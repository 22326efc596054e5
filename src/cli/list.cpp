#include <fmt/core.h>

#include "command.h"
#include "sourcefit/regression/examples.h"

namespace sourcefit {

void list_command(const Invocation& invocation) {
  for (const auto& [name, file] : named_cases())
    invocation.print(fmt::format("{:19} {}\n", name, read_problem(file).title));
  for (const Example& example : paper_examples())
    invocation.print(fmt::format("{:19} {} (a table, from the SDORE paper)\n", example.name, example.title));
}

}  // namespace sourcefit
