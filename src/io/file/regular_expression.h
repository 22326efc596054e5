#pragma once

#include <regex.h>

#include <stdexcept>
#include <string>

namespace sourcefit {

/// An extended regular expression of POSIX.
class RegularExpression {
 public:
  explicit RegularExpression(const std::string& text) {
    if (regcomp(&expression_, text.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
      throw std::logic_error("bad regular expression: " + text);
  }
  RegularExpression(const RegularExpression&) = delete;
  RegularExpression& operator=(const RegularExpression&) = delete;
  ~RegularExpression() { regfree(&expression_); }

  bool is_found_in(const std::string& text) const {
    return regexec(&expression_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t expression_{};
};

}  // namespace sourcefit
