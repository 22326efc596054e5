#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace sourcefit {

/// Input that the user can mend; exit status 2. The message gives file, line, cause and remedy.
class InputError : public std::runtime_error {
 public:
  template <typename... Arguments>
  explicit InputError(fmt::format_string<Arguments...> message, Arguments&&... arguments)
      : std::runtime_error(fmt::format(message, std::forward<Arguments>(arguments)...)) {}
};

/// A coefficient or a formula has a value that is not allowed. Other values of the parameters may mend that.
class InvalidValueError : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace sourcefit
