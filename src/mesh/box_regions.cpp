#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/mesh/boxes.h"

namespace sourcefit {

void add_regions(Mesh& mesh, const std::vector<NamedBox>& boxes, const Points& centres) {
  if (boxes.empty()) return;
  std::vector<int> by_x(mesh.cell_count());
  std::iota(by_x.begin(), by_x.end(), 0);
  const auto x_of = [&](int cell) { return centres(0, cell); };
  std::ranges::sort(by_x, {}, x_of);

  const std::size_t earlier = mesh.regions.size();
  int number = 0;
  std::map<std::string, std::size_t> index_of;
  for (std::size_t k = 0; k < earlier; ++k) {
    number = std::max(number, mesh.regions[k].number);
    index_of[mesh.regions[k].name] = k;
  }
  for (const NamedBox& box : boxes) {
    const auto [entry, is_new] = index_of.try_emplace(box.name, mesh.regions.size());
    if (is_new) mesh.regions.push_back({box.name, ++number, {}});
    if (entry->second < earlier)
      throw InputError("{}: the mesh already has a region {}. Rename the box.", box.origin, quote(box.name));
    std::vector<int>& cells = mesh.regions[entry->second].cells;
    const std::size_t before = cells.size();
    // The upper sides are left out, so that boxes which touch share no cell.
    std::copy_if(std::ranges::lower_bound(by_x, box.lower[0], {}, x_of),
                 std::ranges::lower_bound(by_x, box.upper[0], {}, x_of), std::back_inserter(cells),
                 [&](int cell) {
                   const auto centre = centres.col(cell).array();
                   return (centre >= box.lower.array() && centre < box.upper.array()).all();
                 });
    if (cells.size() == before) {
      throw InputError(
          "{}: the box {} holds the centre of no cell; they span {} to {}. Check its units, or use a finer "
          "mesh.",
          box.origin, quote(box.name), point_text(centres.rowwise().minCoeff()),
          point_text(centres.rowwise().maxCoeff()));
    }
  }
  for (Region& region : std::span(mesh.regions).subspan(earlier)) {
    std::ranges::sort(region.cells);
    region.cells.erase(std::unique(region.cells.begin(), region.cells.end()), region.cells.end());
  }
}

}  // namespace sourcefit
