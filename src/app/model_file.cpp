#include <boost/crc.hpp>
#include <nlohmann/json.hpp>

#include "sourcefit/app/table_model.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/file/atomic_file.h"

namespace sourcefit {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputColumn, name, levels, fill)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputScale, input, centre, half_range, least, most)

void to_json(Json& json, const Detail& detail) {
  const Vector& coefficients = detail.wave.coefficients;
  json = {{"scale", detail.scale},
          {"start", detail.wave.start},
          {"step", detail.wave.step},
          {"coefficients", std::vector(coefficients.begin(), coefficients.end())}};
}

void from_json(const Json& json, Detail& detail) {
  const auto coefficients = json.at("coefficients").get<std::vector<double>>();
  detail = {json.at("scale").get<InputScale>(),
            {json.at("start").get<double>(), json.at("step").get<double>(),
             Vector::Map(coefficients.data(), std::ssize(coefficients))}};
}

namespace {

constexpr std::string_view format_name = "sourcefit model";
constexpr int format_version = 2;  // adds details; a model without any is written as version 1
constexpr std::uintmax_t size_limit = 500'000'000;

/// A list of layers, each a list of units, each its weights and then its bias.
using Weights = std::vector<std::vector<std::vector<float>>>;

void require(bool holds, const char* fault) {
  if (!holds) throw std::invalid_argument(fault);
}

Weights weights_of(const Network& network) {
  Weights weights;
  for (const auto& layer : network.layers) {
    auto& units = weights.emplace_back();
    for (const auto unit : layer.colwise()) units.emplace_back(unit.begin(), unit.end());
  }
  return weights;
}

Network network_of(const Weights& weights, Index inputs) {
  Network network;
  for (const auto& units : weights) {
    const auto fits = [&](const auto& unit) { return std::ssize(unit) == inputs + 1; };
    require(inputs > 0 && std::ranges::all_of(units, fits), "the layers of a network do not fit together");
    network.layers.emplace_back(Eigen::MatrixXf::NullaryExpr(
        inputs + 1, std::ssize(units), [&](Index input, Index unit) { return units[unit][input]; }));
    inputs = std::ssize(units);
  }
  require(weights.size() >= 2 && inputs == 1, "a network lacks a layer");
  return network;
}

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// The checksum is that of the compact text of the rest, so the file's layout may change.
Json json_of(const TableModel& model) {
  Json json{
      {"format", format_name},           {"version", model.function.details.empty() ? 1 : format_version},
      {"response", model.response},      {"columns", model.columns},
      {"scales", model.function.scales}, {"offset", model.function.offset},
      {"spread", model.function.spread}, {"networks", Json::array()}};
  for (const Network& network : model.function.networks) json["networks"].push_back(weights_of(network));
  if (!model.function.details.empty()) json["details"] = model.function.details;
  const std::string text = text_of(json);
  boost::crc_32_type checksum;
  checksum.process_bytes(text.data(), text.size());
  json["checksum"] = checksum.checksum();
  return json;
}

TableModel model_of(const Json& json) {
  TableModel model;
  json.at("response").get_to(model.response);
  json.at("columns").get_to(model.columns);
  json.at("scales").get_to(model.function.scales);
  json.at("offset").get_to(model.function.offset);
  json.at("spread").get_to(model.function.spread);
  model.function.details = json.value("details", std::vector<Detail>());
  for (const Detail& detail : model.function.details) require(detail.wave.step > 0, "a detail has no length");
  const Index inputs = std::ssize(model.input_names());
  for (const InputScale& scale : model.function.used_scales())
    require(scale.input >= 0 && scale.input < inputs && scale.half_range > 0, "a scale fits no input");
  for (const Weights& weights : json.at("networks").get<std::vector<Weights>>())
    model.function.networks.push_back(network_of(weights, std::ssize(model.function.scales)));
  require(json.at("checksum") == json_of(model)["checksum"], "its checksum does not match its numbers");
  return model;
}

}  // namespace

void write_model(const std::filesystem::path& file, const TableModel& model) {
  write_file(file, text_of(json_of(model)) + "\n");
}

TableModel read_model(const std::filesystem::path& file) {
  const std::string name = file.string();
  constexpr const char* remedy = "Give a model.json as `sourcefit regress` wrote it.";
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(file, error);
  if (error) throw InputError("{}: {}. {}", name, error.message(), remedy);
  if (size > size_limit)
    throw InputError("{}: a model may have at most {} bytes. {}", name, size_limit, remedy);
  std::ifstream stream(file);
  if (!stream) throw InputError("{}: the file cannot be opened. Check its permissions.", name);

  const auto damaged = [&](std::string_view fault) {
    // The library's messages begin with a code in brackets.
    if (fault.starts_with('[')) fault.remove_prefix(fault.find(' ') + 1);
    return InputError("{}: this model is damaged: {:.200}. {}", name, as_utf8(fault), remedy);
  };
  try {
    const Json json = Json::parse(stream);
    if (!json.is_object() || !json.contains("format") || json["format"] != format_name)
      throw InputError("{}: this is not a model. {}", name, remedy);
    if (const auto version = json.at("version").get<double>(); version > format_version) {
      throw InputError(
          "{}: this model has version {}, and this program reads up to version {}. Update sourcefit.", name,
          version, format_version);
    }
    return model_of(json);
  } catch (const Json::exception& fault) {
    throw damaged(fault.what());
  } catch (const std::invalid_argument& fault) {
    throw damaged(fault.what());
  }
}

}  // namespace sourcefit
