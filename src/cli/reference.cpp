#include <fmt/format.h>

#include "command.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// How a format writes each part of the reference. Text comes with Markdown's `code`.
struct Markup {
  const char* top;
  const char* heading;
  const char* subheading;
  const char* paragraph;
  const char* example;
  const char* entry;  ///< a term and its meaning
  std::string (*escape)(const std::string&);
};

const Markup markdown{"# Reference\n\nThis page is the output of `sourcefit reference`.\n",
                      "\n## {}\n",
                      "\n### {}\n",
                      "\n{}\n",
                      "\n    {}\n",
                      "\n- `{}`: {}\n",
                      [](const std::string& text) { return text; }};

const Markup roff{
    ".TH SOURCEFIT 1 \"\" \"sourcefit " SOURCEFIT_VERSION
    "\"\n.SH NAME\nsourcefit \\- find the source behind noisy measurements of a diffusion field\n"
    ".SH SYNOPSIS\n.B sourcefit\nCOMMAND [ARGUMENT] [OPTION]...\n",
    ".SH {}\n",
    ".SS {}\n",
    ".PP\n{}\n",
    ".IP\n.EX\n{}\n.EE\n",
    ".TP\n.B {}\n{}\n",
    [](const std::string& text) {
      return "\\&" + replace_all(replace_all(replace_all(text, "`", ""), "-", "\\-"), "\"", "\\(dq");
    }};

}  // namespace

void reference_command(const Invocation& invocation) {
  const Markup& markup = invocation.option("man") ? roff : markdown;
  std::string page = markup.top;
  const auto add = [&](const char* form, const std::string& text, const std::string& second = "") {
    page += fmt::format(fmt::runtime(form), markup.escape(text), markup.escape(second));
  };
  const auto add_options = [&](const std::vector<Option>& options) {
    for (const Option& option : options)
      add(markup.entry, std::string(trim("--" + option.name + " " + option.value)), option.help);
  };

  add(markup.heading, "Commands");
  for (const Command& command : commands()) {
    add(markup.subheading, std::string(trim("sourcefit " + command.name + " " + command.argument)));
    add(markup.paragraph, command.summary);
    add_options(command.options);
    add(markup.paragraph, "For example:");
    for (const std::string& example : command.examples) add(markup.example, example);
  }
  add(markup.heading, "Common options");
  add_options(common_options());
  add(markup.heading, "Exit status");
  add(markup.paragraph,
      "0 when done, 2 for bad input, and 1 for any other failure. Results go to standard output; progress "
      "and warnings go to standard error. Where that is no terminal, progress is a line every 20 seconds.");
  add(markup.heading, "Problem files");
  add(markup.paragraph,
      "A problem file is TOML, and its paths are relative to it. The key `fit.prior` is `prior` under "
      "`[fit]`. Each boundary condition is an entry of its own under `[[boundary]]`.");
  for (const KeyDescription& key : describe_keys()) {
    add(markup.entry, key.name,
        fmt::format("{} Takes {}.{}", key.meaning, key.takes,
                    key.fallback.empty() ? "" : " Default: " + key.fallback + "."));
  }
  invocation.print(page);
}

}  // namespace sourcefit
