#include "launcher/daemons/pmi_server.hpp"

#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/mapping.hpp"
#include "base/text.hpp"
#include "job/recordings.hpp"
#include "job/spawn_request.hpp"
#include "recording/snapshot.hpp"

namespace starling::launcher {

using base::Channel;
using job::RankMessage;

namespace {

using Kind = TreeMessage::Kind;

std::optional<std::string> read_spawn_request(const base::Descriptor& file, int size) {
  if (size < 0 || std::cmp_greater(size, job::largest_spawn_request)) return std::nullopt;
  std::string bytes(size, '\0');
  if (::pread(file.get(), bytes.data(), bytes.size(), 0) != size) return std::nullopt;
  return bytes;
}

}  // namespace

PmiServer::PmiServer(const JobDescription& description, const std::vector<int>& ranks)
    : description_(description),
      socket_name_(base::format("starling-{:016x}", job::random_id())),
      listener_(socket_name_) {
  poller_.add(listener_.descriptor(), listener_.descriptor());
  if (description.plan.tolerates_failures()) notices_.emplace(description.job_id, description.plan.size());
  for (const int rank : ranks) {
    const int index = description.plan.application_of(rank);
    ranks_[rank].application = description.plan.applications[index].number.value_or(index);
  }
}

void PmiServer::serve() {
  for (const int key : poller_.ready()) {
    if (key == listener_.descriptor()) {
      accept_all();
    } else if (key < 0) {
      check_claimant(~key);
    } else {
      read_connection(key);
    }
  }
}

void PmiServer::rank_exited(int rank, int status) {
  RankEntry& entry = ranks_.at(rank);
  entry.exited = true;
  if (entry.connection) read_connection(*entry.connection);
  check_claimant(rank);
  if (entry.claimant && entry.in_mpi) entry.claimant->handle.kill();  // It dies with its wrapper.
  send_recording(rank);
  upward_.push_back({Kind::exited, rank, status, entry.round});
  for (const int round : std::exchange(entry.wanted, {})) request_card(rank, round);
}

void PmiServer::request_card(int rank, int round) {
  RankEntry& entry = ranks_.at(rank);
  const bool may_publish = round > entry.round ? !entry.exited : round == entry.round && entry.connection;
  if (may_publish && !entry.cards.contains(round)) {
    entry.wanted.insert(round);
  } else {
    upward_.push_back({Kind::card, rank, round, 0, entry.cards[round]});
  }
}

void PmiServer::deliver_card(int rank, int round, const std::string& bytes) {
  job::SupervisorMessage card{.value = static_cast<std::uint32_t>(bytes.size())};
  bytes.copy(reinterpret_cast<char*>(card.bytes.data()), bytes.size());
  const auto requesters = requesters_.extract({rank, round});
  if (!requesters) return;
  for (const int requester : requesters.mapped()) {
    const RankEntry& entry = ranks_.at(requester);
    if (entry.connection && entry.round == round) {
      connections_.at(*entry.connection).channel.send(card, Channel::Wait::no);
    }
  }
}

void PmiServer::send_query(int number) {
  for (const auto& [key, connection] : connections_) {
    if (!connection.rank || !ranks_.at(*connection.rank).in_mpi) continue;
    connection.channel.send(job::SupervisorMessage{job::SupervisorMessage::Kind::query, number}, Channel::Wait::no);
  }
}

void PmiServer::inspect_silent_ranks() {
  using Phase = job::RankInspector::Subject::Phase;
  std::vector<job::RankInspector::Subject> subjects;
  for (const auto& [rank, entry] : ranks_) {
    if (entry.exited || entry.child == 0) continue;
    const pid_t process = entry.connection ? connections_.at(*entry.connection).process : entry.child;
    const Phase outside = entry.round == 0 ? Phase::before_mpi : Phase::after_mpi;
    subjects.push_back({rank, process, entry.in_mpi ? Phase::using_mpi : outside});
  }
  inspector_.begin(subjects);
}

void PmiServer::release_sends() {
  for (const auto& [key, connection] : connections_) {
    if (connection.rank) {
      connection.channel.send(job::SupervisorMessage{job::SupervisorMessage::Kind::release_sends}, Channel::Wait::no);
    }
  }
}

/// The loop is bounded, so that an outside process that keeps connecting cannot starve the job.
void PmiServer::accept_all() {
  for (std::size_t count = 0; count < ranks_.size(); ++count) {
    std::optional<Channel> channel = listener_.accept();
    if (!channel) return;
    const std::optional<pid_t> process = channel->trusted_peer();
    if (!process) continue;
    const int key = channel->descriptor();
    poller_.add(key, key);
    connections_.emplace(key, RankConnection{std::move(*channel), *process, std::nullopt});
    read_connection(key);
  }
}

/// Handles every message that has arrived on the connection, and its closing.
void PmiServer::read_connection(int key) {
  const auto found = connections_.find(key);
  if (found == connections_.end()) return;
  RankConnection& connection = found->second;
  for (RankMessage message;;) {
    base::Descriptor file;
    const Channel::ReceiveResult result = connection.channel.receive(message, Channel::Wait::no, {&file, 1});
    if (result == Channel::ReceiveResult::nothing_yet) return;
    if (result == Channel::ReceiveResult::closed || !handle_message(message, std::move(file), connection)) break;
  }
  disconnect(key);
}

void PmiServer::disconnect(int key) {
  if (const std::optional<int> rank = connections_.at(key).rank) {
    RankEntry& entry = ranks_.at(*rank);
    entry.connection.reset();
    send_recording(*rank);
    if (entry.claimant) claimant_disconnected(*rank, *entry.claimant);
    if (entry.in_mpi && !notices_) upward_.push_back({Kind::disconnected, *rank});
    publish(*rank, entry.round, "");
  }
  poller_.remove(key);
  connections_.erase(key);
}

void PmiServer::send_recording(int rank) {
  if (const base::Descriptor file = std::move(ranks_.at(rank).recording)) {
    upward_.push_back({Kind::recording, rank, 0, 0, recording::snapshot(file, job::largest_snapshot)});
  }
}

/// The process that claimed the rank may have gone without this server having noticed yet, so this checks first.
bool PmiServer::is_taken(const RankEntry& entry) {
  if (!entry.connection) return entry.exited;
  const int key = *entry.connection;
  // A child that the process forked keeps the connection open until the child first runs.
  const bool gone = ::kill(connections_.at(key).process, 0) < 0 && errno == ESRCH;
  read_connection(key);
  if (gone && entry.connection) disconnect(key);
  return entry.connection || entry.exited;
}

/// Returns false if the connection is to be closed.
bool PmiServer::handle_message(const RankMessage& message, base::Descriptor file, RankConnection& connection) {
  if (message.version != RankMessage::current_version) return false;
  if (!connection.rank) return message.kind == RankMessage::Kind::claim && grant_claim(message.value, connection);
  const int rank = *connection.rank;
  RankEntry& entry = ranks_.at(rank);
  const std::optional<std::string> bytes(message.payload());
  if (inspector_.observe(rank, message)) return true;
  if (entry.claimant && note_for_claimant(message, rank, *entry.claimant)) return true;
  switch (message.kind) {
    case RankMessage::Kind::initialized:
      entry.in_mpi = true;
      upward_.push_back({Kind::initialized, rank, message.value != 0 ? 0 : entry.round, connection.process});
      return true;
    case RankMessage::Kind::finalized:
      entry.in_mpi = false;
      upward_.push_back({Kind::finalized, rank});
      publish(rank, entry.round, "");
      return true;
    case RankMessage::Kind::abort: {
      std::string reason(message.bytes.data(), ::strnlen(message.bytes.data(), message.bytes.size()));
      upward_.push_back({Kind::aborted, rank, message.value, 0, std::move(reason)});
      return true;
    }
    case RankMessage::Kind::crash:
      if (bytes) upward_.push_back({Kind::crashed, rank, 0, 0, *bytes});
      return bytes.has_value();
    case RankMessage::Kind::publish:
      if (!bytes || bytes->size() > job::largest_card) return false;
      publish(rank, entry.round, *bytes);
      return true;
    case RankMessage::Kind::rank_state:
      if (!bytes || !message.rank_state()) return false;
      upward_.push_back({Kind::rank_state, rank, 0, 0, *bytes});
      return true;
    case RankMessage::Kind::finding:
      if (bytes) upward_.push_back({Kind::finding, rank, 0, 0, *bytes});
      return bytes.has_value();
    case RankMessage::Kind::checked:
      upward_.push_back({Kind::checked, rank});
      return true;
    case RankMessage::Kind::recording:
      entry.recording = std::move(file);
      return true;
    case RankMessage::Kind::spawn: {
      std::optional<std::string> request = read_spawn_request(file, message.value);
      if (request) upward_.push_back({Kind::spawn, rank, 0, 0, std::move(*request)});
      return request.has_value();
    }
    case RankMessage::Kind::cancel_spawn:
      if (bytes) upward_.push_back({Kind::cancel_spawn, rank, 0, 0, *bytes});
      return bytes.has_value();
    case RankMessage::Kind::look_up:
      if (message.value < 0 || message.value >= description_.plan.size()) return false;
      requesters_[{message.value, entry.round}].push_back(rank);
      if (notices_ && notices_->has(notices_->name_of(message.value, entry.round))) {
        deliver_card(message.value, entry.round, "");
      } else {
        upward_.push_back({Kind::look_up, message.value, entry.round});
      }
      return true;
    default:
      return false;
  }
}

/// Only the first card that a rank publishes in a round counts.
void PmiServer::publish(int rank, int round, std::string_view card) {
  RankEntry& entry = ranks_.at(rank);
  const bool first = entry.cards.try_emplace(round, card).second;
  // Where there are notices, one of them ends the wait for a card that will never come.
  if (notices_ && first && !card.empty()) upward_.push_back({Kind::card, rank, round, 0, std::string(card)});
  if (entry.wanted.erase(round) > 0) request_card(rank, round);
}

bool PmiServer::grant_claim(int rank, RankConnection& connection) {
  if (!ranks_.contains(rank)) return false;
  RankEntry& entry = ranks_.at(rank);
  check_claimant(rank);
  if (is_taken(entry) || entry.claimant) {
    connection.channel.send(job::ClaimReply{.taken = 1}, Channel::Wait::no);
    return false;
  }

  connection.rank = rank;
  entry.connection = connection.channel.descriptor();
  const std::vector<job::HostMap::Run>& runs = description_.rank_map.runs;
  RoundFiles& round = rounds_[++entry.round];
  if (round.claims == 0) round.files = {base::make_memory_file("starling"), job::store_runs(runs)};
  const job::ClaimReply reply{.id = description_.job_id + entry.round,
                              .family = description_.family,
                              .size = description_.plan.size(),
                              .application = entry.application,
                              .runs = static_cast<std::uint32_t>(runs.size()),
                              .oversubscribed = oversubscribed_,
                              .spawned = description_.plan.spawned && entry.round == 1,
                              .tolerates_failures = notices_.has_value()};
  const bool watched = !notices_ || watch_claimant(rank, connection);
  bool sent = watched && connection.channel.send(reply, Channel::Wait::no, round.files);
  if (sent && notices_) {
    sent = connection.channel.send(job::SupervisorMessage{job::SupervisorMessage::Kind::notice}, Channel::Wait::no,
                                   {&notices_->file(), 1});
  }
  if (++round.claims == ranks_.size()) rounds_.erase(entry.round);
  return sent;
}

}  // namespace starling::launcher
