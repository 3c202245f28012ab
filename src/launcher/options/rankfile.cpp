#include "launcher/options/rankfile.hpp"

#include <set>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "launcher/options/plan.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

[[noreturn]] void fail_rankfile_form(std::string_view text) {
  fail(ErrorClass::arg, "{} is not understood. A line has the form \"rank N=HOST slot=LIST\"", in_quotes(text));
}

std::vector<std::string> distinct_names(const HostList& hosts) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const HostSlots& entry : hosts) {
    if (seen.insert(lower_case(entry.host)).second) names.push_back(entry.host);
  }
  return names;
}

std::string read_rank_host(std::string_view text, const std::vector<std::string>& names) {
  if (!lower_case(text).starts_with("+n")) return parse_host_name(text);
  const auto index = base::parse_number<std::size_t>(text.substr(2));
  if (!index || *index >= names.size()) {
    fail(ErrorClass::arg, "{} is none of the job's {} hosts, which count from +n0", in_quotes(text), names.size());
  }
  return names[*index];
}

std::pair<int, RankPlace> read_rank_line(std::string_view line, const std::vector<std::string>& names) {
  constexpr std::string_view keyword = "rank";
  std::string_view rest = line;
  const std::string head = lower_case(base::take_field(rest, '='));
  const std::vector<std::string_view> words = split_at_blanks(rest);
  if (!head.starts_with(keyword) || words.empty()) fail_rankfile_form(line);
  const std::string_view number = trimmed(std::string_view(head).substr(keyword.size()));
  const int rank = base::parse_number<int>(number).value_or(-1);
  if (rank < 0 || rank >= Plan::max_ranks) fail(ErrorClass::arg, "{} is not a rank's number", in_quotes(number));

  RankPlace place{read_rank_host(words.front(), names), {}};
  const std::string_view after_host = trimmed(trimmed(rest).substr(words.front().size()));
  if (after_host.empty()) return {rank, std::move(place)};
  rest = after_host;
  const std::string key = lower_case(trimmed(base::take_field(rest, '=')));
  if (key != "slot" && key != "slots") fail_rankfile_form(after_host);
  place.cpus = parse_slot_list(rest);
  return {rank, std::move(place)};
}

}  // namespace

std::map<int, RankPlace> parse_rankfile(std::string_view text, std::string_view path, const HostList& hosts) {
  const std::vector<std::string> names = distinct_names(hosts);
  std::map<int, RankPlace> places;
  for_each_line(text, path, [&](std::string_view line) {
    const auto [place, is_new] = places.insert(read_rank_line(line, names));
    if (!is_new) fail(ErrorClass::arg, "rank {} has been placed by an earlier line", place->first);
  });
  if (places.empty()) fail(ErrorClass::arg, "the rankfile {} places no rank", path);
  return places;
}

}  // namespace starling::launcher
