#pragma once

#include <nlohmann/json.hpp>

namespace sourcefit {

using Json = nlohmann::ordered_json;

/// Names from users' files need not be valid UTF-8.
inline std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sourcefit
