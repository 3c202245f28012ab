#include "recording/trace_file.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "recording/messages.hpp"
#include "recording/profile_file.hpp"

namespace starling::recording {
namespace {

/// Perfetto attaches a flow event to the call that is open at its time. So it is put this far inside its call, which
/// no rounding undoes.
constexpr Nanoseconds flow_inset = 2;

/// In bytes. A rank charges its share with this, since it does not know its lines. A longer one loses its start.
constexpr std::size_t longest_quoted_location = 48;

/// A number of nanoseconds, which the file has as microseconds.
struct Timestamp {
  Nanoseconds time;
};

/// Gathers text into pieces of a useful size. A trace has millions of numbers, and base::format would double the time.
class TraceText {
 public:
  explicit TraceText(const Output& output) : output_(output) {}

  void add(const auto&... parts) {
    (append(parts), ...);
    if (text_.size() >= piece_size) flush();
  }
  void add_event(const auto&... parts) { add(std::exchange(separator_, ",\n"), "{\"ph\":", parts..., "}"); }

  void flush() {
    output_(text_);
    text_.clear();
  }

 private:
  static constexpr std::size_t piece_size = 1 << 18;

  void append(std::string_view text) { text_ += text; }
  void append(std::integral auto number) {
    std::array<char, 20> digits{};
    text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }
  void append(Timestamp stamp) {
    append(stamp.time / 1000);
    append(1000 + stamp.time % 1000);
    text_[text_.size() - 4] = '.';
  }

  const Output& output_;
  std::string text_;
  std::string_view separator_;
};

/// Puts the ranks' times on the job's clock, from the start of the first rank. A host's clock is taken to drift evenly
/// between the rank's two readings.
class Timeline {
 public:
  explicit Timeline(const Recordings& recordings) {
    for (const auto& [rank, recording] : recordings) {
      const ClockReading& first = recording.header.first_reading;
      const Nanoseconds start = recording.events.empty() ? first.time : recording.events.front().start;
      origin_ = std::min(origin_, std::min(start, first.time) + first.offset);
    }
  }

  [[nodiscard]] Nanoseconds at(const Header& header, Nanoseconds time) const {
    const ClockReading& first = header.first_reading;
    const ClockReading& last = header.last_reading;
    const auto span = static_cast<double>(last.time - first.time);
    const double rate = span > 0 ? std::clamp(static_cast<double>(last.offset - first.offset) / span, -0.5, 0.5) : 0;
    const auto drift = static_cast<Nanoseconds>(rate * static_cast<double>(time - first.time));
    return std::clamp<Nanoseconds>(std::clamp(time + first.offset + drift, -longest_time, longest_time) - origin_, 0,
                                   longest_time);
  }

 private:
  Nanoseconds origin_ = longest_time;
};

/// Perfetto wants the threads of all processes to have different numbers, none of which is zero.
std::int64_t thread_id(const Header& header, const Event& event) {
  return 1 + header.rank + std::int64_t{event.thread} * header.job_size;
}

std::string quoted_location(const Site& site) {
  std::string_view location = site.location.view();
  while (json_string(location).size() > longest_quoted_location) location.remove_prefix(1);
  return json_string(location);
}

void add_calls(TraceText& text, const Recording& recording, const Timeline& timeline) {
  const Header& header = recording.header;
  const std::string process = base::format(R"("pid":{},"tid":{})", header.rank, thread_id(header, {}));
  text.add_event(R"("M","name":"process_name",)", process, R"(,"args":{"name":)",
                 json_string(base::format("rank {} on {}", header.rank, header.host.view())), "}");
  text.add_event(R"("M","name":"process_sort_index",)", process, R"(,"args":{"sort_index":)", header.rank, "}");

  std::vector<std::string> names;
  names.reserve(recording.sites.size());
  for (const Site& site : recording.sites) {
    names.push_back(base::format(R"("X","name":{},"args":{{"at":{}}},"pid":{})", json_string(site.procedure.view()),
                                 quoted_location(site), header.rank));
  }
  for (const Event& event : recording.events) {
    if (event.kind != Event::Kind::call) continue;
    const Nanoseconds start = timeline.at(header, event.start);
    text.add_event(names[static_cast<std::size_t>(event.site)], R"(,"tid":)", thread_id(header, event), R"(,"ts":)",
                   Timestamp{start}, R"(,"dur":)", Timestamp{timeline.at(header, event.end) - start});
  }
  if (header.trace_full != 0 && !recording.events.empty()) {
    text.add_event(R"("i","s":"p","name":"the trace is full",)", process, R"(,"ts":)",
                   Timestamp{timeline.at(header, recording.events.back().end)});
  }
}

void add_messages(TraceText& text, const Recordings& recordings, const Timeline& timeline) {
  std::uint64_t id = 0;
  for (const auto [send, receive] : match_messages(recordings)) {
    const Header& sender = recordings.at(receive->peer).header;
    const Header& receiver = recordings.at(send->peer).header;
    const Nanoseconds sent = timeline.at(sender, send->start) + flow_inset;
    const Nanoseconds received = timeline.at(receiver, receive->end) - flow_inset;
    if (received <= sent) continue;  // The clocks are further apart than the message took.
    text.add_event(R"("s","cat":"MPI","name":"message","id":)", ++id, R"(,"pid":)", sender.rank, R"(,"tid":)",
                   thread_id(sender, *send), R"(,"ts":)", Timestamp{sent}, R"(,"args":{"tag":)", send->tag,
                   R"(,"bytes":)", send->bytes, "}");
    text.add_event(R"("f","bp":"e","cat":"MPI","name":"message","id":)", id, R"(,"pid":)", receiver.rank, R"(,"tid":)",
                   thread_id(receiver, *receive), R"(,"ts":)", Timestamp{received});
  }
}

}  // namespace

std::size_t size_in_trace(const Event& event, const Site& site) {
  // These allow for ids of 10 digits, ranks and thread ids of 7, times of 30 years, and messages of a terabyte.
  constexpr std::size_t call = 120;
  constexpr std::size_t send = 162;
  constexpr std::size_t receive = 124;
  if (event.kind != Event::Kind::call) return event.kind == Event::Kind::send ? send : receive;
  return call + site.procedure.view().size() + longest_quoted_location;
}

void write_trace(const Recordings& recordings, std::string_view members, const Output& output) {
  const Timeline timeline(recordings);
  TraceText text(output);
  // Perfetto may stop reading at the first member that it does not know, so the events come first. There is no
  // displayTimeUnit, which some of its releases take for the unit of the times.
  text.add("{\"traceEvents\":[\n");
  for (const auto& [rank, recording] : recordings) add_calls(text, recording, timeline);
  add_messages(text, recordings, timeline);
  text.add("\n],\n", members, "}\n");
  text.flush();
}

}  // namespace starling::recording
