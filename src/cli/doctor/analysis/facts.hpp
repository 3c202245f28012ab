// What `starling doctor` learns of hosts and links. This is plain data, and the rest of this folder is pure functions
// of it.
//
// All of it goes into the file for a bug report, so nothing here may hold a secret. Its text comes from other hosts,
// and must be made printable before it is shown.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace starling::cli::doctor {

inline constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// One address of a network interface.
struct InterfaceFacts {
  std::string name;
  std::string address;
  std::string subnet;  ///< Such as "10.1.0.0/16".
  int mtu = 0;
  std::uint64_t speed = 0;  ///< In bits a second, or zero if the driver does not say.
};

/// The network that a rank of a real job would open.
struct NetworkFacts {
  std::string error;                   ///< Why none opens. Everything else is then empty.
  std::string provider;                ///< libfabric's provider, or empty for Starling's own TCP transport.
  std::string adapter;                 ///< The provider's domain, or empty if the network runs over sockets.
  std::vector<std::string> addresses;  ///< The IP addresses that the rank publishes, the preferred one first.
  std::string fallback_cause;          ///< Why a better network was passed over.
};

struct RankFacts {
  int rank = 0;
  std::vector<int> cpus;  ///< In rising order.
  NetworkFacts network;
};

struct Limits {
  std::uint64_t locked_memory = unlimited;
  std::uint64_t descriptors = unlimited;  ///< The hard limit, since a rank raises the soft one when it needs to.
  std::uint64_t address_space = unlimited;
  std::uint64_t stack = unlimited;
  std::uint64_t group_memory = unlimited;  ///< The control group's.
  std::uint64_t group_cpus = unlimited;    ///< The control group's quota, in whole CPUs.
};

/// Whether a host sees a file that the first host has made in its working folder.
enum class Sharing : std::uint8_t { unknown, shared, separate };

struct FolderFacts {
  std::string path;
  std::string file_system;
  bool writable = true;
  std::string lock_problem;  ///< Why byte-range locks do not hold between hosts.
  Sharing sharing = Sharing::unknown;
};

struct HostFacts {
  std::string name;
  std::string silence;  ///< Why the host has not described itself. Only its name is then known.
  std::string version;
  std::string system;  ///< The kernel's release and the processor's architecture.
  int online_cpus = 0;
  int rank_count = 0;
  std::vector<RankFacts> ranks;  ///< Those that have reported, of which the first measures the host's links.
  std::vector<InterfaceFacts> interfaces;
  bool fabric_wanted = false;  ///< Whether the host has a fabric device, and no setting says to leave it unused.
  std::vector<std::string> fabric_ports;
  Limits limits;
  std::string cma_error;          ///< Why cross-memory attach fails.
  std::vector<std::string> gpus;  ///< A line for the driver and one for each GPU, or nothing without a driver.
  FolderFacts folder;
  std::map<std::string, std::string> variables;
  std::vector<std::string> bad_settings;
  std::vector<std::string> misspelt_settings;
};

/// What one end of a link has seen. Times are the best of many tries, since noise can only add to them.
struct Measurement {
  std::string error;      ///< Why the test did not finish.
  std::string interface;  ///< The one that the connection used, if it was a socket.
  double latency = 0;     ///< Half a round trip, in seconds. It is zero unless short messages passed.
  double bandwidth = 0;   ///< From this end, in bytes a second.
  std::uint64_t wrong_words = 0;
  bool contended = false;  ///< Whether this end spent much of the test waiting for a CPU.
};

/// Two hosts, by their positions in the survey.
struct Pair {
  int first = 0;
  int second = 0;

  bool operator==(const Pair&) const = default;
};

struct LinkFacts {
  Pair hosts;
  Measurement first;
  Measurement second;
};

struct Survey {
  std::vector<HostFacts> hosts;
  std::vector<LinkFacts> links;
};

}  // namespace starling::cli::doctor
