#include "launcher/status_desk.hpp"

#include <algorithm>

#include "base/mapping.hpp"
#include "job/protocol.hpp"
#include "job/status.hpp"

namespace starling::launcher {
namespace {

/// So that callers cannot use up the descriptors that the job needs.
constexpr std::size_t most_callers = 8;

}  // namespace

StatusDesk::StatusDesk() : listener_(base::format("{}{:016x}", job::status_socket_prefix(), job::random_id())) {}

bool StatusDesk::serve(const Wait& wait) {
  if (!wait.ready(listener_.descriptor())) return false;
  std::optional<base::Channel> caller = listener_.accept();
  if (!caller || !caller->trusted_peer() || callers_.size() == most_callers) return false;
  callers_.push_back(std::move(*caller));
  return true;
}

void StatusDesk::answer(std::string_view text) {
  if (callers_.empty()) return;
  const base::Descriptor file = base::make_memory_file("starling-status");
  std::ranges::copy(text, static_cast<char*>(base::Mapping(file, text.size()).address()));
  for (const base::Channel& caller : std::exchange(callers_, {})) {
    caller.send(job::StatusNote{text.size()}, base::Channel::Wait::no, {&file, 1});
  }
}

}  // namespace starling::launcher
