#include "cli/doctor/inspection.hpp"

#include <glob.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <array>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/setting.hpp"
#include "job/control_groups.hpp"
#include "job/cpus.hpp"
#include "job/environment.hpp"
#include "job/stray_variables.hpp"
#include "transport/address.hpp"
#include "transport/availability.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::cli::doctor {
namespace {

/// The variables that are recorded besides Starling's settings. They are named one by one, because whole families
/// include secrets: FI_OPX_UUID and SLURM_JWT, for example.
constexpr std::array recorded_variables{"CUDA_VISIBLE_DEVICES",
                                        "FI_HMEM",
                                        "FI_LOG_LEVEL",
                                        "FI_MR_CACHE_MONITOR",
                                        "FI_OFI_RXM_USE_SRX",
                                        "FI_PROVIDER",
                                        "FI_TCP_IFACE",
                                        "FI_UNIVERSE_SIZE",
                                        "FI_VERBS_IFACE",
                                        "OMP_NUM_THREADS",
                                        "PSM3_CUDA",
                                        "RDMAV_FORK_SAFE",
                                        "SLURM_CPUS_PER_TASK",
                                        "SLURM_TASKS_PER_NODE",
                                        "SLURM_MPI_TYPE"};

void record_variables(HostFacts& host) {
  for (const char* name : recorded_variables) {
    if (!job::text_in(name).empty()) host.variables[name] = job::text_in(name);
  }
  for (const base::AnySetting* setting : base::all_settings()) {
    const std::string_view value = job::text_in(setting->name);
    if (value.empty()) continue;
    // Free text may be a command with a password in it, so only the list of interfaces is trusted.
    const bool free_text = setting->words().empty() && !setting->form.fits;
    host.variables[setting->name] = free_text && setting != &transport::interface_setting ? "(set)" : value;
    try {
      setting->check(value);
    } catch (const base::Error& error) {
      host.bad_settings.emplace_back(error.what());
    }
  }
  for (const job::StrayVariable& stray : job::stray_variables()) {
    if (stray.meant) host.misspelt_settings.push_back(stray.name + " looks like a misspelt " + stray.meant->name);
  }
}

Limits read_limits() {
  const auto limit_of = [](auto resource, rlim_t rlimit::* which) -> std::uint64_t {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    ::getrlimit(resource, &limit);
    return limit.*which == RLIM_INFINITY ? unlimited : limit.*which;
  };
  const std::optional<int> quota = job::cpu_quota(base::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  return {.locked_memory = limit_of(RLIMIT_MEMLOCK, &rlimit::rlim_cur),
          .descriptors = limit_of(RLIMIT_NOFILE, &rlimit::rlim_max),
          .address_space = limit_of(RLIMIT_AS, &rlimit::rlim_cur),
          .stack = limit_of(RLIMIT_STACK, &rlimit::rlim_cur),
          .group_memory = job::own_memory_limit().value_or(unlimited),
          .group_cpus = quota ? static_cast<std::uint64_t>(*quota) : unlimited};
}

std::string subnet_of(const transport::NetworkInterface& interface) {
  transport::IpAddress first = interface.address;
  for (int bit = interface.prefix_length; bit < 128; ++bit) first.bytes[bit / 8] &= ~(0x80 >> bit % 8);
  return base::format("{}/{}", first.text(), interface.prefix_length - (interface.address.is_ipv4() ? 96 : 0));
}

/// This asks the drivers and not sysfs, which in a container may describe another network namespace.
std::vector<InterfaceFacts> read_interfaces() {
  const base::Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  std::vector<InterfaceFacts> all;
  for (const transport::NetworkInterface& interface : transport::list_interfaces()) {
    InterfaceFacts facts{interface.name, interface.address.text(), subnet_of(interface)};
    ifreq request{};
    interface.name.copy(request.ifr_name, sizeof request.ifr_name - 1);
    if (::ioctl(socket.get(), SIOCGIFMTU, &request) == 0) facts.mtu = request.ifr_mtu;
    // A bridge reports the nominal speed of its ports, which for a container engine's are virtual.
    ethtool_drvinfo driver{};
    driver.cmd = ETHTOOL_GDRVINFO;
    request.ifr_data = reinterpret_cast<char*>(&driver);
    const bool real = ::ioctl(socket.get(), SIOCETHTOOL, &request) == 0 && std::string_view(driver.driver) != "bridge";
    ethtool_cmd link{};
    link.cmd = ETHTOOL_GSET;
    request.ifr_data = reinterpret_cast<char*>(&link);
    if (real && ::ioctl(socket.get(), SIOCETHTOOL, &request) == 0 && static_cast<int>(ethtool_cmd_speed(&link)) > 0) {
      facts.speed = std::uint64_t{ethtool_cmd_speed(&link)} * 1'000'000;
    }
    all.push_back(std::move(facts));
  }
  return all;
}

/// The names are in order, and there are none if the folder is missing.
std::vector<std::string> entries_of(const std::string& folder) {
  glob_t found{};
  std::vector<std::string> names;
  if (::glob((folder + "/*").c_str(), 0, nullptr, &found) == 0) {
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) names.emplace_back(path + folder.size() + 1);
  }
  ::globfree(&found);
  return names;
}

std::vector<std::string> read_fabric_ports() {
  std::vector<std::string> ports = entries_of("/sys/class/cxi");
  for (const std::string& device : entries_of("/sys/class/infiniband")) {
    const std::string folder = base::format("/sys/class/infiniband/{}/ports", device);
    const std::vector<std::string> numbers = entries_of(folder);
    if (numbers.empty()) ports.push_back(device);
    for (const std::string& number : numbers) {
      const auto read = [&](std::string_view file) {
        const std::string text = base::read_system_file(base::format("{}/{}/{}", folder, number, file));
        return text.substr(0, text.find('\n'));
      };
      const std::string state = read("state");  // It has the form "4: ACTIVE".
      ports.push_back(base::format("{}:{} {} {} {}", device, number, read("link_layer"),
                                   state.substr(state.find(' ') + 1), read("rate")));
    }
  }
  return ports;
}

}  // namespace

std::string host_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename[0] != '\0' ? system.nodename : "(unnamed)";
}

HostFacts inspect_host() {
  utsname system{};
  ::uname(&system);
  HostFacts host;
  host.name = host_name();
  host.version = base::version();
  host.system = base::format("{} {} {}", +system.sysname, +system.release, +system.machine);
  host.online_cpus = static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN));
  host.interfaces = read_interfaces();
  host.fabric_wanted = transport::fabric::has_hardware() && job::text_in("STARLING_FABRIC") != "off" &&
                       job::text_in("STARLING_TRANSPORT") != "tcp" &&
                       !transport::fabric::is_software(job::text_in("FI_PROVIDER"));
  host.fabric_ports = read_fabric_ports();
  host.limits = read_limits();
  if (const int error = transport::error_of_direct_copy()) host.cma_error = std::generic_category().message(error);
  record_variables(host);
  return host;
}

}  // namespace starling::cli::doctor
