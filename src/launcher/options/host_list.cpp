#include "launcher/options/host_list.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "launcher/options/plan.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

constexpr std::size_t longest_name = 255;

bool is_word(std::string_view text) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  };
  return !text.empty() && text.size() <= longest_name && !text.starts_with('-') && std::ranges::all_of(text, allowed);
}

bool is_ipv6(std::string_view text) {
  const bool has_zone = text.find('%') != std::string_view::npos;
  const std::string address(base::take_field(text, '%'));
  in6_addr ignored{};
  return address.find('\0') == std::string::npos && ::inet_pton(AF_INET6, address.c_str(), &ignored) == 1 &&
         (!has_zone || is_word(text));
}

std::string checked_name(std::string_view name) {
  if (!is_word(name) && !is_ipv6(name)) fail(ErrorClass::arg, "{} is not a host's name", in_quotes(name));
  return std::string(name);
}

std::string login_prefix(std::string_view user) {
  if (!is_word(user)) fail(ErrorClass::arg, "{} is not a user's name", in_quotes(user));
  return base::format("{}@", user);
}

int read_slots(std::string_view text) {
  const int count = base::parse_number<int>(text).value_or(-1);
  if (count < 0 || count > Plan::max_ranks) {
    fail(ErrorClass::arg, "{} is not a number of slots from 0 to {}", in_quotes(text), base::grouped(Plan::max_ranks));
  }
  return count;
}

struct HostEntry {
  std::string host;
  std::optional<int> count{};
  std::optional<int> most{};
};

/// [USER@]HOST[:COUNT]. `counted` says that the count is given elsewhere.
HostEntry read_entry(std::string_view text, bool counted) {
  const std::string user = text.find('@') == std::string_view::npos ? "" : login_prefix(base::take_field(text, '@'));
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {user + checked_name(text)};
  const std::string_view before = text.substr(0, colon);
  const std::string_view after = text.substr(colon + 1);

  const auto unbracketed = [](std::string_view name) {
    return name.starts_with('[') && name.ends_with(']') ? name.substr(1, name.size() - 2) : name;
  };
  if (is_ipv6(text) && !counted && is_ipv6(before) && base::parse_number<int>(after)) {
    fail(ErrorClass::arg, "{} may be an IPv6 address, or one with a count. Write [{}] or [{}]:{}", in_quotes(text),
         text, before, after);
  }
  if (is_ipv6(unbracketed(text))) return {user + checked_name(unbracketed(text))};
  return {user + checked_name(unbracketed(before)), read_slots(after)};
}

/// Splits a line at blanks, except around an equals sign or at one side of a colon that comes before a count.
std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : split_at_blanks(line)) {
    const bool continues = !words.empty() && (word.starts_with('=') || word.starts_with(':') ||
                                              words.back().ends_with('=') || words.back().ends_with(':'));
    (continues && !(words.size() == 1 && is_ipv6(words.back())) ? words.back() : words.emplace_back()) += word;
  }
  return words;
}

void set_once(std::optional<int>& count, std::string_view text) {
  const int value = read_slots(text);
  if (count && *count != value) fail(ErrorClass::arg, "it gives both {} and {} slots", *count, value);
  count = value;
}

HostEntry read_line(const std::vector<std::string>& words) {
  std::optional<int> count;
  std::optional<int> most;
  std::string user;
  for (std::size_t index = 1; index < words.size(); ++index) {
    std::string_view value = words[index];
    std::string key = lower_case(base::take_field(value, '='));
    std::ranges::replace(key, '-', '_');
    if (base::parse_number<int>(words[index])) {
      set_once(count, words[index]);
    } else if (key == "slots" || key == "cpu" || key == "count") {
      set_once(count, value);
    } else if (key == "max_slots") {
      set_once(most, value);
    } else if (key == "user" || key == "username") {
      user = login_prefix(value);
    } else {
      fail(ErrorClass::arg, "{} is not understood. A line has one host, which slots=, max_slots= and user= may follow",
           in_quotes(words[index]));
    }
  }
  HostEntry entry = read_entry(user + words.front(), count.has_value());
  if (count) set_once(entry.count, std::to_string(*count));
  if (most && entry.count > most) fail(ErrorClass::arg, "max_slots is less than the number of slots");
  entry.most = most;
  return entry;
}

void add(HostList& list, HostEntry entry) {
  const int count = entry.count.value_or(entry.most.value_or(1));
  if (count > 0) list.push_back({std::move(entry.host), count, entry.most, entry.count || entry.most});
}

HostList hosts_in_file(std::string_view text, std::string_view path) {
  HostList list;
  for_each_line(text, path, [&list](std::string_view line) { add(list, read_line(words_of(line))); });
  return list;
}

/// Removes the text up to the first comma that is not in brackets.
std::string_view take_slurm_pattern(std::string_view& text) {
  std::size_t end = 0;
  for (bool inside = false; end < text.size() && (inside || text[end] != ','); ++end) {
    if (text[end] == '[' || text[end] == ']') inside = text[end] == '[';
  }
  const std::string_view pattern = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return pattern;
}

void expand_slurm_pattern(const std::string& start, std::string_view rest, std::vector<std::string>& names) {
  const bool has_ranges = rest.find('[') < rest.find(']') && rest.find(']') != std::string_view::npos;
  if (!has_ranges || start.size() > longest_name) {
    if (names.size() == max_hosts) fail(ErrorClass::arg, "a job has at most {} hosts", base::grouped(max_hosts));
    names.push_back(checked_name(start + std::string(rest)));
    return;
  }
  const std::string_view stem = base::take_field(rest, '[');
  std::string_view ranges = base::take_field(rest, ']');
  do {
    const std::string_view range = base::take_field(ranges, ',');
    std::string_view last = range;
    const std::string_view first = base::take_field(last, '-');
    const auto low = base::parse_number<std::uint32_t>(first);
    const auto high = first == range ? low : base::parse_number<std::uint32_t>(last);
    if (!low || !high || high < low) fail(ErrorClass::arg, "{} is not a range of numbers", in_quotes(range));
    for (std::uint64_t number = *low; number <= *high; ++number) {
      expand_slurm_pattern(base::format("{}{}{:0{}}", start, stem, number, first.size()), rest, names);
    }
  } while (!ranges.empty());
}

}  // namespace

HostSlots parse_host_slots(std::string_view host, std::string_view count) {
  return {checked_name(host), read_slots(count)};
}

std::string parse_host_name(std::string_view text) {
  HostEntry entry = read_entry(text, true);
  if (entry.count) fail(ErrorClass::arg, "{} is not a host's name", in_quotes(text));
  return std::move(entry.host);
}

HostList parse_host_option(std::string_view text, std::string_view option) {
  HostList list;
  try {
    while (!text.empty()) add(list, read_entry(trimmed(base::take_field(text, ',')), false));
  } catch (const base::Error& error) {
    fail(ErrorClass::arg, "{}: {}", option, error.what());
  }
  if (list.empty()) fail(ErrorClass::arg, "{} names no host with a slot", option);
  return list;
}

HostList parse_hostfile(std::string_view text, std::string_view path) {
  HostList list = hosts_in_file(text, path);
  if (list.empty()) fail(ErrorClass::arg, "the hostfile {} names no host with a slot", path);
  return list;
}

HostList read_hostfile(const std::string& path) { return parse_hostfile(read_text_file(path, "hostfile"), path); }

HostList read_default_hostfile(const std::string& path) {
  return hosts_in_file(read_text_file(path, "hostfile"), path);
}

std::vector<std::string> expand_slurm_nodes(std::string_view text) {
  std::vector<std::string> names;
  while (!text.empty()) expand_slurm_pattern("", take_slurm_pattern(text), names);
  return names;
}

std::vector<int> expand_slurm_counts(std::string_view text) {
  std::vector<int> counts;
  while (!text.empty()) {
    const std::string_view item = base::take_field(text, ',');
    const std::size_t open = item.ends_with(')') ? item.find("(x") : std::string_view::npos;
    const int times = open == std::string_view::npos ? 1 : read_slots(item.substr(open + 2, item.size() - open - 3));
    if (counts.size() + times > max_hosts) {
      fail(ErrorClass::arg, "a job has at most {} hosts", base::grouped(max_hosts));
    }
    counts.insert(counts.end(), times, read_slots(item.substr(0, open)));
  }
  return counts;
}

}  // namespace starling::launcher
