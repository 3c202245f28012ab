#include "cli/report/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/text.hpp"

namespace starling::cli {
namespace {

class TimelineReader {
 public:
  TimelineReader(const JsonFile& file, std::size_t ranks) : file_(file), ranks_(ranks) {}

  Timeline read() && {
    const std::vector<Value> events = file_.elements(file_.member(Value::root, "traceEvents"));
    for (const Value event : events) {
      if (phase_of(event) == "X") add_call(event);
    }
    for (auto& [thread, calls] : calls_) {
      track_numbers_[thread] = timeline_.tracks.size();
      timeline_.tracks.push_back({thread.first, outermost(std::move(calls))});
    }
    for (const Value event : events) {
      const std::string& phase = phase_of(event);
      if (phase == "s") senders_[file_.count(file_.member(event, "id"))] = end_of_message(event);
      if (phase == "f") add_message(event);
      if (phase == "i") timeline_.full = true;
    }
    return std::move(timeline_);
  }

 private:
  using Value = JsonFile::Value;
  using Thread = std::pair<std::size_t, std::uint64_t>;  ///< A rank and a thread's id.

  [[nodiscard]] const std::string& phase_of(Value event) const { return file_.text(file_.member(event, "ph")); }

  [[nodiscard]] Thread thread_of(Value event) const {
    return {file_.index(file_.member(event, "pid"), ranks_, "rank"), file_.count(file_.member(event, "tid"))};
  }

  [[nodiscard]] std::int64_t time_of(Value event, std::string_view key) const {
    constexpr double most = 4e12;  // A page counts nanoseconds exactly up to twice this.
    const Value value = file_.member(event, key);
    const double time = file_.number(value);
    if (time < 0 || time > most) {
      file_.refuse(value, base::format("expected 0 to {:g} microseconds, but found {}", most, time));
    }
    return std::llround(time * 1000);
  }

  void add_call(Value event) {
    const std::string& procedure = file_.text(file_.member(event, "name"));
    const std::string& location = file_.text(file_.member(file_.member(event, "args"), "at"));
    const auto [site, is_new] = site_numbers_.try_emplace({procedure, location}, timeline_.sites.size());
    if (is_new) timeline_.sites.push_back({procedure, location});
    const std::int64_t start = time_of(event, "ts");
    const Timeline::Call call{start, start + time_of(event, "dur"), site->second};
    calls_[thread_of(event)].push_back(call);
  }

  static std::vector<Timeline::Call> outermost(std::vector<Timeline::Call> calls) {
    std::ranges::sort(calls, {}, [](const Timeline::Call& call) { return std::pair(call.start, -call.end); });
    std::vector<Timeline::Call> kept;
    for (const Timeline::Call& call : calls) {
      if (kept.empty() || call.start >= kept.back().end) kept.push_back(call);
    }
    return kept;
  }

  [[nodiscard]] Timeline::Message::End end_of_message(Value event) const {
    const auto track = track_numbers_.find(thread_of(event));
    if (track == track_numbers_.end()) file_.refuse(event, "this thread has a message but no calls");
    return {track->second, time_of(event, "ts")};
  }

  void add_message(Value event) {
    const auto sender = senders_.extract(file_.count(file_.member(event, "id")));
    if (!sender) file_.refuse(event, "no earlier event starts this message");
    timeline_.messages.push_back({sender.mapped(), end_of_message(event)});
  }

  const JsonFile& file_;
  std::size_t ranks_;
  Timeline timeline_;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> site_numbers_;
  std::map<Thread, std::vector<Timeline::Call>> calls_;
  std::map<Thread, std::size_t> track_numbers_;
  std::unordered_map<std::uint64_t, Timeline::Message::End> senders_;
};

}  // namespace

Timeline read_timeline(const JsonFile& file, std::size_t ranks) { return TimelineReader(file, ranks).read(); }

}  // namespace starling::cli
