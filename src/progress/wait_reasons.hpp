// What a call is waiting or testing for. Requests and waits say that through this interface when they are asked, and
// diagnosis/rank_report.cpp puts it into words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datatype/units.hpp"
#include "job/group.hpp"

namespace starling::progress {

/// How much a report may find out. Each level includes those before it.
enum class ReportDetail : std::uint8_t {
  arguments,     ///< What the user has passed, which no other thread can be changing.
  peers,         ///< Which ranks a collective is waiting for at present.
  source_lines,  ///< Where communicators were made, for which the program's debug information must be read.
};

/// A message as a report shows it.
struct MessageSummary {
  std::optional<job::Process> peer{};  ///< Empty for any source.
  int rank = 0;                        ///< The peer's rank in the communicator.
  std::optional<int> tag{};            ///< Empty for any tag.
  std::string communicator{};          ///< Its title. Empty for the library's own traffic, such as a window's.
};

class WaitReasons {
 public:
  [[nodiscard]] ReportDetail detail() const { return detail_; }

  /// The words follow "waiting for". They name a process with job::format_rank.
  virtual void add(std::string words) = 0;

  /// A receive or a probe waits for this message.
  virtual void add_receive(const MessageSummary& message) = 0;

  /// A send waits for its receiver.
  virtual void add_send(const MessageSummary& message, Bytes size) = 0;

 protected:
  explicit WaitReasons(ReportDetail detail = ReportDetail::peers) : detail_(detail) {}
  ~WaitReasons() = default;

 private:
  ReportDetail detail_;
};

}  // namespace starling::progress
