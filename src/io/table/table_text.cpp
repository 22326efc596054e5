#include "table_text.h"

#include <cpl_string.h>
#include <dlfcn.h>
#include <gdal.h>

#include <algorithm>
#include <array>
#include <memory>
#include <mutex>
#include <regex>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

// GDAL brings a hundred libraries, so it is loaded when the first workbook is read and not at start-up.
#define GDAL(function)                                       \
  ([] {                                                      \
    static const auto address = find_gdal_symbol(#function); \
    return reinterpret_cast<decltype(&(function))>(address); \
  }())

namespace sourcefit {
namespace {

constexpr vsi_l_offset max_unpacked_bytes = 2'000'000'000;

void* find_gdal_symbol(const char* name) {
  static void* const library = dlopen(SOURCEFIT_GDAL_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  void* const address = library != nullptr ? dlsym(library, name) : nullptr;
  if (address == nullptr)
    throw std::runtime_error("reading a workbook needs " SOURCEFIT_GDAL_LIBRARY
                             ". Install it, or save the sheet as CSV.");
  return address;
}

/// GDAL keeps the clock time of a cell only if its number format spells the hours as hh. So every format with
/// a clock is replaced by one that does.
std::string normalize_time_formats(const std::string& styles) {
  static const std::regex format_code(R"re(formatCode="([^"]{0,255})")re"),
      elapsed_time(R"(<xf numFmtId="4[567]")");
  std::string normalized;
  auto rest = styles.begin();
  for (std::smatch match; std::regex_search(rest, styles.end(), match, format_code); rest = match[0].second) {
    const std::string code = lower_case(match.str(1));
    const bool has_clock = code.find(":m") != std::string::npos || code.find(":s") != std::string::npos;
    const bool has_date = code.find("yy") != std::string::npos || code.find("/d") != std::string::npos ||
                          code.find("d/") != std::string::npos || code.find("dd") != std::string::npos;
    normalized += match.prefix().str() + (!has_clock ? match.str()
                                          : has_date ? R"(formatCode="yyyy-mm-dd hh:mm:ss.000")"
                                                     : R"(formatCode="hh:mm:ss")");
  }
  return std::regex_replace(normalized.append(rest, styles.end()), elapsed_time, R"(<xf numFmtId="21")");
}

/// Copies a workbook's XML parts to a file in GDAL's memory, with normalised time formats.
void copy_workbook(const std::filesystem::path& file, const std::string& copy) {
  const std::string archive = "/vsizip/{" + std::filesystem::canonical(file).string() + "}";
  const std::unique_ptr<char*, void (*)(char**)> names(GDAL(VSIReadDirRecursive)(archive.c_str()),
                                                       GDAL(CSLDestroy));
  vsi_l_offset total_size = 0;
  for (char** entry = names.get(); entry != nullptr && *entry != nullptr; ++entry) {
    const std::string name = *entry;
    VSIStatBufL status;
    if (!(name.ends_with(".xml") || name.ends_with(".rels")) ||
        GDAL(VSIStatL)((archive + "/" + name).c_str(), &status) != 0)
      continue;
    total_size += status.st_size;
    if (total_size > max_unpacked_bytes)
      throw InputError("{}: the workbook unpacks to more than {} bytes. Save the sheet as CSV.",
                       file.string(), max_unpacked_bytes);
    using File = std::unique_ptr<VSILFILE, decltype(&VSIFCloseL)>;
    const File input(GDAL(VSIFOpenL)((archive + "/" + name).c_str(), "rb"), GDAL(VSIFCloseL));
    const File output(GDAL(VSIFOpenL)(("/vsizip/" + copy + "/" + name).c_str(), "wb"), GDAL(VSIFCloseL));
    if (!input || !output) continue;
    std::string content(status.st_size, ' ');
    content.resize(GDAL(VSIFReadL)(content.data(), 1, content.size(), input.get()));
    if (name == "xl/styles.xml") content = normalize_time_formats(content);
    GDAL(VSIFWriteL)(content.data(), 1, content.size(), output.get());
  }
}

struct Sheet {
  std::string name;
  std::string csv;  ///< a line for each row of the sheet, so that messages give the row's number
};

Sheet read_sheet(OGRLayerH layer) {
  Sheet sheet{GDAL(OGR_L_GetName)(layer), ""};
  for (GIntBig line = 1; OGRFeatureH row = GDAL(OGR_L_GetNextFeature)(layer); ++line) {
    for (; line < GDAL(OGR_F_GetFID)(row); ++line) sheet.csv += '\n';
    for (int column = 0; column < GDAL(OGR_F_GetFieldCount)(row); ++column) {
      const std::string cell = replace_all(GDAL(OGR_F_GetFieldAsString)(row, column), "\n", " ");
      if (column > 0) sheet.csv += ',';
      sheet.csv += cell.find_first_of(",;\"") == std::string::npos
                       ? cell
                       : '"' + replace_all(cell, "\"", "\"\"") + '"';
    }
    sheet.csv += '\n';
    GDAL(OGR_F_Destroy)(row);
  }
  return sheet;
}

/// The stored values of the cells. No formula or macro is evaluated.
std::vector<Sheet> read_sheets(const std::filesystem::path& file) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  GDAL(GDALAllRegister)();
  GDAL(CPLPushErrorHandler)(GDAL(CPLQuietErrorHandler));
  const std::shared_ptr<void> handler(nullptr, [](void*) { GDAL(CPLPopErrorHandler)(); });
  GDAL(CPLErrorReset)();
  // Every row is data and every cell text, since the header and the types are found as for any table.
  for (const auto& [key, value] :
       {std::pair{"OGR_XLSX_HEADERS", "DISABLE"}, {"OGR_XLSX_FIELD_TYPES", "STRING"}})
    GDAL(CPLSetThreadLocalConfigOption)(key, value);
  // GDAL caches an archive's index by its name, so each copy has a name of its own.
  static int copy_count = 0;
  const std::string path = fmt::format("/vsimem/sourcefit-{}.xlsx", ++copy_count);
  const std::shared_ptr<void> copy(nullptr, [&](void*) { GDAL(VSIUnlink)(path.c_str()); });
  copy_workbook(file, path);
  constexpr std::array<const char*, 2> drivers{"XLSX", nullptr};
  const std::unique_ptr<void, decltype(&GDALClose)> workbook(
      GDAL(GDALOpenEx)(path.c_str(), GDAL_OF_VECTOR, drivers.data(), nullptr, nullptr), GDAL(GDALClose));
  std::vector<Sheet> sheets;
  for (int index = 0; workbook && index < GDAL(GDALDatasetGetLayerCount)(workbook.get()); ++index)
    sheets.push_back(read_sheet(GDAL(GDALDatasetGetLayer)(workbook.get(), index)));
  if (GDAL(CPLGetLastErrorType)() >= CE_Failure) sheets.clear();
  std::erase_if(sheets, [](const Sheet& sheet) { return trim(sheet.csv).empty(); });
  return sheets;
}

}  // namespace

TableText::TableText(const std::filesystem::path& file, std::vector<std::string>& notes) : input_(file) {
  if (!input_.bytes().starts_with("PK\x03\x04")) return;
  std::vector<Sheet> sheets = read_sheets(file);
  if (sheets.empty()) {
    throw InputError(
        "{}: this archive is no complete .xlsx workbook with values in it. Save the sheet as CSV UTF-8.",
        file.string());
  }
  std::ranges::stable_sort(sheets, std::greater(), [](const Sheet& sheet) { return sheet.csv.size(); });
  if (sheets.size() > 1 && 2 * sheets[1].csv.size() > sheets[0].csv.size()) {
    throw InputError("{}: the sheets {} and {} both hold a table. Save the one to read as a file of its own.",
                     file.string(), quote(sheets[0].name), quote(sheets[1].name));
  }
  if (sheets.size() > 1)
    notes.push_back(fmt::format("{}: read {}, the largest of {} sheets.", file.string(),
                                quote(sheets[0].name), sheets.size()));
  sheet_ = std::move(sheets[0].csv);
}

}  // namespace sourcefit
