#include "transport/fabric/adapter_distance.hpp"

#include <algorithm>
#include <vector>

#include "base/system_file.hpp"
#include "base/text.hpp"

namespace starling::transport::fabric {
namespace {

std::string first_line_of(const std::string& path) {
  const std::string text = base::read_system_file(path);
  return text.substr(0, text.find('\n'));
}

/// Expands a list such as "0-3,8".
std::vector<int> numbers_in_list(std::string_view list) {
  std::vector<int> numbers;
  while (!list.empty()) {
    std::string_view range = base::take_field(list, ',');
    const int first = base::parse_number<int>(base::take_field(range, '-')).value_or(0);
    const int last = base::parse_number<int>(range).value_or(first);
    for (int number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace

int adapter_distance(std::string_view device, const job::Cpus& cpus, const std::string& sysfs) {
  std::string node;
  for (const char* kind : {"infiniband", "cxi"}) {
    if (node.empty()) node = first_line_of(base::format("{}/class/{}/{}/device/numa_node", sysfs, kind, device));
  }
  const std::string nodes = sysfs + "/devices/system/node";
  const std::string row = first_line_of(base::format("{}/node{}/distance", nodes, node));
  if (row.empty()) return 0;

  // The row has a distance for each node that is online.
  std::string_view distances = row;
  int sum = 0;
  for (const int other : numbers_in_list(first_line_of(nodes + "/online"))) {
    const int distance = base::parse_number<int>(base::take_field(distances, ' ')).value_or(0);
    for (const int cpu : numbers_in_list(first_line_of(base::format("{}/node{}/cpulist", nodes, other)))) {
      if (std::ranges::binary_search(cpus, cpu)) sum += distance;
    }
  }
  return sum;
}

}  // namespace starling::transport::fabric
