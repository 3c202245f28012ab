#include "job/supervision/status_server.hpp"

#include <algorithm>

#include "base/mapping.hpp"
#include "job/protocol.hpp"
#include "job/status.hpp"

namespace starling::job {
namespace {

/// This limit keeps clients from using up the descriptors that the job needs.
constexpr std::size_t max_clients = 8;

}  // namespace

std::string status_heading(int job_size, base::Clock::time_point started, const std::vector<std::string>& command) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(base::Clock::now() - started).count();
  std::string line = base::format("{} rank{}, for {}:{:02}:{:02}:", base::grouped(job_size), job_size == 1 ? "" : "s",
                                  seconds / 3600, seconds / 60 % 60, seconds % 60);
  for (const std::string& word : command) line += ' ' + base::printable(word);
  return line + '\n';
}

StatusServer::StatusServer(std::uint64_t job_id)
    : listener_(base::format("{}{:016x}-{:016x}", status_socket_prefix(), job_id, random_id())) {}

bool StatusServer::serve(const PollSet& poll_set) {
  if (!poll_set.ready(listener_.descriptor())) return false;
  std::optional<base::Channel> client = listener_.accept();
  if (!client || !client->trusted_peer() || clients_.size() == max_clients) return false;
  clients_.push_back(std::move(*client));
  return true;
}

void StatusServer::answer(std::string_view text) {
  if (clients_.empty()) return;
  const base::Descriptor file = base::make_memory_file("starling-status");
  std::ranges::copy(text, static_cast<char*>(base::Mapping(file, text.size()).address()));
  for (const base::Channel& client : std::exchange(clients_, {})) {
    client.send(StatusReply{text.size()}, base::Channel::Wait::no, {&file, 1});
  }
}

}  // namespace starling::job
