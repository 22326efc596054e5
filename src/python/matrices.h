#pragma once

#include <pybind11/pybind11.h>

#include "sourcefit/base/types.h"

/// Copies vectors and matrices from and to NumPy through Python's buffers. pybind11's own way reads NumPy's
/// structures, which changed with NumPy 2.
template <typename Scalar, int columns>
struct pybind11::detail::type_caster<Eigen::Matrix<Scalar, Eigen::Dynamic, columns>> {
  using Plain = Eigen::Matrix<Scalar, Eigen::Dynamic, columns>;
  static constexpr ssize_t rank = columns == 1 ? 1 : 2;
  PYBIND11_TYPE_CASTER(Plain, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const buffer array =
        module_::import("numpy").attr("asfortranarray")(source, format_descriptor<Scalar>::format());
    const buffer_info view = array.request();
    if (view.ndim != rank) return false;
    value = Plain::Map(static_cast<const Scalar*>(view.ptr), view.shape[0], rank == 1 ? 1 : view.shape[1]);
    return true;
  }

  static handle cast(const Plain& matrix, return_value_policy /*policy*/, handle /*parent*/) {
    const object shape = rank == 1 ? make_tuple(matrix.rows()) : make_tuple(matrix.rows(), matrix.cols());
    buffer array = module_::import("numpy").attr("empty")(shape, format_descriptor<Scalar>::format(), "F");
    Plain::Map(static_cast<Scalar*>(array.request(true).ptr), matrix.rows(), matrix.cols()) = matrix;
    return array.release();
  }
};
