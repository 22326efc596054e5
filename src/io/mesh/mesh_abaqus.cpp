#include <fmt/format.h>

#include <numbers>

#include "abaqus_deck.h"
#include "abaqus_elements.h"
#include "abaqus_model.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// Keywords that make or move nodes and elements in ways that are not followed here.
constexpr std::array generators{"ngen",  "nfill",  "ncopy",  "nmap",
                                "elgen", "elcopy", "import", "symmetricmodelgeneration"};

class AbaqusReader {
 public:
  explicit AbaqusReader(const std::filesystem::path& file) : deck_(file), file_(file) {}

  RawMesh read() && {
    while (const std::optional<Keyword> keyword = deck_.next_keyword()) read(*keyword);
    if (scopes_.size() == 1) {
      for (auto& [name, part] : parts_) scopes_.push_back(std::move(part));  // there is no assembly
    }
    RawMesh whole;
    whole.file = file_;
    for (AbaqusScope& scope : scopes_) place(scope, whole);
    add_abaqus_groups(scopes_, whole);
    // meshio writes every quadrilateral as CAX4P, whatever it was.
    whole.axisymmetric = has_axisymmetric_ && whole.dimension() == 2 && !is_from_meshio_;
    if (has_axisymmetric_ && is_from_meshio_)
      whole.notes.push_back(file_ +
                            ": meshio's element types say nothing of an axis. For a body of revolution, set "
                            "domain.axisymmetric.");
    if (whole.axisymmetric)
      whole.notes.push_back(file_ + ": the elements are axisymmetric, with x as the radius.");
    return whole;
  }

 private:
  void read(const Keyword& keyword) {
    const std::string& name = keyword.name;
    if (keyword.has("input") && (name == "node" || name == "element")) deck_.include(keyword["input"]);
    if (name == "heading") {
      while (deck_.next_row())
        is_from_meshio_ = is_from_meshio_ || deck_.row()[0].starts_with("written by meshio");
    } else if (name == "node") {
      read_nodes(keyword);
    } else if (name == "element") {
      read_elements(keyword);
    } else if (name == "nset" || name == "elset") {
      read_set(keyword);
    } else if (name == "surface") {
      read_surface(keyword);
    } else if (name == "system") {
      read_system();
    } else if (name == "part") {
      scope_ = &(parts_[lower_case(keyword["name"])] = {});
      scope_->name = keyword["name"];
    } else if (name == "instance") {
      read_instance(keyword);
    } else if (name == "endpart" || name == "endinstance") {
      scope_ = &scopes_.front();
      system_.setIdentity();
    } else if (name.ends_with("section")) {
      // A set that has a material is worth a region, even if only the preprocessor named it.
      const auto set = scope_->sets.find({SetKind::elements, lower_case(keyword["elset"])});
      if (set != scope_->sets.end()) set->second.is_internal = false;
    } else if (std::ranges::count(generators, name) > 0) {
      deck_.refuse(
          fmt::format("*{} generates a mesh, and is not supported. Save the mesh with every node and "
                      "element written out.",
                      name));
    }
  }

  Eigen::Vector3d point_at(std::size_t field) const {
    return {deck_.number(field), deck_.number(field + 1), deck_.number(field + 2)};
  }

  /// A new list in the set of that name, or one that is thrown away if there is no name.
  AbaqusMembers& members_of(SetKind kind, const std::string& name, const Keyword& keyword) {
    const AbaqusMembers empty{
        .place = deck_.place(), .instance = keyword["instance"], .sequence = ++list_count_};
    if (name.empty()) return unnamed_ = empty;
    const auto entry =
        scope_->sets.try_emplace({kind, lower_case(name)}, AbaqusSet{name, keyword.has("internal"), {}});
    return entry.first->second.members.emplace_back(empty);
  }

  static void add_label(AbaqusMembers& members, int label) {
    std::vector<AbaqusMembers::Range>& ranges = members.labels;
    if (!ranges.empty() && ranges.back().last + std::int64_t{1} == label) {
      ranges.back().last = label;
    } else {
      ranges.push_back({label, label, 1});
    }
  }

  static void add_member(AbaqusMembers& members, std::string_view field) {
    if (const std::optional<int> label = as_label(field)) return add_label(members, *label);
    if (!field.empty()) members.names.push_back(replace_all(std::string(field), "\"", ""));
  }

  void read_nodes(const Keyword& keyword) {
    if (keyword.has("system") && lower_case(keyword["system"]) != "r")
      deck_.refuse("these nodes are in cylindrical or spherical coordinates. Save them as x, y and z.");
    AbaqusMembers& members = members_of(SetKind::nodes, keyword["nset"], keyword);
    while (deck_.next_row()) {
      const Eigen::Vector3d position = system_ * point_at(1);
      scope_->node_labels.add(deck_.label(0));
      scope_->mesh.nodes.push_back({position.x(), position.y(), position.z()});
      add_label(members, deck_.label(0));
    }
  }

  void read_elements(const Keyword& keyword) {
    const std::optional<AbaqusElement> type = abaqus_element(keyword["type"]);
    if (!type) refuse_cells(deck_.place(), "elements of type " + quote(keyword["type"]));
    AbaqusMembers& members = members_of(SetKind::elements, keyword["elset"], keyword);
    has_axisymmetric_ = has_axisymmetric_ || type->is_axisymmetric;
    std::vector<int> labels;  // of the element, and then of its nodes
    while (type->shape != Shape::point && deck_.next_row()) {
      for (std::size_t field = 0; field < deck_.row().size(); ++field) labels.push_back(deck_.label(field));
      if (std::ssize(labels) <= type->nodes) continue;
      if (type->shape == Shape::line)
        labels[2] = labels[type->nodes];  // a middle node stands between the ends
      scope_->element_labels.add(labels[0]);
      scope_->is_shell.push_back(type->is_shell);
      scope_->mesh.add_element(type->shape, std::span(labels).subspan(1));
      add_label(members, labels[0]);
      labels.clear();
    }
    if (!labels.empty())
      deck_.refuse("this element lacks some nodes. The file may be cut short; save it again.");
  }

  void read_set(const Keyword& keyword) {
    const SetKind kind = keyword.name == "nset" ? SetKind::nodes : SetKind::elements;
    AbaqusMembers& members = members_of(kind, keyword[keyword.name], keyword);
    if (kind == SetKind::nodes && keyword.has("elset")) {
      members.names = {keyword["elset"]};
      members.side = "all";
    }
    while (members.side.empty() && deck_.next_row()) {
      if (keyword.has("generate")) {
        const int step = deck_.row().size() > 2 ? std::max(deck_.label(2), 1) : 1;
        members.labels.push_back({deck_.label(0), deck_.label(1), step});
      } else {
        for (const std::string_view field : deck_.row()) add_member(members, field);
      }
    }
  }

  void read_surface(const Keyword& keyword) {
    const std::string type = keyword.has("type") ? lower_case(keyword["type"]) : "element";
    if ((type != "element" && type != "node") || keyword.has("combine") || keyword.has("crop")) return;
    const SetKind kind = type == "node" ? SetKind::node_surface : SetKind::element_surface;
    AbaqusMembers* members = nullptr;
    while (deck_.next_row()) {
      const std::string side = type == "element" && deck_.row().size() > 1 ? lower_case(deck_.row()[1]) : "";
      if (members == nullptr || members->side != side) members = &members_of(kind, keyword["name"], keyword);
      members->side = side;
      add_member(*members, deck_.row()[0]);
    }
  }

  /// The origin of the nodes that follow, then a point on their x axis, and then one in their xy plane.
  void read_system() {
    system_.setIdentity();
    if (!deck_.next_row()) return;
    const Eigen::Vector3d origin = point_at(0);
    system_.translation() = origin;
    if (deck_.row().size() <= 3) return;
    Eigen::Vector3d x = point_at(3) - origin;
    const Eigen::Vector3d z =
        deck_.next_row() ? x.cross(point_at(0) - origin).normalized() : Eigen::Vector3d::UnitZ().eval();
    x = (x - z * z.dot(x)).normalized();
    system_.linear() << x, z.cross(x), z;
  }

  /// A translation, and then a rotation in degrees about the line through two points.
  void read_instance(const Keyword& keyword) {
    const auto part = parts_.find(lower_case(keyword["part"]));
    if (part == parts_.end())
      deck_.refuse(fmt::format("there is no part {} above this instance. Save the whole model.",
                               quote(keyword["part"])));
    placed_ += std::max(part->second.mesh.nodes.size(), part->second.mesh.shapes.size());
    check_mesh_size(file_, static_cast<std::int64_t>(placed_));
    scope_ = &scopes_.emplace_back(part->second);
    scope_->name = keyword["name"];
    while (deck_.next_row()) {
      if (deck_.row().size() <= 3) {
        scope_->placement.pretranslate(point_at(0));
      } else if (const Eigen::Vector3d axis = point_at(3) - point_at(0); axis.norm() > 0) {
        const Eigen::AngleAxisd turn(deck_.number(6) * std::numbers::pi / 180, axis.normalized());
        scope_->placement.pretranslate(-point_at(0)).prerotate(turn).pretranslate(point_at(0));
      }
    }
  }

  void place(AbaqusScope& scope, RawMesh& whole) const {
    const RawMesh own = std::move(scope.mesh);
    scope.first_node = static_cast<int>(whole.nodes.size());
    scope.first_element = static_cast<int>(whole.shapes.size());
    for (const auto& node : own.nodes) {
      const Eigen::Vector3d position = scope.placement * Eigen::Vector3d(node.data());
      whole.nodes.push_back({position.x(), position.y(), position.z()});
    }
    whole.shapes.insert(whole.shapes.end(), own.shapes.begin(), own.shapes.end());
    for (const int label : own.corners) {
      const int node = scope.node_labels.find(label);
      if (node < 0) {
        throw InputError(
            "{}: an element{} has the node {}, which the file does not list. Save the mesh again.", file_,
            scope.name.empty() ? "" : " of " + quote(scope.name), label);
      }
      whole.corners.push_back(scope.first_node + node);
    }
  }

  AbaqusDeck deck_;
  std::string file_;
  std::map<std::string, AbaqusScope> parts_;
  std::vector<AbaqusScope> scopes_{1};  ///< the outermost, and then the instances
  AbaqusScope* scope_ = &scopes_.front();
  AbaqusMembers unnamed_;
  Eigen::Isometry3d system_ = Eigen::Isometry3d::Identity();
  std::size_t placed_ = 0;
  int list_count_ = 0;
  bool has_axisymmetric_ = false;
  bool is_from_meshio_ = false;
};

}  // namespace

RawMesh read_abaqus(const std::filesystem::path& file) { return AbaqusReader(file).read(); }

}  // namespace sourcefit
