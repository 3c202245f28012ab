// Folds hosts that are alike, so that a thousand of them take no more lines than three.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// Hosts for which some property has one value.
struct HostGroup {
  std::string value;
  std::vector<const HostFacts*> hosts;

  [[nodiscard]] std::string names() const;
};

using HostProperty = std::function<std::string(const HostFacts&)>;

/// The largest group comes first, and of equal ones that with the earliest host. Hosts that are silent, or whose value
/// is empty, are left out.
std::vector<HostGroup> group_by(const std::vector<HostFacts>& hosts, const HostProperty& property);

/// Such as "0-3,8". The numbers are in rising order, and are padded with zeros to `width`.
std::string ranges_text(const std::vector<int>& numbers, int width = 0);

/// A host list as Slurm writes it, such as "login,n[01-03,07]".
std::string host_list(const std::vector<std::string>& names);

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");

}  // namespace starling::cli::doctor
