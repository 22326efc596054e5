#include "frame_numbers.h"

#include <algorithm>
#include <charconv>

#include "sourcefit/base/error.h"
#include "sourcefit/base/text.h"
#include "sourcefit/io/table/time_stamps.h"

namespace sourcefit {
namespace {

constexpr std::string_view digits = "0123456789";

/// What is left of each name without the text that all share before and after a number.
std::vector<std::string> strip_common_text(std::vector<std::string> names) {
  for (int end = 0; end < 2; ++end) {
    std::size_t length = names.front().size();
    for (const std::string& name : names)
      length = std::min<std::size_t>(length, std::ranges::mismatch(name, names.front()).in1 - name.begin());
    length = names.front().substr(0, length).find_last_not_of(digits) + 1;
    for (std::string& name : names) std::ranges::reverse(name.erase(0, length));
  }
  return names;
}

Vector compute_steps(const Vector& values) {
  return values.tail(values.size() - 1) - values.head(values.size() - 1);
}

/// Whether the texts are evenly spaced clock times hhmmss, alone or after a date.
bool are_even_clock_times(std::vector<std::string> texts) {
  for (std::string& text : texts) text.insert(0, text.size() == 6 ? "20000101" : "");
  const TimeColumn times = parse_time_column(texts).front();
  return times.invalid_rows.empty() &&
         compute_steps(times.seconds).maxCoeff() - compute_steps(times.seconds).minCoeff() < 1e-3;
}

}  // namespace

Vector find_frame_positions(const std::vector<std::string>& names, const std::string& file,
                            std::vector<std::string>& notes) {
  const Index count = std::ssize(names);
  Vector consecutive = Vector::LinSpaced(count, 0, static_cast<double>(count - 1));
  if (count < 3) return consecutive;
  const std::vector<std::string> texts = strip_common_text(names);
  Vector numbers(count);
  for (Index frame = 0; const std::string& text : texts) {
    if (text.empty() || text.find_first_not_of(digits) != std::string::npos) return consecutive;
    std::from_chars(text.data(), text.data() + text.size(), numbers[frame++]);
  }
  const Vector steps = compute_steps(numbers);
  Index widest = 0;
  const double step = steps.minCoeff();
  // Numbers that count milliseconds jitter, but by less than half a step.
  if (step <= 0 || steps.maxCoeff(&widest) < 1.5 * step || are_even_clock_times(texts)) return consecutive;
  Vector positions = Vector::Zero(count);
  for (Index frame = 1; frame < count; ++frame)
    positions[frame] = positions[frame - 1] + std::round(steps[frame - 1] / step);
  const double missing_count = positions[count - 1] + 1 - static_cast<double>(count);
  const std::string gap = fmt::format("{}: the frames' numbers skip {:.0f}, most of them between {} and {}.",
                                      file, missing_count, quote(names[widest]), quote(names[widest + 1]));
  if (missing_count > static_cast<double>(count))
    throw InputError(
        "{} If the frames are measurements.interval apart all the same, list their files in "
        "measurements.file.",
        gap);
  notes.push_back(gap + " The times allow for the missing frames.");
  return positions;
}

}  // namespace sourcefit
