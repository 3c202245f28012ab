// How far a network adapter is from the CPUs that a process may run on, according to sysfs.
#pragma once

#include <string>
#include <string_view>

#include "job/cpus.hpp"

namespace starling::transport::fabric {

/// The sum over the CPUs of the NUMA distance to a device such as "mlx5_0". So the adapters of a symmetric host are
/// equally far from a process that is bound nowhere. The result is zero if the kernel does not say.
int adapter_distance(std::string_view device, const job::Cpus& cpus, const std::string& sysfs = "/sys");

}  // namespace starling::transport::fabric
