#include "launcher/rendezvous.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/mapping.hpp"
#include "base/text.hpp"
#include "job/ancestry.hpp"

namespace starling::launcher {

using base::Channel;
using job::Notice;

namespace {

using Kind = Message::Kind;

/// Nothing if the notice claims more than it can hold.
std::optional<std::string> bytes_of(const Notice& notice) {
  if (notice.value < 0 || std::cmp_greater(int{notice.value}, notice.bytes.size())) return std::nullopt;
  return std::string(notice.bytes.data(), notice.value);
}

}  // namespace

Rendezvous::Rendezvous(const Assignment& assignment, const std::vector<int>& ranks)
    : assignment_(assignment),
      socket_name_(base::format("starling-{:016x}", job::random_id())),
      listener_(socket_name_) {
  poller_.add(listener_.descriptor(), listener_.descriptor());
  for (const int rank : ranks) {
    const int index = assignment.plan.application_of(rank);
    seats_[rank].application = assignment.plan.applications[index].number.value_or(index);
  }
}

void Rendezvous::serve() {
  for (const int key : poller_.ready()) {
    if (key == listener_.descriptor()) {
      accept_all();
    } else {
      hear(key);
    }
  }
}

void Rendezvous::retire(int rank, int status) {
  Seat& seat = seats_.at(rank);
  seat.retired = true;
  if (seat.connection) hear(*seat.connection);
  news_.push_back({Kind::exited, rank, status});
  for (const int round : std::exchange(seat.wanted, {})) ask_for_card(rank, round);
}

void Rendezvous::ask_for_card(int rank, int round) {
  Seat& seat = seats_.at(rank);
  const bool may_publish = round > seat.round ? !seat.retired : round == seat.round && seat.connection;
  if (may_publish && !seat.cards.contains(round)) {
    seat.wanted.insert(round);
  } else {
    news_.push_back({Kind::card, rank, round, 0, seat.cards[round]});
  }
}

void Rendezvous::deliver_card(int rank, int round, const std::string& bytes) {
  job::Dispatch card{.value = static_cast<std::uint32_t>(bytes.size())};
  std::memcpy(card.bytes.data(), bytes.data(), bytes.size());
  const auto askers = askers_.extract({rank, round});
  if (!askers) return;
  for (const int asker : askers.mapped()) {
    const Seat& seat = seats_.at(asker);
    if (seat.connection && seat.round == round) connections_.at(*seat.connection).channel.send(card, Channel::Wait::no);
  }
}

void Rendezvous::put_question(int number) {
  for (const auto& [key, connection] : connections_) {
    if (!connection.rank || !seats_.at(*connection.rank).in_mpi) continue;
    connection.channel.send(job::Dispatch{job::Dispatch::Kind::question, number}, Channel::Wait::no);
    if (job::is_stopped(connection.process)) news_.push_back({Kind::stopped, *connection.rank});
  }
}

void Rendezvous::release_sends() {
  for (const auto& [key, connection] : connections_) {
    if (connection.rank) connection.channel.send(job::Dispatch{job::Dispatch::Kind::release_sends}, Channel::Wait::no);
  }
}

/// Bounded, so that a stranger who keeps connecting cannot starve the job.
void Rendezvous::accept_all() {
  for (std::size_t count = 0; count < seats_.size(); ++count) {
    std::optional<Channel> channel = listener_.accept();
    if (!channel) return;
    const std::optional<pid_t> process = channel->trusted_peer();
    if (!process) continue;
    const int key = channel->descriptor();
    poller_.add(key, key);
    connections_.emplace(key, Connection{std::move(*channel), *process, std::nullopt});
    hear(key);
  }
}

/// Acts on everything that has arrived, the connection's end included.
void Rendezvous::hear(int key) {
  const auto found = connections_.find(key);
  if (found == connections_.end()) return;
  Connection& connection = found->second;
  for (Notice notice;;) {
    const Channel::Receipt receipt = connection.channel.receive(notice, Channel::Wait::no);
    if (receipt == Channel::Receipt::nothing_yet) return;
    if (receipt == Channel::Receipt::closed || !act_on(notice, connection)) break;
  }
  hang_up(key);
}

void Rendezvous::hang_up(int key) {
  if (const std::optional<int> rank = connections_.at(key).rank) {
    Seat& seat = seats_.at(*rank);
    seat.connection.reset();
    if (seat.in_mpi) news_.push_back({Kind::left, *rank});
    publish(*rank, seat.round, "");
  }
  poller_.remove(key);
  connections_.erase(key);
}

/// Its holder may have gone without the launcher having heard yet.
bool Rendezvous::is_taken(const Seat& seat) {
  if (!seat.connection) return seat.retired;
  const int key = *seat.connection;
  // A child that the holder forked keeps the connection open until it first runs.
  const bool gone = ::kill(connections_.at(key).process, 0) < 0 && errno == ESRCH;
  hear(key);
  if (gone && seat.connection) hang_up(key);
  return seat.connection || seat.retired;
}

/// False if the connection is to be closed.
bool Rendezvous::act_on(const Notice& notice, Connection& connection) {
  if (notice.version != Notice::current_version) return false;
  if (!connection.rank) return notice.kind == Notice::Kind::claim && admit(notice.value, connection);
  const int rank = *connection.rank;
  Seat& seat = seats_.at(rank);
  const std::optional<std::string> bytes = bytes_of(notice);
  switch (notice.kind) {
    case Notice::Kind::initialized:
      seat.in_mpi = true;
      news_.push_back({Kind::initialized, rank, notice.value != 0 ? 0 : seat.round, connection.process});
      return true;
    case Notice::Kind::finalized:
      seat.in_mpi = false;
      news_.push_back({Kind::finalized, rank});
      publish(rank, seat.round, "");
      return true;
    case Notice::Kind::abort: {
      std::string reason(notice.bytes.data(), ::strnlen(notice.bytes.data(), notice.bytes.size()));
      news_.push_back({Kind::aborted, rank, notice.value, 0, std::move(reason)});
      return true;
    }
    case Notice::Kind::publish:
      if (!bytes || bytes->size() > job::largest_card) return false;
      publish(rank, seat.round, *bytes);
      return true;
    case Notice::Kind::standing:
      if (!bytes || bytes->size() < sizeof(job::Standing)) return false;
      news_.push_back({Kind::standing, rank, 0, 0, *bytes});
      return true;
    case Notice::Kind::finding:
      if (bytes) news_.push_back({Kind::finding, rank, 0, 0, *bytes});
      return bytes.has_value();
    case Notice::Kind::checked:
      news_.push_back({Kind::checked, rank});
      return true;
    case Notice::Kind::look_up:
      if (notice.value < 0 || notice.value >= assignment_.plan.size()) return false;
      askers_[{notice.value, seat.round}].push_back(rank);
      news_.push_back({Kind::look_up, notice.value, seat.round});
      return true;
    default:
      return false;
  }
}

/// Only the first in a round counts.
void Rendezvous::publish(int rank, int round, std::string_view card) {
  Seat& seat = seats_.at(rank);
  seat.cards.try_emplace(round, card);
  if (seat.wanted.erase(round) > 0) ask_for_card(rank, round);
}

bool Rendezvous::admit(int rank, Connection& connection) {
  if (!seats_.contains(rank)) return false;
  Seat& seat = seats_.at(rank);
  if (is_taken(seat)) {
    connection.channel.send(job::Welcome{.taken = 1}, Channel::Wait::no);
    return false;
  }

  connection.rank = rank;
  seat.connection = connection.channel.descriptor();
  const std::vector<job::HostMap::Run>& runs = assignment_.layout.runs;
  Round& round = rounds_[++seat.round];
  if (round.arrivals == 0) round.files = {base::make_memory_file("starling"), job::store_runs(runs)};
  const job::Welcome welcome{.id = assignment_.job_id + seat.round,
                             .size = assignment_.plan.size(),
                             .application = seat.application,
                             .runs = static_cast<std::uint32_t>(runs.size()),
                             .crowded = crowded_,
                             .spawned = assignment_.plan.spawned && seat.round == 1};
  const bool sent = connection.channel.send(welcome, Channel::Wait::no, round.files);
  if (++round.arrivals == seats_.size()) rounds_.erase(seat.round);
  return sent;
}

}  // namespace starling::launcher
