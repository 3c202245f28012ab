#include "comm/leader_link.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "coll/sequence/forms.hpp"
#include "comm/internal_context.hpp"
#include "job/rank_report.hpp"
#include "pt2pt/operations.hpp"

namespace starling::comm {
namespace {

/// A message of the leaders is an error class, and then the data.
std::vector<std::byte> with_class(ErrorClass error_class, std::span<const std::byte> data) {
  std::vector<std::byte> message(sizeof error_class + data.size());
  std::memcpy(message.data(), &error_class, sizeof error_class);
  std::ranges::copy(data, message.begin() + sizeof error_class);
  return message;
}

ErrorClass split_off_class(std::span<const std::byte> message, std::span<std::byte> data) {
  ErrorClass error_class{};
  std::memcpy(&error_class, message.data(), sizeof error_class);
  std::ranges::copy(message.subspan(sizeof error_class), data.begin());
  return error_class;
}

void describe(const LeaderRoute& route, progress::WaitReasons& reasons) {
  const Communicator& peers = *route.communicator;
  std::string words = "the remote leader, " + job::format_rank(peers.peer_group()[route.remote_leader]);
  if (peers.has_title()) words += base::format(", with tag {} on {}", route.tag, peers.title(reasons.detail()));
  reasons.add(std::move(words));
}

/// Returns the class that the remote leader sent, or that of the failure to reach it.
ErrorClass exchange_with_leader(const LeaderRoute& route, ErrorClass own, std::span<const std::byte> ours,
                                std::span<std::byte> theirs) try {
  const Ref<Communicator> internal = internal_duplicate(*route.communicator, InternalTraffic::leaders);
  internal->matcher().follow(route.communicator->matcher());
  const std::vector<std::byte> sent = with_class(own, ours);
  std::vector<std::byte> received = with_class(ErrorClass::success, theirs);
  const Ref<request::Request> exchange = pt2pt::start_send_receive(
      *internal, Buffer::of_values(sent), route.remote_leader, pt2pt::TagAndFlags::internal(route.tag),
      Buffer::of_values(received), route.remote_leader, route.tag);
  progress::wait_until([&] { return exchange->complete(); },
                       [&](progress::WaitReasons& reasons) { describe(route, reasons); });
  const request::Outcome outcome = exchange->wait_for_outcome();
  return outcome.error ? outcome.error->error_class() : split_off_class(received, theirs);
} catch (const base::Error& error) {
  return error.error_class();
}

}  // namespace

void LeaderLink::exchange(std::span<const std::byte> ours, std::span<std::byte> theirs, Step step) {
  failure_ = exchange_with_leader(route_, ErrorClass::success, ours, theirs);
  finished_ = step == Step::last && failure_ == ErrorClass::success;
}

void LeaderLink::share(std::span<std::byte> bytes) {
  std::vector<std::byte> message = with_class(failure_, bytes);
  coll::run<coll::broadcast>(local_, Buffer::of_values(message), leader_);
  switch (const ErrorClass failure = split_off_class(message, bytes)) {
    case ErrorClass::success:
      return;
    case ErrorClass::proc_failed:
      fail(failure, "a process of the remote group has failed");
    case ErrorClass::revoked:
      fail(failure, "the remote group's communicator, or the one between the leaders, has been revoked");
    default:
      fail(failure, "the remote group has given up, or its leader's message was not the expected one");
  }
}

void LeaderLink::withdraw(const base::Error& error) {
  if (is_leader() && !finished_ && failure_ == ErrorClass::success) withdraw_from_remote_leader(route_, error);
}

/// This receives the remote leader's message too, so that a later call does not. It does not matter that it is
/// truncated.
void withdraw_from_remote_leader(const LeaderRoute& route, const base::Error& error) {
  exchange_with_leader(route, error.error_class(), {}, {});
}

}  // namespace starling::comm
