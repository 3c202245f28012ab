// A child process that does what may crash or hang: opening a network or a GPU's driver, and testing a link.
//
// The engine ends its job when it loses a peer, and a provider may wait for ever. So the engine runs only in probes. A
// probe takes itself for the rank that started it, and so chooses the adapter that a real job would, but that rank is
// its launcher: it hands over cards, hears why the probe aborts, and kills it when time is up. A probe tests one link.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "cli/doctor/connection.hpp"
#include "job/job.hpp"

namespace starling::cli::doctor {

class Probe {
 public:
  Probe();
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe() { stop(); }

  std::vector<std::string> describe_gpus();

  /// In a job on one host, this opens the network that the rank would have if there were a second.
  NetworkFacts open_network(const job::Job& job);

  /// What the peer's probe needs in order to connect. It holds a secret.
  [[nodiscard]] const Json& card() const { return card_; }

  /// The probe stays alive afterwards, because the peer's would take its exit for a failure.
  Measurement test_link(int peer, const Json& peer_card, Seconds timeout);

 private:
  /// Throws an Error if the probe has failed or has run out of time, which was `allowed` in all.
  Json await_reply(Deadline deadline, Seconds allowed);

  /// Returns the status from `waitpid`.
  int stop();

  pid_t process_ = 0;
  Connection connection_;
  Json card_;
};

}  // namespace starling::cli::doctor
