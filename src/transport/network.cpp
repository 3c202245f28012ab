#include "transport/network.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/error.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "transport/fallback.hpp"

namespace starling::transport {
namespace {

std::string describe_peer(job::Process process) {
  return base::format("rank {}{}", job::name_of(process).rank,
                      job::is_connected_process(process) ? " of a connected job" : "");
}

}  // namespace

bool fetch_card(job::Process process, NetworkKind kind, std::span<std::byte> card) {
  std::vector<std::byte> published;
  try {
    published = job::look_up(process);
  } catch (const base::Error& error) {
    if (tolerate_loss(process, error.what())) return false;
    throw;
  }
  if (published.size() < card.size() || std::memcmp(published.data(), &kind, sizeof kind) != 0) {
    if (!job::is_connected_process(process)) report_disagreement(process);
    fail(ErrorClass::other, "{} has another release of Starling or another byte order", describe_peer(process));
  }
  std::copy_n(published.begin(), card.size(), card.begin());
  return true;
}

bool tolerate_loss(job::Process process, std::string_view cause) {
  if (!job::tolerates_failures()) return false;
  if (!job::has_ended(process)) job::report_unreachable(process, cause);
  return true;
}

void report_loss(job::Process process, std::string_view host, std::string_view cause) {
  // If the rank has died, its launcher knows why. The pause lets the launcher report that first.
  std::this_thread::sleep_for(std::chrono::seconds(2));
  job::abort(1, base::format("lost {} on {}: {}", describe_peer(process), host, cause));
}

void report_bad_buffer(BufferAccess access, std::span<const std::byte> buffer, job::Process peer) {
  const bool sending = access == BufferAccess::read;
  job::abort(1,
             base::format("this rank's own {} buffer cannot all be {}: {} bytes at {}, {} {}. Check its address, "
                          "count and datatype, and that it has not been freed",
                          sending ? "send" : "receive", sending ? "read" : "written", base::grouped(std::ssize(buffer)),
                          static_cast<const void*>(buffer.data()), sending ? "for" : "from", describe_peer(peer)));
}

}  // namespace starling::transport
