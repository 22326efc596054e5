#include "broadcast.h"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/binary_object.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>

#include "sourcefit/fem/mpi.h"

namespace sourcefit {
namespace {

/// Saves or loads each value: a trivially copyable one as its bytes, since all ranks run one program.
template <typename Archive, typename... Values>
void serialize_values(Archive& archive, Values&... values) {
  const auto serialize_value = [&]<typename Value>(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      archive& boost::serialization::make_binary_object(&value, sizeof(value));
    } else if constexpr (requires { value.cols(); }) {
      std::array shape{value.rows(), value.cols()};
      archive& boost::serialization::make_binary_object(&shape, sizeof(shape));
      value.resize(shape[0], shape[1]);
      archive& boost::serialization::make_binary_object(value.data(), value.size() * sizeof(double));
    } else {
      archive& value;
    }
  };
  (serialize_value(values), ...);
}

}  // namespace

// With structured bindings, a member that is added to a type and not here is a compile error.

void serialize(auto& archive, Uncertain& value, unsigned /*version*/) { serialize_values(archive, value); }

void serialize(auto& archive, NodalField& field, unsigned /*version*/) {
  auto& [name, values] = field;
  serialize_values(archive, name, values);
}

void serialize(auto& archive, Source& source, unsigned /*version*/) {
  auto& [position, strength, position_std, name] = source;
  serialize_values(archive, position, strength, position_std, name);
}

void serialize(auto& archive, ParameterEstimate& parameter, unsigned /*version*/) {
  auto& [name, estimate, narrowing] = parameter;
  serialize_values(archive, name, estimate, narrowing);
}

void serialize(auto& archive, FitSummary& fit, unsigned /*version*/) {
  auto& [estimator, prior, explanation, lambda, sigma, weights, details, curve, termination] = fit;
  auto& [criterion, lambdas, standardized] = curve;
  serialize_values(archive, estimator, prior, explanation, lambda, sigma, weights, details, criterion,
                   lambdas, standardized, termination);
}

void serialize(auto& archive, Recovery& recovery, unsigned /*version*/) {
  auto& [mesh, measurements, frame, input_cells, input_nodes, pieces, measure, refinements, degree, fields,
         fitted, status, fit, total_source, region_sources, sources, background, regions_explain, parameters,
         noise, sample, suggest, evolution, errors, boundary, notes, warnings, seconds] = recovery;
  serialize_values(archive, frame, input_cells, input_nodes, pieces, measure, refinements, degree, fields,
                   fitted, status, fit, total_source, region_sources, sources, background, regions_explain,
                   parameters, noise, errors, boundary, notes, warnings, seconds);
}

void broadcast_recovery(Recovery& recovery, int root, const Ranks& ranks) {
  std::ostringstream output;
  if (ranks.rank == root) boost::archive::binary_oarchive(output) << recovery;
  std::string bytes = std::move(output).str();
  broadcast_bytes(bytes, root);
  if (ranks.rank == root) return;
  std::istringstream input(std::move(bytes));
  boost::archive::binary_iarchive(input) >> recovery;
}

}  // namespace sourcefit
