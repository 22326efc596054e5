#include "sourcefit/io/file/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <functional>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"

namespace sourcefit {

InputFile::InputFile(const std::filesystem::path& file) : file_(file) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(file, error);
  if (error)
    throw InputError("{}: cannot read this file ({}). Check the path.", file.string(), error.message());
  if (size == 0) throw InputError("{}: the file is empty. Save or export it again.", file.string());
  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  void* start = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (start == MAP_FAILED) error.assign(errno, std::generic_category());
  close(descriptor);
  if (error) throw InputError("{}: cannot read this file ({}).", file.string(), error.message());
  bytes_ = {static_cast<const char*>(start), size};
  if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF"))
    decoded_ = decode_text(bytes_, "UTF-16");
}

InputFile::~InputFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

std::string_view InputFile::text() const {
  const std::string_view text =
      decoded_.empty() ? bytes_.substr(bytes_.starts_with("\xEF\xBB\xBF") ? 3 : 0) : decoded_;
  if (text.substr(0, 16).find('\0') != std::string_view::npos) {
    throw InputError(
        "{}: this is not text in UTF-8, or in UTF-16 with a byte-order mark. Save it as UTF-8; in a "
        "spreadsheet, choose Save As and CSV UTF-8.",
        file_.string());
  }
  return text;
}

void InputFile::release(std::string_view part) const {
  if (std::less()(part.data(), bytes_.data()) || std::less()(bytes_.end(), part.end())) return;  // not mapped
  const std::size_t into_page = (part.data() - bytes_.data()) % getpagesize();
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

}  // namespace sourcefit
