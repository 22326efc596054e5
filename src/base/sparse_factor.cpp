#include "sourcefit/base/sparse_factor.h"

#include <algorithm>

#include "sourcefit/base/parallel.h"

namespace sourcefit {
namespace {

constexpr Index widest_panel = 64;
constexpr Index columns_that_repay_blas = 24;

}  // namespace

SparseFactor::SparseFactor(const std::vector<Supernode>& supernodes, std::vector<int> order)
    : order_(std::move(order)) {
  for (const Supernode& whole : supernodes) {
    const Index height = std::ssize(whole.rows);
    tallest_ = std::max(tallest_, height);
    for (Index first = 0; first < whole.columns; first += widest_panel) {
      panels_.push_back({{std::min(widest_panel, whole.columns - first), whole.rows.subspan(first),
                          whole.values + first * (height + 1)},
                         height});
    }
  }
}

template <int width>
void SparseFactor::sweep_down(Block<width>& block, Matrix& scratch) const {
  for (const Panel& panel : panels_) {
    const Index first = panel.rows[0];
    const Index height = std::ssize(panel.rows);
    const Index by_hand = panel.columns < columns_that_repay_blas ? height : panel.columns;
    for (Index row = 0; row < by_hand; ++row) {
      Eigen::Matrix<double, width, 1> sum = block.col(panel.rows[row]);
      for (Index column = 0; column < std::min(row, panel.columns); ++column)
        sum -= panel.at(row, column) * block.col(first + column);
      if (row < panel.columns) sum *= 1 / panel.at(row, row);
      block.col(panel.rows[row]) = sum;
    }
    if (by_hand == height) continue;
    multiply(block.middleCols(first, panel.columns), panel.below(), scratch.leftCols(height - by_hand),
             Transposed::right);
    for (Index row = by_hand; row < height; ++row) block.col(panel.rows[row]) -= scratch.col(row - by_hand);
  }
}

template <int width>
void SparseFactor::sweep_up(Block<width>& block, Matrix& scratch) const {
  for (auto panel = panels_.rbegin(); panel != panels_.rend(); ++panel) {
    const Index first = panel->rows[0];
    const Index height = std::ssize(panel->rows);
    const Index by_hand = panel->columns < columns_that_repay_blas ? height : panel->columns;
    if (by_hand < height) {
      for (Index row = by_hand; row < height; ++row) scratch.col(row) = block.col(panel->rows[row]);
      multiply(scratch.middleCols(by_hand, height - by_hand), panel->below(), scratch.leftCols(by_hand));
      block.middleCols(first, by_hand) -= scratch.leftCols(by_hand);
    }
    for (Index column = panel->columns - 1; column >= 0; --column) {
      Eigen::Matrix<double, width, 1> sum = block.col(first + column);
      for (Index row = by_hand - 1; row > column; --row)
        sum -= panel->at(row, column) * block.col(panel->rows[row]);
      block.col(first + column) = (1 / panel->at(column, column)) * sum;
    }
  }
}

template <int width>
void SparseFactor::solve_block(const MatrixView& loads, Eigen::Ref<Matrix> solutions, Sweep sweep) const {
  const Index count = loads.rows();
  Block<width> block(width, loads.cols());
  Matrix scratch(width, tallest_);
  if (count < width) block.setZero();
  for (Index row = 0; row < block.cols(); ++row)
    block.col(row).head(count) = loads.col(sweep == Sweep::up ? row : order_[row]);
  if (sweep != Sweep::up) sweep_down(block, scratch);
  if (sweep != Sweep::down) sweep_up(block, scratch);
  for (Index row = 0; row < block.cols(); ++row)
    solutions.col(sweep == Sweep::down ? row : order_[row]) = block.col(row).head(count);
}

Matrix SparseFactor::solve(const MatrixView& loads, Sweep sweep) const {
  Matrix solutions(loads.rows(), loads.cols());
  parallel_blocks(loads.rows(), 32, [&](Index begin, Index count) {
    const auto solve = count > 16  ? &SparseFactor::solve_block<32>
                       : count > 4 ? &SparseFactor::solve_block<16>
                                   : &SparseFactor::solve_block<4>;
    (this->*solve)(loads.middleRows(begin, count), solutions.middleRows(begin, count), sweep);
  });
  return solutions;
}

}  // namespace sourcefit
