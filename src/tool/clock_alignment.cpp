#include "tool/clock_alignment.hpp"

#include <bit>
#include <set>
#include <vector>

#include "base/little_endian.hpp"
#include "job/job.hpp"
#include "pt2pt/operations.hpp"

namespace starling::tool::profile {
namespace {

using recording::ClockReading;
using recording::host_time;
using recording::Nanoseconds;

constexpr int round_trips = 10;
constexpr int clock_tag = 1;

using Times = std::array<base::LittleEndian<Nanoseconds>, 2>;

void send_times(comm::Communicator& comm, int rank, Times times) {
  pt2pt::send(comm, Buffer::of_values(times), rank, pt2pt::TagAndFlags::internal(clock_tag), pt2pt::SendMode::standard);
}

Times receive_times(comm::Communicator& comm, int rank) {
  Times times{};
  const request::Outcome outcome = pt2pt::receive(comm, Buffer::of_values(times), rank, clock_tag);
  if (outcome.error) throw base::Error(*outcome.error);
  return times;
}

ClockReading ask_for_time(comm::Communicator& comm, int server) {
  ClockReading best;
  Nanoseconds shortest = INT64_MAX;
  for (int trip = 0; trip < round_trips; ++trip) {
    const Nanoseconds sent = host_time();
    send_times(comm, server, {});
    const Nanoseconds answer = receive_times(comm, server)[0];
    const Nanoseconds duration = host_time() - sent;
    if (duration >= shortest) continue;
    shortest = duration;
    best = {sent + duration / 2, answer - (sent + duration / 2)};
  }
  return best;
}

void tell_time(comm::Communicator& comm, int client, Nanoseconds offset) {
  for (int trip = 0; trip < round_trips; ++trip) {
    receive_times(comm, client);
    send_times(comm, client, {host_time() + offset, 0});
  }
}

void unless_failed(auto exchange) try { exchange(); } catch (const base::Error& error) {
  if (error.error_class() != ErrorClass::proc_failed) throw;
}

}  // namespace

ClockReading read_own_clock() {
  const Nanoseconds time = host_time();
  return {time, std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - time};
}

ClockReading align_clock(comm::Communicator& comm, ClockReading previous) {
  const auto host_of = [&](int rank) { return job::current().hosts.host_of(comm.group()[rank]); };
  std::set<int> hosts;
  std::vector<int> leaders;
  std::vector<int> neighbours;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (hosts.insert(host_of(rank)).second) leaders.push_back(rank);
    if (host_of(rank) == host_of(comm.rank())) neighbours.push_back(rank);
  }

  ClockReading reading{host_time(), previous.offset};
  if (comm.rank() != neighbours.front()) {
    unless_failed([&] {
      const Times times = receive_times(comm, neighbours.front());
      reading = {times[0], times[1]};
    });
    return reading;
  }
  const std::size_t own = std::ranges::find(leaders, comm.rank()) - leaders.begin();
  if (own > 0) unless_failed([&] { reading = ask_for_time(comm, leaders[own - std::bit_floor(own)]); });
  for (std::size_t step = std::bit_ceil(own + 1); own + step < leaders.size(); step *= 2) {
    unless_failed([&] { tell_time(comm, leaders[own + step], reading.offset); });
  }
  for (const int rank : std::span(neighbours).subspan(1)) {
    unless_failed([&] { send_times(comm, rank, {reading.time, reading.offset}); });
  }
  return reading;
}

}  // namespace starling::tool::profile
