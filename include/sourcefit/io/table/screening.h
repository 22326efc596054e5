#pragma once

#include <string>
#include <vector>

#include "sourcefit/io/table/table.h"

// What is looked for in a table's rows before they are fitted.
namespace sourcefit {

using ColumnList = std::vector<std::size_t>;

/// Rows that agree in some columns. The groups are numbered in the order in which they first appear.
struct RowGroups {
  std::vector<int> of_row;
  std::vector<int> first_rows;

  Index count() const { return std::ssize(first_rows); }
};

/// Compares numbers, or the kept cells of a text column. Missing cells agree with each other.
RowGroups group_rows(const Table& table, const ColumnList& columns);

/// Whether a column has two different cells that are not missing.
bool varies(const Column& column);

/// Empties the cells that hold an instrument's code for "no reading", such as −9999 or −127, and names them
/// in a note.
void remove_placeholders(Table& table, const ColumnList& columns, std::vector<std::string>& notes);

/// Makes missing the cells that hold a logger's word for a fault, such as OPEN, and names them in a note.
void remove_fault_words(Table& table, const ColumnList& columns, std::vector<std::string>& notes);

/// The rows that repeat an earlier one in both `conditions` and `readings`, which a note names. None if the
/// readings are rounded so coarsely that repeated measurements would agree as often by chance.
std::vector<bool> find_copies(const Table& table, const ColumnList& conditions, const ColumnList& readings,
                              std::vector<std::string>& notes);

}  // namespace sourcefit
