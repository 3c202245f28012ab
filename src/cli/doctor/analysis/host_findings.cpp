// The rules for hosts. Each says what is wrong with one host, and hosts of which it says the same share a finding.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/doctor/analysis/findings.hpp"
#include "cli/doctor/analysis/folding.hpp"
#include "cli/doctor/analysis/properties.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli::doctor {
namespace {

/// In bytes. A rank pins this much for its own buffers as it opens a fabric.
constexpr std::uint64_t locked_memory_to_start = 4 << 20;

/// In bytes. Beyond 33 ranks `verbs` pins 64 MiB of receive buffers, and a quarter of the limit goes to the cache.
constexpr std::uint64_t locked_memory_for_hardware = 128 << 20;

/// What a rank needs besides a descriptor for each TCP peer, with some left for the program.
constexpr std::uint64_t spare_descriptors = 64;

class HostJudge {
 public:
  explicit HostJudge(const std::vector<HostFacts>& hosts) : hosts_(hosts) {}

  std::vector<Finding> run() && {
    check_silence();
    check_settings();
    check_networks();
    check_addresses();
    check_interfaces();
    check_locked_memory();
    check_other_limits();
    check_binding();
    check_folder();
    check_likeness();
    return std::move(findings_);
  }

 private:
  /// `problem` is empty for a host that passes.
  void rule(Severity severity, const char* check, const char* advice, const HostProperty& problem) {
    for (const HostGroup& group : group_by(hosts_, problem)) {
      findings_.push_back({severity, check, group.names(), group.value, advice});
    }
  }

  /// Reports the hosts whose value is not the commonest one.
  void compare(Severity severity, const char* check, std::string_view what, const char* advice,
               const HostProperty& property) {
    const std::vector<HostGroup> groups = group_by(hosts_, property);
    for (std::size_t index = 1; index < groups.size(); ++index) {
      findings_.push_back(
          {severity, check, groups[index].names(),
           base::format("{} is {}, but on {} it is {}", what, groups[index].value, groups[0].names(), groups[0].value),
           advice});
    }
  }

  void check_silence() {
    std::map<std::string, std::vector<std::string>> names;
    for (const HostFacts& host : hosts_) {
      if (!host.silence.empty()) names[host.silence].push_back(host.name);
    }
    for (const auto& [silence, silent] : names) {
      findings_.push_back({Severity::fault, "silent-host", host_list(silent), silence,
                           "Look for a firewall that lets only ssh through, a missing route or a hung file system. "
                           "A host that cannot reach the first one prints its own description."});
    }
    rule(Severity::fault, "silent-host", "See whether the host is overloaded, or its ranks are being killed.",
         [](const HostFacts& host) {
           const auto missing = host.rank_count - std::ssize(host.ranks);
           return missing > 0 ? base::format("{} of its ranks did not report", missing) : "";
         });
  }

  void check_settings() {
    rule(Severity::fault, "setting", "MPI_Init fails until this is mended.",
         [](const HostFacts& host) { return joined(host.bad_settings, "; "); });
    rule(Severity::warning, "setting", "`starling info` lists the settings.",
         [](const HostFacts& host) { return joined(host.misspelt_settings, "; "); });
    std::set<std::string> names;
    for (const HostFacts& host : hosts_) {
      for (const auto& [name, value] : host.variables) {
        // A scheduler gives each host its own values of the other variables.
        if (name.starts_with("STARLING_") || name.starts_with("FI_")) names.insert(name);
      }
    }
    names.erase("STARLING_INTERFACE");  // Its effect is compared instead, since interfaces' names may differ.
    for (const std::string& name : names) {
      compare(Severity::warning, "setting", name, "Set it alike on all hosts.",
              [&](const HostFacts& host) { return host.variables.contains(name) ? host.variables.at(name) : "unset"; });
    }
  }

  void check_networks() {
    rule(Severity::fault, "no-network",
         "A job on several hosts cannot start here. STARLING_INTERFACE chooses the interface, FI_PROVIDER the "
         "provider, and FI_LOG_LEVEL=warn shows libfabric's own reasons.",
         [](const HostFacts& host) {
           const auto failed =
               std::ranges::find_if(host.ranks, [](const RankFacts& rank) { return !rank.network.error.empty(); });
           // A bad setting has a finding of its own.
           if (failed == host.ranks.end() || std::ranges::count(host.bad_settings, failed->network.error) > 0) {
             return std::string();
           }
           return "no network opens: " + failed->network.error;
         });
    rule(Severity::fault, "fallback", "Mend that cause. If the device is not meant for MPI, set STARLING_FABRIC=off.",
         [](const HostFacts& host) {
           if (!host.fabric_wanted || !uses_sockets(host)) return std::string();
           const std::string& cause = host.ranks.front().network.fallback_cause;
           return base::format("there is a fabric device, but messages go over TCP, which is much slower: {}",
                               cause.empty() ? "libfabric offers no provider for the device" : cause);
         });
    compare(Severity::fault, "mixed-networks", "the transport",
            "Ranks with different transports cannot talk, so those links were not tried. FI_PROVIDER chooses one "
            "provider for all, and STARLING_FABRIC=off has all use TCP.",
            transport_of);
    rule(Severity::fault, "mixed-networks",
         "The adapter may have run out of endpoints. Start fewer ranks on each host, or look in the kernel's log.",
         [](const HostFacts& host) {
           std::set<std::string> transports;
           for (const RankFacts& rank : host.ranks) transports.insert(transport_text(rank.network));
           transports.erase("");
           if (transports.size() < 2) return std::string();
           return "ranks of one host use different transports: " + joined({transports.begin(), transports.end()});
         });
  }

  void check_addresses() {
    std::map<std::string, std::set<std::string>> owners;
    for (const HostFacts& host : hosts_) {
      for (const InterfaceFacts& interface : host.interfaces) owners[interface.address].insert(host.name);
    }
    for (const HostFacts& host : hosts_) {
      // Ranks that share no memory count as hosts of their own, and may then have one name and one address by right.
      const InterfaceFacts* own = preferred_interface(host);
      if (own && owners[own->address].size() > 1) has_shared_address_.insert(&host);
    }
    rule(Severity::fault, "interface", "Set STARLING_INTERFACE to an interface or subnet that joins the hosts.",
         [&](const HostFacts& host) {
           if (!has_shared_address_.contains(&host)) return std::string();
           const InterfaceFacts& own = *preferred_interface(host);
           return base::format("ranks publish {} on {}, an address that other hosts have too", own.address, own.name);
         });
  }

  void check_interfaces() {
    const auto usable_interface = [&](const HostFacts& host) {
      return has_shared_address_.contains(&host) ? nullptr : preferred_interface(host);
    };
    const std::vector<HostGroup> subnets = group_by(
        hosts_, [&](const HostFacts& host) { return usable_interface(host) ? usable_interface(host)->subnet : ""; });
    if (subnets.empty()) return;
    // Racks may be on subnets of their own, so a host is wrong only if it is on the common subnet and prefers another.
    const HostGroup& common = subnets.front();
    rule(Severity::fault, "interface",
         "Give STARLING_INTERFACE the same value on all hosts. A subnet, such as 10.1.0.0/16, serves even where the "
         "interfaces' names or order differ.",
         [&](const HostFacts& host) {
           const InterfaceFacts* own = usable_interface(host);
           const auto right = std::ranges::find(host.interfaces, common.value, &InterfaceFacts::subnet);
           if (!own || right == host.interfaces.end() || right->name == own->name) return std::string();
           return base::format("ranks use {} ({}), but those of {} use {}, which is on {} here", own->name, own->subnet,
                               common.names(), common.value, right->name);
         });
    compare(Severity::warning, "mtu", "the MTU",
            "Give all interfaces of a subnet one MTU. Otherwise short messages may pass while long ones hang.",
            [&](const HostFacts& host) {
              const InterfaceFacts* own = usable_interface(host);
              return own && own->subnet == common.value ? std::to_string(own->mtu) : "";
            });
    rule(Severity::warning, "faster-interface", "If it joins the hosts, name it in STARLING_INTERFACE.",
         [&](const HostFacts& host) {
           const InterfaceFacts* own = usable_interface(host);
           if (!own || own->speed == 0 || !uses_sockets(host)) return std::string();
           const InterfaceFacts& fastest = *std::ranges::max_element(host.interfaces, {}, &InterfaceFacts::speed);
           if (fastest.speed < 2 * own->speed) return std::string();
           return base::format("ranks use {}, though {} is faster", interface_text(*own), interface_text(fastest));
         });
  }

  void check_locked_memory() {
    constexpr const char* advice =
        "Make it unlimited where ranks start: `* - memlock unlimited` in /etc/security/limits.conf for ssh, or "
        "LimitMEMLOCK=infinity in the unit of the scheduler's daemon. Slurm also copies the submitting shell's limit, "
        "unless PropagateResourceLimitsExcept=MEMLOCK.";
    const auto pins_memory = [](const HostFacts& host) {
      return host.fabric_wanted || (!transport_of(host).empty() && !uses_sockets(host));
    };
    const auto is_tiny = [](const HostFacts& host) { return host.limits.locked_memory < locked_memory_to_start; };
    const std::vector<HostGroup> others = group_by(
        hosts_, [&](const HostFacts& host) { return is_tiny(host) ? "" : limit_text(host.limits.locked_memory); });
    rule(Severity::fault, "locked-memory", advice, [&](const HostFacts& host) {
      const std::string limit = limit_text(host.limits.locked_memory);
      if (pins_memory(host) && host.limits.locked_memory < locked_memory_for_hardware) {
        return base::format("`ulimit -l` is {}, but the fabric needs {} or more for each rank", limit,
                            limit_text(locked_memory_for_hardware));
      }
      if (!is_tiny(host) || others.empty()) return std::string();
      return base::format("`ulimit -l` is {}, too little to open a fabric, but on {} it is {}", limit,
                          others[0].names(), others[0].value);
    });
    rule(Severity::warning, "locked-memory", advice, [&](const HostFacts& host) {
      if (pins_memory(host) || !is_tiny(host) || !others.empty()) return std::string();
      return base::format("`ulimit -l` is {}, which will do for TCP but is too little to open a fabric",
                          limit_text(host.limits.locked_memory));
    });
  }

  void check_other_limits() {
    std::uint64_t ranks = 0;
    for (const HostFacts& host : hosts_) ranks += host.rank_count;
    rule(Severity::warning, "descriptors", "Raise `ulimit -Hn` where ranks start.", [&](const HostFacts& host) {
      const std::uint64_t needed = spare_descriptors + (uses_sockets(host) ? ranks - host.rank_count : 0);
      if (host.limits.descriptors >= needed) return std::string();
      return base::format("a rank may have {} descriptors, but one that talks to all the others needs about {}",
                          count_text(host.limits.descriptors), count_text(needed));
    });
    rule(Severity::warning, "address-space", "Limit memory with a control group instead.", [](const HostFacts& host) {
      if (host.limits.address_space == unlimited) return std::string();
      return base::format("`ulimit -v` is {}, so ranks do not map one another's memory from MPI_Alloc_mem",
                          limit_text(host.limits.address_space));
    });
    rule(Severity::warning, "cma",
         "Set kernel.yama.ptrace_scope to 0 or 1, and let a container call process_vm_readv and process_vm_writev.",
         [](const HostFacts& host) {
           if (host.cma_error.empty()) return std::string();
           return base::format("cross-memory attach fails ({}), so long messages within the host are copied twice",
                               host.cma_error);
         });
  }

  /// Says which ranks outnumber their CPUs, or nothing if none do.
  static std::string oversubscription_of(const HostFacts& host) {
    std::set<int> all;
    std::map<std::vector<int>, std::size_t> ranks_on;
    for (const RankFacts& rank : host.ranks) {
      if (rank.cpus.empty()) return "";
      all.insert(rank.cpus.begin(), rank.cpus.end());
      ++ranks_on[rank.cpus];
    }
    ranks_on[{all.begin(), all.end()}] = host.ranks.size();
    for (const auto& [cpus, ranks] : ranks_on) {
      if (ranks <= cpus.size()) continue;
      return base::format("{} ranks share {}, of the host's {}", ranks, counted(cpus.size(), "CPU"), host.online_cpus);
    }
    if (host.ranks.size() <= host.limits.group_cpus) return "";
    return base::format("{} ranks share a control group's quota of {}", host.ranks.size(),
                        counted(host.limits.group_cpus, "CPU"));
  }

  void check_binding() {
    rule(Severity::fault, "binding",
         "Ask the scheduler for a CPU for each rank, and check the launcher's binding (--bind-to, --cpu-bind).",
         [](const HostFacts& host) { return host.rank_count <= host.online_cpus ? oversubscription_of(host) : ""; });
    rule(Severity::warning, "binding", "For speed, start no more ranks on a host than it has CPUs.",
         [](const HostFacts& host) { return host.rank_count > host.online_cpus ? oversubscription_of(host) : ""; });
  }

  void check_folder() {
    rule(Severity::warning, "folder", "Run from a shared file system, if ranks on several hosts are to open one file.",
         [&](const HostFacts& host) {
           if (host.folder.sharing != Sharing::separate) return std::string();
           return base::format("the working folder is not the one that {} has", hosts_.front().name);
         });
    rule(Severity::warning, "folder", "Run from the folder in which jobs will write, so that it can be checked.",
         [](const HostFacts& host) { return host.folder.writable ? "" : "the working folder cannot be written"; });
    rule(Severity::warning, "file-locks",
         "MPI-IO's atomic mode and shared file pointers use locks. Mount Lustre with flock, and NFS without nolock or "
         "local_lock.",
         [](const HostFacts& host) {
           const std::string& problem = host.folder.lock_problem;
           return problem.empty() ? "" : "locks in the working folder do not hold between hosts: " + problem;
         });
  }

  void check_likeness() {
    compare(Severity::fault, "version", "Starling's release", "Install one release at the same path on all hosts.",
            [](const HostFacts& host) { return host.version; });
    constexpr const char* advice = "Unless the hosts are meant to differ, compare how they were set up.";
    compare(Severity::warning, "unlike", "the system", advice, [](const HostFacts& host) { return host.system; });
    compare(Severity::warning, "unlike", "the number of CPUs", advice,
            [](const HostFacts& host) { return std::to_string(host.online_cpus); });
    compare(Severity::warning, "unlike", "`ulimit -s`", advice,
            [](const HostFacts& host) { return limit_text(host.limits.stack); });
    compare(Severity::warning, "unlike", "the list of GPUs", advice, gpus_text);
    compare(Severity::warning, "unlike", "the list of fabric ports",
            "A port that is down or has a lower rate may have a bad cable.", fabric_ports_text);
  }

  const std::vector<HostFacts>& hosts_;
  std::set<const HostFacts*> has_shared_address_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> judge_hosts(const std::vector<HostFacts>& hosts) { return HostJudge(hosts).run(); }

}  // namespace starling::cli::doctor
