#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sourcefit/io/file/input_file.h"

namespace sourcefit {

/// The text of a table or an image: that of a delimited file, or a workbook's sheet as CSV.
class TableText {
 public:
  /// Adds a note if the workbook has several sheets.
  TableText(const std::filesystem::path& file, std::vector<std::string>& notes);

  std::string_view get_text() const { return sheet_ ? *sheet_ : input_.text(); }

  /// As InputFile::release.
  void release(std::string_view part) const { input_.release(part); }

 private:
  InputFile input_;
  std::optional<std::string> sheet_;
};

}  // namespace sourcefit
