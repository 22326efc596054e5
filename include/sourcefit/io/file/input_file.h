#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace sourcefit {

/// A file mapped into memory. Throws InputError if it is absent, unreadable or empty.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& file);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  std::string_view bytes() const { return bytes_; }

  /// The bytes after any byte-order mark, decoded if that marks UTF-16. Throws InputError if they do not
  /// begin as text does.
  std::string_view text() const;

  /// Lets the system take back the memory behind a part that has been read. It stays readable.
  void release(std::string_view part) const;

 private:
  std::filesystem::path file_;
  std::string_view bytes_;
  std::string decoded_;  ///< of a file in UTF-16
};

}  // namespace sourcefit
