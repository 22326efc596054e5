// Gmsh's own reader runs scripts that it finds in a file or beside it, so users' files are read here.

#include <limits>
#include <set>

#include "gmsh_elements.h"
#include "gmsh_stream.h"
#include "sourcefit/io/file/input_file.h"
#include "tags.h"

namespace sourcefit {
namespace {

/// The values of one field, by the number and the time of each step.
using Steps = std::map<std::pair<int, double>, Matrix>;

/// A field of several steps becomes the fields NAME@STEP, or NAME@TIME where the steps share a number. Values
/// were sized by what preceded them in the file, and are dropped if more followed.
std::map<std::string, Matrix> name_steps(std::map<std::string, Steps> series, Index size) {
  std::map<std::string, Matrix> fields;
  for (auto& [name, steps] : series) {
    const auto number_of = [](const auto& step) { return step.first.first; };
    const bool by_number = std::ranges::adjacent_find(steps, {}, number_of) == steps.end();
    for (auto& [step, values] : steps) {
      const std::string suffix = fmt::format("@{}", by_number ? step.first : step.second);
      if (values.cols() == size) fields[steps.size() == 1 ? name : name + suffix] = std::move(values);
    }
  }
  return fields;
}

class GmshReader {
 public:
  GmshReader(std::string_view bytes, const std::string& file) : in_(bytes, file) { raw_.file = file; }

  RawMesh read() && {
    while (!in_.at_end()) {
      const std::string_view heading = in_.line();
      if (!heading.starts_with('$'))
        in_.refuse("expected a section such as $MeshFormat, so this is no Gmsh mesh");
      const std::string end = "$End" + std::string(heading.substr(1));
      if (!read_section(heading.substr(1))) in_.seek(end);
      if (in_.next_line() != end) in_.refuse("expected " + quote(end));
    }
    raw_.node_fields = name_steps(std::move(node_series_), std::ssize(raw_.nodes));
    raw_.element_fields = name_steps(std::move(element_series_), std::ssize(raw_.shapes));
    return std::move(raw_);
  }

 private:
  bool read_section(std::string_view name) {
    if (name == "MeshFormat") {
      read_format();
    } else if (version_ == 0 && name != "Comments") {
      in_.refuse("the file does not begin with $MeshFormat");
    } else if (name == "PhysicalNames") {
      read_names();
    } else if (name == "Entities") {
      read_entities(false);
    } else if (name == "PartitionedEntities") {
      next_count();                                   // partitions
      in_.skip<int>(std::int64_t{2} * next_count());  // ghost entities
      read_entities(true);
    } else if (name == "Nodes") {
      version_ == 2 ? read_nodes_2(false) : read_nodes_4();
    } else if (name == "ParametricNodes") {
      read_nodes_2(true);
    } else if (name == "Elements") {
      version_ == 2 ? read_elements_2() : read_elements_4();
    } else if (name == "NodeData") {
      read_field(node_tags_, std::ssize(raw_.nodes), node_series_);
    } else if (name == "ElementData") {
      read_field(element_tags_, std::ssize(raw_.shapes), element_series_);
    } else {
      return false;
    }
    return true;
  }

  void read_format() {
    const auto version = in_.text<double>();
    if (version != 4.1 && !(version >= 2 && version < 3))
      in_.refuse(fmt::format("format {} is not supported", version));
    version_ = static_cast<int>(version);
    in_.binary = in_.text<int>() != 0;
    const bool is_64_bit = in_.line() == "8";
    if (in_.binary && !(is_64_bit && in_.next<int>() == 1))
      in_.refuse("the binary data are not 64-bit little-endian");
  }

  std::string quoted_name() {
    std::string name(in_.next_line());
    std::erase(name, '"');
    return name;
  }

  void read_names() {
    for (int left = in_.checked(in_.text<int>()); left > 0; --left) {
      const int dimension = in_.text<int>();
      const int number = in_.text<int>();
      raw_.groups[{dimension, number}].name = quoted_name();
    }
  }

  int next_count() { return in_.checked(in_.next<std::int64_t>()); }

  /// A count on a line of its own, which is text even in a binary file.
  int count_line() {
    const int count = in_.checked(in_.text<std::int64_t>());
    in_.line();
    return count;
  }

  /// Its sign gives only the orientation in the group.
  int group_number() { return static_cast<int>(std::labs(in_.next<int>())); }

  void read_entities(bool are_partitioned) {
    const std::array counts{next_count(), next_count(), next_count(), next_count()};
    for (int dimension = 0; dimension < 4; ++dimension) {
      for (int entity = 0; entity < counts[dimension]; ++entity) {
        std::set<int>& groups = groups_of_entity_[{dimension, in_.next<int>()}];
        int parent_dimension = dimension;
        if (are_partitioned) {
          parent_dimension = in_.next<int>();
          in_.skip<int>(1);
          in_.skip<int>(next_count());
        }
        in_.skip<double>(dimension == 0 ? 3 : 6);
        for (int left = next_count(); left > 0; --left) groups.insert(group_number());
        // The border between two partitions lists the groups of the body that it cuts.
        if (parent_dimension != dimension) groups.clear();
        if (dimension > 0) in_.skip<int>(next_count());
      }
    }
  }

  void read_position() { raw_.nodes.push_back({in_.next<double>(), in_.next<double>(), in_.next<double>()}); }

  /// A parametric node adds its entity's dimension and number, and its coordinates on a curve or a surface.
  void read_nodes_2(bool is_parametric) {
    for (int left = count_line(); left > 0; --left) {
      node_tags_.add(in_.next<int>());
      read_position();
      if (!is_parametric) continue;
      const int dimension = in_.next<int>();
      in_.skip<int>(1);
      in_.skip<double>(dimension < 3 ? dimension : 0);
    }
  }

  /// The number of blocks in a section of format 4.1.
  int read_block_count() {
    const int blocks = next_count();
    next_count();
    in_.skip<std::int64_t>(2);
    return blocks;
  }

  void read_nodes_4() {
    for (int blocks = read_block_count(); blocks > 0; --blocks) {
      const auto [dimension, entity, parametric, count] =
          std::array{in_.next<int>(), in_.next<int>(), in_.next<int>(), next_count()};
      for (int node = 0; node < count; ++node) node_tags_.add(in_.next<std::int64_t>());
      for (int node = 0; node < count; ++node) {
        read_position();
        in_.skip<double>(parametric != 0 ? dimension : 0);
      }
    }
  }

  GmshElement type_of(int code) const {
    if (const std::optional<GmshElement> type = gmsh_element(code)) return *type;
    refuse_cells(raw_.file, fmt::format("elements of Gmsh type {}", code));
  }

  template <typename Tag>
  void read_corners(const GmshElement& type) {
    raw_.shapes.push_back(type.shape);
    for (int corner = 0; corner < corner_count(type.shape); ++corner) {
      raw_.corners.push_back(node_tags_.find(in_.next<Tag>()));
      if (raw_.corners.back() < 0) in_.refuse("an element refers to a node that the file does not list");
    }
    in_.skip<Tag>(type.nodes - corner_count(type.shape));
  }

  void add_to_group(const GmshElement& type, int number) {
    raw_.groups[{dimension_of(type.shape), number}].elements.push_back(static_cast<int>(raw_.shapes.size()));
  }

  void read_elements_2() {
    // A binary file gives the type and the number of labels once for a run of elements.
    std::array<int, 3> run{};
    auto& [code, left_in_run, labels] = run;
    for (int left = count_line(); left > 0; --left) {
      if (in_.binary && left_in_run <= 0)
        run = {in_.next<int>(), in_.checked(in_.next<int>()), in_.next<int>()};
      element_tags_.add(in_.next<int>());
      if (!in_.binary) run = {in_.next<int>(), 1, in_.next<int>()};
      --left_in_run;
      const GmshElement type = type_of(code);
      if (const int group = labels > 0 ? group_number() : 0; group != 0) add_to_group(type, group);
      in_.skip<int>(std::int64_t{labels} - 1);
      read_corners<int>(type);
    }
  }

  void read_elements_4() {
    for (int blocks = read_block_count(); blocks > 0; --blocks) {
      const auto [dimension, entity, code, count] =
          std::array{in_.next<int>(), in_.next<int>(), in_.next<int>(), next_count()};
      const GmshElement type = type_of(code);
      const std::set<int>& groups = groups_of_entity_[{dimension, entity}];
      for (int element = 0; element < count; ++element) {
        element_tags_.add(in_.next<std::int64_t>());
        for (const int group : groups) add_to_group(type, group);
        read_corners<std::int64_t>(type);
      }
    }
  }

  void read_field(Tags& tags, Index size, std::map<std::string, Steps>& series) {
    std::vector<std::string> names;
    for (int left = count_line(); left > 0; --left) names.push_back(quoted_name());
    std::vector<double> times(count_line());
    for (double& time : times) time = in_.text<double>();
    std::vector<int> integers(count_line());  // time step, components, entries
    for (int& integer : integers) integer = in_.text<int>();
    in_.line();
    if (names.empty() || integers.size() < 3 || integers[1] < 1 || integers[1] > 9)
      in_.refuse("a field's header is damaged");

    Matrix& values =
        series[names.front()][{integers[0], times.empty() || std::isnan(times[0]) ? 0 : times[0]}];
    if (values.rows() != integers[1] || values.cols() != size) {
      values.setConstant(integers[1], size, std::numeric_limits<double>::quiet_NaN());
    }
    for (int left = in_.checked(integers[2]); left > 0; --left) {
      const int column = tags.find(in_.next<int>());
      for (Index component = 0; component < values.rows(); ++component) {
        const auto value = in_.next<double>();
        if (column >= 0 && column < size) values(component, column) = value;
      }
    }
  }

  GmshStream in_;
  RawMesh raw_;
  int version_ = 0;
  Tags node_tags_;
  Tags element_tags_;
  std::map<std::string, Steps> node_series_;
  std::map<std::string, Steps> element_series_;
  std::map<std::pair<int, int>, std::set<int>> groups_of_entity_;
};

}  // namespace

RawMesh read_gmsh(const std::filesystem::path& file) {
  return GmshReader(InputFile(file).text(), file.string()).read();
}

}  // namespace sourcefit
