// A tree of supervisors in one process, over ranks that only hold a state and a report. Messages pass as frames.
#pragma once

#include <deque>
#include <numeric>
#include <string>
#include <vector>

#include "job/supervision/supervisor.hpp"

namespace starling::job {

class SimulatedJob {
 public:
  struct Rank {
    RankState state{};
    std::string report = "in MPI_Recv";
    bool answers = true;
  };

  struct Host final : Supervisor::Environment {
    Host(SimulatedJob& its_job, int its_number, const std::vector<int>& its_ranks)
        : job(its_job),
          number(its_number),
          own_ranks(its_ranks),
          supervisor(*this, static_cast<int>(job.ranks.size()), own_ranks, number > 0) {}

    void send_up(const LinkMessage& message) override { job.post(number, job.parent_of(number), message); }
    void send_down(const LinkMessage& message) override {
      for (const int child : children) job.post(number, child, message);
      job.post(number, number, message);
    }
    void print(std::string_view text) override { job.printed.emplace_back(text); }
    void end_job(std::string reason) override { job.ending = std::move(reason); }

    SimulatedJob& job;
    int number;
    std::vector<int> own_ranks;
    Supervisor supervisor;
    std::vector<int> children{};
    bool stopped = false;  ///< If so, whatever is sent to it is lost.
    int queries = 0;
    int releases = 0;
    std::string status{};
    std::size_t bytes_received = 0;
  };

  SimulatedJob(int host_count, int ranks_per_host, int fan_out = 2)
      : ranks(host_count * ranks_per_host), ranks_per_host_(ranks_per_host), fan_out_(fan_out) {
    for (int number = 0; number < host_count; ++number) {
      std::vector<int> own_ranks(ranks_per_host);
      std::iota(own_ranks.begin(), own_ranks.end(), number * ranks_per_host);
      hosts.emplace_back(*this, number, own_ranks);
      if (number == 0) continue;
      hosts[parent_of(number)].children.push_back(number);
      hosts[parent_of(number)].supervisor.child_joined(number);
    }
  }

  Supervisor& supervisor_of(int rank) { return hosts[rank / ranks_per_host_].supervisor; }

  /// The rank takes this state, and gives it unasked.
  void report(int rank, const RankState& state) {
    ranks[rank].state = state;
    supervisor_of(rank).ranks().state_reported(rank, state, "");
  }

  /// Runs until nothing more happens at the present time.
  void settle() {
    for (Host& host : hosts) {
      if (!host.stopped) host.supervisor.advance(now);
    }
    for (; !in_flight_.empty(); in_flight_.pop_front()) deliver(in_flight_.front());
  }

  std::vector<Rank> ranks;
  std::deque<Host> hosts;
  base::Clock::time_point now{};
  std::vector<std::string> printed;
  std::string ending;

 private:
  struct Frame {
    int from;
    int to;  ///< A host's message to itself is for its ranks.
    std::string bytes;
  };

  [[nodiscard]] int parent_of(int host) const { return (host - 1) / fan_out_; }
  void post(int from, int to, const LinkMessage& message) { in_flight_.push_back({from, to, message.frame()}); }

  void deliver(const Frame& frame) {
    Host& host = hosts[frame.to];
    std::string_view stream = frame.bytes;
    const std::optional<LinkMessage> message = LinkMessage::take_frame(stream);
    if (host.stopped || !message) return;
    if (frame.from != frame.to) host.bytes_received += frame.bytes.size();
    if (frame.from < frame.to) host.supervisor.from_parent(*message, now);
    if (frame.from > frame.to) host.supervisor.from_child(frame.from, *message);
    if (frame.from == frame.to) deliver_to_ranks(host, *message);
    host.supervisor.advance(now);
  }

  void deliver_to_ranks(Host& host, const LinkMessage& message) {
    if (message.kind == LinkMessage::Kind::status) {
      host.status = message.bytes;
    } else if (message.kind == LinkMessage::Kind::release_sends) {
      ++host.releases;
    } else {
      ++host.queries;
      for (const int rank : host.own_ranks) {
        RankState reply = ranks[rank].state;
        reply.query = message.value;
        if (ranks[rank].answers) host.supervisor.ranks().state_reported(rank, reply, ranks[rank].report);
      }
    }
  }

  int ranks_per_host_;
  int fan_out_;
  std::deque<Frame> in_flight_;
};

}  // namespace starling::job
