// The TCP transport, which needs nothing but the kernel. A process may have one network for its own job's ranks, and
// another for connected processes of other jobs.
#pragma once

#include <map>
#include <memory>

#include "job/job.hpp"
#include "transport/network.hpp"
#include "transport/tcp/link.hpp"

namespace starling::transport::tcp {

class Network final : public transport::Network, private Acceptor::Owner, private Watcher {
 public:
  enum class Purpose : bool { intra_job, inter_job };

  Network(const job::Job& job, Purpose purpose);

  /// Returns this process's card. The first call for each value of `everywhere` starts listening, on all addresses or
  /// on the loopback address alone.
  Card card(bool everywhere);

  [[nodiscard]] std::string name() const override { return "tcp"; }
  Link& link_to(job::Process process) override;
  bool poll(Handler handle) override;
  std::optional<Sleep> prepare_to_sleep() override;
  bool quiesce() override;
  [[nodiscard]] std::optional<job::Process> silent_peer() override { return std::nullopt; }

  /// Begins to close the link to a process, if there is one. Returns true once the link has been destroyed.
  bool drop(job::Process process);

  /// Callers may add other descriptors that should wake this process.
  [[nodiscard]] Reactor& reactor() { return context_.reactor; }

 private:
  void end_bursts();
  [[nodiscard]] HelloStatus on_hello(job::ProcessName client) override;
  void on_accepted(job::ProcessName client, WatchedDescriptor socket) override;
  bool on_ready(int descriptor) override;
  [[nodiscard]] bool awaits_proof(std::optional<job::ProcessName> client = std::nullopt) const;
  Link* link_for(job::ProcessName client);

  int job_size_;
  Purpose purpose_;
  LinkContext context_;
  WatchedDescriptor timer_;
  unsigned polls_ = 0;
  std::map<job::Process, Link> links_;
};

}  // namespace starling::transport::tcp
