#include "clock_steps.h"

#include <chrono>
#include <map>
#include <set>

#include "sourcefit/base/error.h"
#include "sourcefit/base/order_statistics.h"
#include "sourcefit/base/text.h"

namespace sourcefit {
namespace {

constexpr double hour = 3600;

/// Rows this many sampling intervals out of place were swapped; the clock did not step.
constexpr double max_swap_distance = 3;

/// The rows of one sensor that have a time, oldest first as far as the file's order shows that.
struct Series {
  std::vector<int> rows;
  double interval = 0;     ///< the median step between distinct times
  bool is_ordered = true;  ///< false if the rows are shuffled, so that their order is no evidence
};

/// The change of daylight saving time at a local time: +1 hour, −1 hour, or 0 if there is none that night in
/// Europe, North America, Australia or New Zealand.
double get_daylight_saving_change(double local_seconds) {
  using namespace std::chrono;
  const sys_days date{days(static_cast<int>(std::floor(local_seconds / seconds_per_day)))};
  const year current = year_month_day(date).year();
  if (std::fmod(local_seconds, seconds_per_day) > 4 * hour) return 0;
  if (date == sys_days(current / March / Sunday[last]) || date == sys_days(current / March / Sunday[2]) ||
      date == sys_days(current / September / Sunday[last]) || date == sys_days(current / October / Sunday[1]))
    return hour;
  const bool falls_back = date == sys_days(current / October / Sunday[last]) ||
                          date == sys_days(current / November / Sunday[1]) ||
                          date == sys_days(current / April / Sunday[1]);
  return falls_back ? -hour : 0;
}

class StepResolver {
 public:
  StepResolver(Table& table, const Clock& clock, const ColumnList& sensor_columns,
               const ColumnList& reading_columns)
      : table_(table),
        clock_(clock),
        column_(table.columns[clock.column]),
        times_(column_.values),
        wraps_(clock.has_stamps() && !clock.parts.has_date &&
               times_.maxCoeff<Eigen::PropagateNumbers>() <= clock.period && std::isfinite(clock.period)),
        sensors_(group_rows(table, sensor_columns)),
        reading_columns_(reading_columns),
        content_columns_(sensor_columns) {
    content_columns_.insert(content_columns_.end(), reading_columns.begin(), reading_columns.end());
    series_.resize(sensors_.count());
    for (int row = 0; row < table.row_count(); ++row)
      if (!std::isnan(times_[row])) series_[sensors_.of_row[row]].rows.push_back(row);
    for (Series& series : series_) orient(series);
  }

  void resolve(std::vector<std::string>& notes) {
    if (wraps_) unwrap_all();
    if (clock_.parts.has_date && clock_.parts.has_clock && !clock_.parts.utc_offset)
      undo_daylight_saving(notes);
    std::vector<std::pair<int, int>> unexplained;
    for (const Series& series : series_)
      if (const auto step = find_unexplained_step(series)) unexplained.push_back(*step);
    // A clock steps for all sensors. In a few series, two sensors share a position.
    if (2 * unexplained.size() > series_.size())
      refuse_step(unexplained.front().first, unexplained.front().second);
    spread_coarse_stamps(notes);
  }

 private:
  double compute_step(int from, int to) const {
    return wraps_ ? std::remainder(times_[to] - times_[from], clock_.period) : times_[to] - times_[from];
  }

  /// Reverses a series that lists the newest row first, and recognises a shuffled one.
  void orient(Series& series) const {
    std::vector<double> sizes;
    std::size_t backward_count = 0;
    for (std::size_t k = 1; k < series.rows.size(); ++k) {
      const double step = compute_step(series.rows[k - 1], series.rows[k]);
      if (step != 0) sizes.push_back(std::abs(step));
      backward_count += step < 0 && !(wraps_ && 2 * step == -clock_.period) ? 1 : 0;
    }
    if (sizes.empty()) return;
    series.interval = median(Vector::Map(sizes.data(), std::ssize(sizes)));
    if (2 * backward_count > sizes.size() && sizes.size() > 1) {
      std::ranges::reverse(series.rows);
      backward_count = sizes.size() - backward_count;
    }
    series.is_ordered = backward_count < 2 || 4 * backward_count < sizes.size();
  }

  /// Whether a row repeats the time and the readings of an earlier one.
  bool is_copy(int row) {
    if (!contents_) {
      ColumnList columns = content_columns_;
      columns.push_back(clock_.column);
      contents_ = group_rows(table_, columns);
    }
    return contents_->first_rows[contents_->of_row[row]] != row;
  }

  /// The periods to add to `time` so that it follows `previous`. A gap may be of any length up to a period,
  /// so only a long step back passes midnight.
  double count_wraps(double previous, double time, double interval) const {
    const double day = std::floor(previous / clock_.period), step = time + day * clock_.period - previous;
    if (step > clock_.period - compute_swap_distance(interval)) return day - 1;
    return step <= -clock_.period / 2 ? day + 1 : day;
  }

  double compute_swap_distance(double interval) const {
    return std::min(max_swap_distance * interval, clock_.period / 8);
  }

  /// Shuffled clock times lie in one day, unless they run through midnight without a gap.
  void unwrap_shuffled(const Series& series) {
    Vector sorted = times_(series.rows);
    std::ranges::sort(sorted);
    const Index count = sorted.size() - 1;
    const Vector gaps = sorted.tail(count) - sorted.head(count);
    Index widest = 0;
    const double midnight_gap = sorted[0] + clock_.period - sorted[count];
    if (gaps.maxCoeff(&widest) <= max_swap_distance * midnight_gap) return;
    for (const int row : series.rows) times_[row] += times_[row] <= sorted[widest] ? clock_.period : 0;
  }

  /// A sensor that starts late takes the day of the row above it. In a table that is sorted by sensor, it
  /// starts on the second day if its first time precedes those of the sensor above, and recurs among them.
  double count_initial_wraps(const Series& series) const {
    const int first = series.rows.front();
    if (first == 0 || first > series.rows.back() || std::isnan(times_[first - 1])) return 0;
    const Series& above = series_[sensors_.of_row[first - 1]];
    if (above.rows.size() == 1 || above.rows.back() != first - 1)
      return count_wraps(times_[first - 1], times_[first], 0);
    return times_[first] < times_[above.rows.front()] && times_[first] + clock_.period <= times_[first - 1]
               ? 1
               : 0;
  }

  void unwrap_all() {
    for (const Series& series : series_) {
      if (series.rows.empty()) continue;
      if (!series.is_ordered) {
        unwrap_shuffled(series);
        continue;
      }
      times_[series.rows.front()] += clock_.period * count_initial_wraps(series);
      for (std::size_t k = 1; k < series.rows.size(); ++k) {
        double& time = times_[series.rows[k]];
        time += clock_.period * count_wraps(times_[series.rows[k - 1]], time, series.interval);
      }
    }
  }

  /// The change of daylight saving time just before the row at `index` of a series: a step that is an hour
  /// shorter or longer than the sampling interval, on the night of a change. 0 if there is none.
  double find_change(const Series& series, std::size_t index) {
    const double time = times_[series.rows[index]];
    const double excess = time - times_[series.rows[index - 1]] - series.interval;
    if (!series.is_ordered || series.interval > hour || std::abs(excess) < hour / 2) return 0;
    const double change = get_daylight_saving_change(time);
    return std::abs(excess - change) < series.interval / 2 && (change > 0 || !is_copy(series.rows[index]))
               ? change
               : 0;
  }

  void undo_daylight_saving(std::vector<std::string>& notes) {
    std::map<double, int> row_by_day;  // the first row after the change of that night, in any series
    for (const Series& series : series_) {
      for (std::size_t k = 1; k < series.rows.size(); ++k)
        if (find_change(series, k) != 0)
          row_by_day.try_emplace(std::floor(times_[series.rows[k]] / seconds_per_day), series.rows[k]);
    }
    if (row_by_day.empty()) return;
    Vector corrected = times_;
    std::vector<int> lines;
    for (const auto& [day, change_row] : row_by_day) {
      const double change_time = times_[change_row], change = get_daylight_saving_change(change_time);
      lines.push_back(table_.lines[change_row]);
      for (const Series& series : series_) {
        bool has_stepped = false;
        for (std::size_t k = 0; k < series.rows.size(); ++k) {
          const double time = times_[series.rows[k]];
          has_stepped =
              has_stepped || (k > 0 && std::abs(time - change_time) < hour && find_change(series, k) != 0);
          // A sensor with a gap that night shows no step, but only its times within the repeated hour are in
          // doubt.
          if (has_stepped || time >= change_time + (change < 0 ? hour : -hour / 2))
            corrected[series.rows[k]] -= change;
        }
      }
    }
    times_ = corrected;
    notes.push_back(fmt::format(
        "{}: the clock changes by an hour for daylight saving time on {}. The times allow for that.",
        table_.file, line_list(lines)));
  }

  /// Whether the rising run that starts at `begin` samples again a span that the earlier rows have sampled.
  bool overlaps_earlier_rows(const Series& series, std::size_t begin) {
    const std::span<const int> rows = series.rows;
    const double latest =
        times_(std::vector(rows.begin(), rows.begin() + static_cast<Index>(begin))).maxCoeff();
    Index repeated_count = 0;
    std::size_t end = begin;
    for (; end < rows.size() && times_[rows[end]] <= latest &&
           (end == begin || times_[rows[end]] >= times_[rows[end - 1]]);
         ++end)
      repeated_count += is_copy(rows[end]) ? 0 : 1;
    const Index earlier_count = std::ranges::count_if(rows.first(begin), [&](int row) {
      return times_[row] >= times_[rows[begin]] && times_[row] <= times_[rows[end - 1]];
    });
    return repeated_count >= 3 && 2 * earlier_count >= repeated_count && 2 * repeated_count >= earlier_count;
  }

  /// The rows before and after the first step back that would mix different times.
  std::optional<std::pair<int, int>> find_unexplained_step(const Series& series) {
    constexpr int max_steps_examined = 20;  // each takes a pass over the series
    const std::vector<int>& rows = series.rows;
    std::set<double> seen;
    for (std::size_t k = 1, examined = 0; k < rows.size() && examined < max_steps_examined; ++k) {
      if (wraps_ && !series.is_ordered) seen.insert(times_[rows[k - 1]]);
      const double step = times_[rows[k]] - times_[rows[k - 1]];
      if (step >= 0 || is_copy(rows[k])) continue;
      ++examined;
      const bool may_be_next_day =
          wraps_ && (series.is_ordered ? -step > compute_swap_distance(series.interval)
                                       : seen.contains(times_[rows[k]]));
      if (may_be_next_day || (series.is_ordered && overlaps_earlier_rows(series, k)))
        return std::pair{rows[k - 1], rows[k]};
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse_step(int before, int after) const {
    throw InputError("{}:{}: the time steps back from {} to {}, and other readings follow. {}", table_.file,
                     table_.lines[after], quote(table_.cell(clock_.column, before)),
                     quote(table_.cell(clock_.column, after)),
                     wraps_ ? "If another day begins, add a column of dates; otherwise sort the rows by time."
                            : "If the clock was reset, correct the times or split the log. If the rows "
                              "belong to one run, sort them by time.");
  }

  /// The coarsest customary unit of which every time is a multiple.
  double find_resolution() const {
    const std::vector<double> units = clock_.has_stamps()
                                          ? std::vector{seconds_per_day, 60.0, 1.0, 0.1, 0.01, 0.001}
                                          : std::vector{1.0, 0.1, 0.01, 0.001};
    const auto found = std::ranges::find_if(units, [&](double unit) {
      return !((times_.array() - unit * (times_.array() / unit).round()).abs() > 1e-5).any();
    });
    return found == units.end() ? 0 : *found;
  }

  /// The runs of consecutive rows that share a time.
  std::vector<std::span<const int>> list_runs(std::span<const int> rows) const {
    std::vector<std::span<const int>> runs;
    for (const int& row : rows) {
      if (runs.empty() || times_[row] != times_[runs.back().front()]) runs.emplace_back(&row, 0);
      runs.back() = {runs.back().data(), &row + 1};
    }
    return runs;
  }

  /// Whether the readings change within a run as they do from one run to the next. The least-squares slope of
  /// the one change against the other is 1 for successive samples, and 0 for replicates.
  bool do_runs_follow_trend() const {
    double products = 0, squares = 0;
    for (const Series& series : series_) {
      const std::vector<std::span<const int>> runs = list_runs(series.rows);
      for (const std::size_t column : reading_columns_) {
        const Vector& values = table_.columns[column].values;
        const auto get_middle = [&](std::span<const int> run) {
          return (values[run.front()] + values[run.back()]) / 2;
        };
        for (std::size_t k = 1; k + 1 < runs.size(); ++k) {
          const double change = values[runs[k].back()] - values[runs[k].front()];
          const double expected = (get_middle(runs[k + 1]) - get_middle(runs[k - 1])) / 2 *
                                  (1 - 1.0 / static_cast<double>(runs[k].size()));
          if (std::isnan(change * expected)) continue;
          products += change * expected;
          squares += expected * expected;
        }
      }
    }
    return 2 * products >= squares;
  }

  /// A logger that samples faster than its stamps resolve writes each stamp on several rows in turn.
  void spread_coarse_stamps(std::vector<std::string>& notes) {
    std::size_t row_count = 0, repeat_count = 0;
    int first_repeat = -1;
    std::optional<double> resolution;
    for (const Series& series : series_) {
      row_count += series.rows.size();
      for (std::size_t k = 1; k < series.rows.size() && series.interval > 0; ++k) {
        if (times_[series.rows[k]] != times_[series.rows[k - 1]] || is_copy(series.rows[k])) continue;
        if (!resolution) resolution = find_resolution();
        if (series.interval < 1.5 * *resolution && repeat_count++ == 0) first_repeat = series.rows[k];
      }
    }
    const bool is_loggers_clock = series_.size() == 1 && clock_.parts.has_clock;
    if (repeat_count < 3 || 10 * repeat_count < row_count || !(is_loggers_clock || do_runs_follow_trend()))
      return;
    if (*resolution == seconds_per_day) {
      throw InputError(
          "{}:{}: several rows have the date {} and different readings. Add their clock times, or average "
          "them.",
          table_.file, table_.lines[first_repeat], quote(table_.cell(clock_.column, first_repeat)));
    }
    for (const Series& series : series_) spread(list_runs(series.rows), *resolution);
    for (Index row = 0; clock_.has_stamps() && row < times_.size(); ++row) {
      if (!std::isnan(times_[row]))
        column_.text[row] =
            format_time_stamp(times_[row] + clock_.parts.utc_offset.value_or(0), clock_.parts.has_date);
    }
    notes.push_back(
        fmt::format("{}: the times are rounded to {:g}{}, and several rows share each. Those rows are spread "
                    "evenly over that interval.",
                    table_.file, *resolution, clock_.has_stamps() ? " s" : ""));
  }

  /// The first and the last run may be incomplete, so they take the sampling interval of their neighbours.
  void spread(const std::vector<std::span<const int>>& runs, double resolution) {
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const std::size_t size = runs[index].size();
      const bool is_first = index == 0, is_last = index + 1 == runs.size();
      const std::size_t slots =
          is_first == is_last ? size : std::max(size, runs[is_first ? 1 : index - 1].size());
      for (std::size_t slot = is_first ? slots - size : 0; const int row : runs[index])
        times_[row] += resolution * static_cast<double>(slot++) / static_cast<double>(slots);
    }
  }

  Table& table_;
  const Clock& clock_;
  Column& column_;
  Vector& times_;
  bool wraps_;  ///< the stamps have no date, and start again each period
  RowGroups sensors_;
  ColumnList reading_columns_;
  ColumnList content_columns_;
  std::optional<RowGroups> contents_;
  std::vector<Series> series_;
};

}  // namespace

void resolve_clock_steps(Table& table, const Clock& clock, const ColumnList& sensor_columns,
                         const ColumnList& reading_columns, std::vector<std::string>& notes) {
  StepResolver(table, clock, sensor_columns, reading_columns).resolve(notes);
}

}  // namespace sourcefit
