#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "abaqus_deck.h"
#include "abaqus_model.h"
#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

/// Turns names and labels into indices of the whole mesh.
class SetResolver {
 public:
  SetResolver(std::vector<AbaqusScope>& scopes, const RawMesh& whole) : scopes_(scopes), whole_(whole) {
    for (const Shape shape : whole.shapes) starts_.push_back(starts_.back() + corner_count(shape));
    for (AbaqusScope& scope : std::span(scopes).subspan(1)) instances_[lower_case(scope.name)] = &scope;
  }

  std::span<const int> corners_of(int element) const {
    return std::span(whole_.corners).subspan(starts_[element], corner_count(whole_.shapes[element]));
  }

  /// `kind` is that of the members: nodes or elements.
  std::vector<int> resolve(AbaqusScope& own, SetKind kind, const AbaqusMembers& members) {
    if (kind == SetKind::nodes && !members.side.empty()) {
      std::vector<int> nodes;
      for (const int element : resolve(own, SetKind::elements, members))
        std::ranges::copy(corners_of(element), std::back_inserter(nodes));
      return nodes;
    }
    const auto instance = instances_.find(lower_case(members.instance));
    // Files that were flattened for CalculiX still name the instance that they had.
    const bool is_own = members.instance.empty() || instances_.empty();
    if (!is_own && instance == instances_.end()) refuse(members, "instance", members.instance);
    AbaqusScope& scope = is_own ? own : *instance->second;
    std::vector<int> found;
    for (const AbaqusMembers::Range& range : members.labels) add_labels(scope, kind, range, found);
    for (const std::string& name : members.names) {
      if (!add_named(scope, kind, lower_case(name), members.sequence, found)) refuse(members, "set", name);
    }
    return found;
  }

  /// The members that a set had before the list with that sequence number. A set that is only defined later
  /// counts whole.
  const std::vector<int>& resolve(AbaqusScope& scope, SetKind kind, const AbaqusSet& set,
                                  int before = std::numeric_limits<int>::max()) {
    auto end = std::ranges::lower_bound(set.members, before, {}, &AbaqusMembers::sequence);
    if (end == set.members.begin()) end = set.members.end();
    // A set that names itself finds the entry still empty.
    const auto [entry, is_new] = resolved_.try_emplace(&end[-1]);
    if (!is_new) return entry->second;
    if (++depth_ > 100) throw InputError("{}: sets are nested too deeply. List their members.", whole_.file);
    std::vector<int> all;
    for (const AbaqusMembers& members : std::span(set.members.begin(), end))
      std::ranges::copy(resolve(scope, kind, members), std::back_inserter(all));
    --depth_;
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return entry->second = std::move(all);
  }

 private:
  [[noreturn]] static void refuse(const AbaqusMembers& members, const char* kind, const std::string& name) {
    throw InputError("{}: the file defines no {} {}. Define it, or remove it here.", members.place, kind,
                     quote(name));
  }

  static void add_labels(AbaqusScope& scope, SetKind kind, AbaqusMembers::Range range,
                         std::vector<int>& found) {
    const bool of_nodes = kind == SetKind::nodes;
    for (const auto& [label, index] :
         (of_nodes ? scope.node_labels : scope.element_labels).between(range.first, range.last)) {
      if ((label - range.first) % range.step == 0)
        found.push_back(index + (of_nodes ? scope.first_node : scope.first_element));
    }
  }

  bool add_named(AbaqusScope& scope, SetKind kind, const std::string& name, int before,
                 std::vector<int>& found) {
    if (const std::optional<int> label = as_label(name)) {
      add_labels(scope, kind, {*label, *label, 1}, found);
      return true;
    }
    if (const auto set = scope.sets.find({kind, name}); set != scope.sets.end()) {
      std::ranges::copy(resolve(scope, kind, set->second, before), std::back_inserter(found));
      return true;
    }
    const std::size_t dot = name.find('.');
    const auto instance = instances_.find(name.substr(0, dot));
    return &scope == &scopes_.front() && dot != std::string::npos && instance != instances_.end() &&
           add_named(*instance->second, kind, name.substr(dot + 1), before, found);
  }

  std::vector<AbaqusScope>& scopes_;
  const RawMesh& whole_;
  std::vector<std::size_t> starts_{0};  ///< of each element's corners
  std::map<std::string, AbaqusScope*> instances_;
  std::map<const AbaqusMembers*, std::vector<int>> resolved_;  ///< by the last list of a set that counts
  int depth_ = 0;
};

/// An element, and one of its sides.
using Side = std::pair<int, int>;

class GroupMaker {
 public:
  GroupMaker(std::vector<AbaqusScope>& scopes, RawMesh& whole)
      : scopes_(scopes),
        whole_(whole),
        dimension_(whole.dimension()),
        sets_(scopes, whole),
        element_count_(static_cast<int>(whole.shapes.size())),
        is_member_(whole.nodes.size()) {
    for (const AbaqusScope& scope : scopes)
      is_shell_.insert(is_shell_.end(), scope.is_shell.begin(), scope.is_shell.end());
  }

  void add_all() {
    for (AbaqusScope& scope : scopes_) {
      if (scopes_.size() > 2 && !scope.name.empty()) {
        std::vector<int> elements(scope.is_shell.size());
        std::iota(elements.begin(), elements.end(), scope.first_element);
        add_group(scope.name, elements);
      }
      for (const auto& [key, set] : scope.sets) {
        if (!set.is_internal) add_group(name_of(scope, set), elements_of(scope, key.first, set));
      }
    }
  }

 private:
  /// With one instance, its name is needed only to tell its sets from the assembly's.
  std::string name_of(const AbaqusScope& scope, const AbaqusSet& set) const {
    const auto is_taken = [&](SetKind kind) {
      return scopes_.front().sets.contains({kind, lower_case(set.name)});
    };
    using enum SetKind;
    const bool is_plain =
        &scope == &scopes_.front() ||
        (scopes_.size() == 2 &&
         std::ranges::none_of(std::array{elements, element_surface, node_surface, nodes}, is_taken));
    return is_plain ? set.name : scope.name + "." + set.name;
  }

  /// A name that elements of some dimension already have is not given to others of that dimension.
  void add_group(const std::string& name, const std::vector<int>& elements) {
    ++number_;
    std::array<std::vector<int>, 4> by_dimension;
    for (const int element : elements) by_dimension[dimension_of(whole_.shapes[element])].push_back(element);
    for (int dimension = 0; dimension < 4; ++dimension) {
      if (!by_dimension[dimension].empty() && names_.emplace(dimension, lower_case(name)).second)
        whole_.groups[{dimension, number_}] = {name, std::move(by_dimension[dimension])};
    }
  }

  std::vector<int> elements_of(AbaqusScope& scope, SetKind kind, const AbaqusSet& set) {
    if (kind == SetKind::elements) return sets_.resolve(scope, kind, set);
    if (kind != SetKind::element_surface) return sides_within(sets_.resolve(scope, SetKind::nodes, set));
    std::set<int> found;
    for (const AbaqusMembers& members : set.members) {
      for (const int element : sets_.resolve(scope, SetKind::elements, members))
        add_sides(element, members.side, found);
    }
    return {found.begin(), found.end()};
  }

  /// CalculiX counts the two faces of a shell as its sides 1 and 2, and Abaqus calls them SNEG and SPOS.
  void add_sides(int element, std::string_view name, std::set<int>& found) {
    const Shape shape = whole_.shapes[element];
    const int count = static_cast<int>(sides_of(shape).size());
    int side = as_label(name.substr(std::min(name.find_first_of("123456"), name.size()))).value_or(0) - 1;
    if (is_shell_[element] && name.starts_with('s')) side -= 2;
    if (name.empty() && !is_shell_[element]) {
      for (side = 0; side < count; ++side) {
        if (std::ranges::binary_search(free_sides(), Side{element, side}))
          found.insert(element_on({element, side}));
      }
    } else if (dimension_of(shape) == dimension_ && side >= 0 && side < count) {
      found.insert(element_on({element, side}));
    } else if (dimension_of(shape) == 2 && side < 0) {
      found.insert(element);
    }
  }

  /// The sides on the boundary whose corners are all among the nodes.
  std::vector<int> sides_within(const std::vector<int>& nodes) {
    for (const int node : nodes) is_member_[node] = true;
    std::vector<int> found;
    for (const auto& [element, side] : free_sides()) {
      const auto is_member = [&, corners = sets_.corners_of(element)](int corner) -> bool {
        return is_member_[corners[corner]];
      };
      if (std::ranges::all_of(sides_of(whole_.shapes[element])[side], is_member))
        found.push_back(element_on({element, side}));
    }
    for (const int node : nodes) is_member_[node] = false;
    return found;
  }

  std::vector<int> nodes_of(Side side) const {
    std::vector<int> nodes = sides_of(whole_.shapes[side.first])[side.second];
    for (int& node : nodes) node = sets_.corners_of(side.first)[node];
    return nodes;
  }

  /// The element that lies on a side, which is added to the mesh when it is first needed.
  int element_on(Side side) {
    const auto [entry, is_new] = made_.try_emplace(side, static_cast<int>(whole_.shapes.size()));
    if (is_new) {
      const std::vector<int> nodes = nodes_of(side);
      using enum Shape;
      whole_.add_element(std::array{point, line, triangle, quadrilateral}[nodes.size() - 1], nodes);
    }
    return entry->second;
  }

  /// The sides that only one cell has, in order.
  const std::vector<Side>& free_sides() {
    if (free_sides_) return *free_sides_;
    std::vector<Side> sides;
    for (int element = 0; element < element_count_; ++element) {
      const Shape shape = whole_.shapes[element];
      for (int side = 0; dimension_of(shape) == dimension_ && side < std::ssize(sides_of(shape)); ++side)
        sides.emplace_back(element, side);
    }
    // Sides of fewer than four corners are filled up with a node that does not exist.
    IndexMatrix corners = IndexMatrix::Constant(4, std::ssize(sides), static_cast<int>(whole_.nodes.size()));
    for (Index k = 0; k < corners.cols(); ++k) std::ranges::copy(nodes_of(sides[k]), &corners(0, k));
    const std::vector<int> first = first_occurrences(corners);
    for (int k = 0; k < std::ssize(first); ++k) {
      if (first[k] != k) sides[k].first = sides[first[k]].first = -1;
    }
    std::erase_if(sides, [](Side side) { return side.first < 0; });
    return free_sides_.emplace(sides.begin(), sides.end());
  }

  std::vector<AbaqusScope>& scopes_;
  RawMesh& whole_;
  int dimension_;
  SetResolver sets_;
  int element_count_;  ///< of the file's own
  std::vector<bool> is_member_;
  std::vector<bool> is_shell_;
  std::optional<std::vector<Side>> free_sides_;
  std::map<Side, int> made_;
  std::set<std::pair<int, std::string>> names_;
  int number_ = 0;
};

}  // namespace

void add_abaqus_groups(std::vector<AbaqusScope>& scopes, RawMesh& whole) {
  GroupMaker(scopes, whole).add_all();
}

}  // namespace sourcefit
