#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sourcefit/model/formula.h"
#include "sourcefit/model/model.h"
#include "sourcefit/model/options.h"

namespace sourcefit {

/// A function of position, as a problem file states it.
struct Coefficient {
  struct Part {
    std::string region;             ///< a name or a number; empty for wherever no other part applies
    std::vector<Formula> formulas;  ///< one, or the entries of a vector or a square matrix
    std::string field = {};         ///< instead of formulas, a cell or point field of the mesh file
  };
  std::vector<Part> parts;
  std::string origin;  ///< file, line and key, for messages

  static Coefficient constant(double value) { return {{{"", {Formula(value)}}}, ""}; }

  bool varies_in_time() const {
    return std::ranges::any_of(
        parts, [](const Part& part) { return std::ranges::any_of(part.formulas, &Formula::varies_in_time); });
  }
};

/// What a transient starts from, and when.
struct InitialSettings {
  InitialState::Kind kind = InitialState::Kind::unknown;
  std::optional<Coefficient> value;
  std::optional<double> time;        ///< as formulas count it: 0 if it was given as a date
  std::optional<std::string> stamp;  ///< that date or clock time, which is parsed as the table's are
};

struct Table;

struct DomainSettings {
  std::optional<std::filesystem::path> mesh;
  std::function<Mesh(std::vector<std::string>& notes)> given_mesh;  ///< if set, it stands for that file
  std::optional<Matrix> box;  ///< dimension × 2: the lower and upper corner
  std::optional<std::filesystem::path> outline;
  std::vector<std::filesystem::path> holes;
  std::optional<std::filesystem::path> regions;  ///< a table of named boxes
  std::optional<bool> axisymmetric;              ///< by default, as the mesh file says
  std::optional<double> cell_size;
  std::optional<int> refine;
  std::optional<int> degree;

  bool is_given() const { return mesh || box || outline; }
};

struct BoundarySettings {
  std::string on;
  std::optional<BoundaryType> type;
  std::optional<Coefficient> value;
  std::optional<Coefficient> transfer;
  std::string origin;
};

struct SourceSettings {
  std::string name;
  std::string on;
  Vector at;
  std::optional<Formula> strength;
  std::string origin;
};

struct MeasurementSettings {
  std::optional<std::filesystem::path> file;
  std::shared_ptr<const Table> given_table;      ///< if set, it stands for that file
  std::optional<std::filesystem::path> sensors;  ///< a table of names and places
  std::vector<std::string> coordinates;
  std::vector<std::string> values;  ///< names or patterns of the columns, one column a frame
  std::optional<std::string> time;  ///< the column whose values tell the frames apart, or "none"
  std::string time_format;          ///< a strptime format, "serial" or "number"; empty to detect it
  std::optional<double> sigma;
  std::optional<std::string> sigma_column;
  bool keep_outliers = false;
  double position_std = 0;
  std::optional<Matrix> image;  ///< the box that a bare matrix shows, as `DomainSettings::box`
  double blur = 0;
  std::vector<std::filesystem::path> further_files;  ///< the images of the frames after the first
  bool is_file_pattern = false;  ///< the files match one pattern, so the numbers in their names count frames
  std::optional<double> interval;     ///< the time from each to the next
  std::optional<std::int64_t> count;  ///< readings to sample from the truth, instead of a file
  double noise = 0;                   ///< as a fraction of the standard deviation of u
  std::optional<double> duration;     ///< over which a transient is sampled
  std::int64_t times = 50;            ///< at which each sensor is then read
};

/// A checked problem file.
struct Problem {
  std::string name;  ///< the file, for messages
  std::string title;
  std::uint64_t seed = 0;
  std::vector<Symbol> symbols;        ///< all of [parameters], and t
  std::vector<Parameter> parameters;  ///< those that are uncertain
  DomainSettings domain;
  Coefficient diffusion = Coefficient::constant(1);
  Coefficient reaction = Coefficient::constant(0);
  std::optional<Coefficient> ambient;
  std::optional<Coefficient> velocity;
  std::optional<Coefficient> capacity;  ///< makes the problem transient
  InitialSettings initial;
  std::vector<BoundarySettings> boundaries;
  std::vector<SourceSettings> sources;
  MeasurementSettings measurements;
  std::optional<Coefficient> truth;
  Options fit;

  std::vector<std::filesystem::path> files;  ///< every input, which no output may replace
  std::string settings_json = "{}";          ///< the keys that were set, with absolute paths
};

/// Reads a problem file, then applies settings of the form KEY=VALUE.
Problem read_problem(const std::filesystem::path& file, const std::vector<std::string>& settings = {});

/// The same from TOML text, with paths relative to the working directory.
Problem parse_problem(const std::string& text, const std::vector<std::string>& settings = {});

/// The setting that gives a key this very text, whatever it looks like.
std::string text_setting(const std::string& key, const std::string& text);

/// What the reference page and the man page say of a key.
struct KeyDescription {
  std::string name;  ///< dotted
  std::string takes;
  std::string fallback;  ///< what applies when it is absent
  std::string meaning;
};

std::vector<KeyDescription> describe_keys();

}  // namespace sourcefit
