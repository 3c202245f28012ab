#include "cli/doctor/analysis/folding.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/system_file.hpp"
#include "base/text.hpp"

namespace starling::cli::doctor {

std::string HostGroup::names() const {
  std::vector<std::string> all;
  all.reserve(hosts.size());
  for (const HostFacts* host : hosts) all.push_back(host->name);
  return host_list(all);
}

std::vector<HostGroup> group_by(const std::vector<HostFacts>& hosts, const HostProperty& property) {
  std::vector<HostGroup> groups;
  std::map<std::string, std::size_t> places;
  for (const HostFacts& host : hosts) {
    const std::string value = host.silence.empty() ? property(host) : "";
    if (value.empty()) continue;
    const auto [place, is_new] = places.try_emplace(value, groups.size());
    if (is_new) groups.push_back({value, {}});
    groups[place->second].hosts.push_back(&host);
  }
  std::ranges::sort(groups, [](const HostGroup& one, const HostGroup& other) {
    return one.hosts.size() != other.hosts.size() ? one.hosts.size() > other.hosts.size()
                                                  : one.hosts.front() < other.hosts.front();
  });
  return groups;
}

std::string ranges_text(const std::vector<int>& numbers, int width) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    ranges.push_back(base::format("{:0{}}", numbers[first], std::max(width, 1)));
    if (last > first) ranges.back() += base::format("-{:0{}}", numbers[last], std::max(width, 1));
  }
  return joined(ranges, ",");
}

std::string host_list(const std::vector<std::string>& names) {
  constexpr std::string_view digits = "0123456789";
  // The key is the text before the number, the number's width, and the domain.
  using Pattern = std::tuple<std::string, int, std::string>;
  std::map<Pattern, std::set<int>> families;
  for (const std::string& name : names) {
    const std::size_t end = std::min(name.find('.'), name.size());
    const std::size_t start = name.substr(0, end).find_last_not_of(digits) + 1;
    if (const auto number = base::parse_number<int>(name.substr(start, end - start)); number && start > 0) {
      const int width = name[start] == '0' && end - start > 1 ? static_cast<int>(end - start) : 0;
      families[{name.substr(0, start), width, name.substr(end)}].insert(*number);
    } else {
      families.try_emplace({name, 0, ""});
    }
  }
  // n10 has no zero to show that it belongs with n09.
  for (auto& [pattern, numbers] : families) {
    const auto& [stem, width, domain] = pattern;
    const auto unpadded = families.find({stem, 0, domain});
    if (width == 0 || unpadded == families.end()) continue;
    for (const int number : std::set(unpadded->second)) {
      if (std::ssize(std::to_string(number)) == width) numbers.insert(unpadded->second.extract(number));
    }
  }
  std::vector<std::string> parts;
  for (const auto& [pattern, numbers] : families) {
    const auto& [stem, width, domain] = pattern;
    if (width == 0 && domain.empty() && std::ranges::count(names, stem) > 0) parts.push_back(stem);
    if (numbers.empty()) continue;
    const std::string ranges = ranges_text({numbers.begin(), numbers.end()}, width);
    parts.push_back(base::format("{}{}{}", stem, numbers.size() > 1 ? "[" + ranges + "]" : ranges, domain));
  }
  return joined(parts, ",");
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

}  // namespace starling::cli::doctor
