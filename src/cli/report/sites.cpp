#include "cli/report/sites.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli {
namespace {

void add_site_figures(const JsonFile& file, JsonFile::Value list, std::vector<Profile::Site>& sites) {
  for (const JsonFile::Value entry : file.elements(list)) {
    const auto fields = file.tuple(entry, 6, "[site, calls, bytes, seconds, waiting, moving]");
    Profile::Site& site = sites[file.index(fields[0], sites.size(), "site")];
    file.add(site.calls, fields[1]);
    file.add(site.bytes, fields[2]);
    const double seconds = file.seconds(fields[3]);
    const auto part = [&](JsonFile::Value field) {
      if (file.seconds(field) > seconds) file.refuse(field, base::format("this exceeds the {} seconds", seconds));
      return file.seconds(field);
    };
    site.seconds += seconds;
    site.waiting_seconds += part(fields[4]);
    site.moving_seconds += part(fields[5]);
  }
}

std::string place_of(const JsonFile& file, JsonFile::Value delay, const std::vector<Profile::Site>& sites) {
  const auto has = [&](std::string_view key) { return file.has_member(delay, key); };
  const auto site = [&](std::string_view key) {
    return site_text(sites[file.index(file.member(delay, key), sites.size(), "site")]);
  };
  if (has("in")) return "in " + site("in");
  if (has("after") && has("before")) return base::format("between {} and {}", site("after"), site("before"));
  if (has("after")) return "after " + site("after");
  return has("before") ? "before " + site("before") : "where nothing was recorded";
}

}  // namespace

void read_sites(const JsonFile& file, std::span<const JsonFile::Value> entries, Profile& profile) {
  for (const JsonFile::Value site : file.elements(file.member(JsonFile::Value::root, "sites"))) {
    const auto text = [&](std::string_view key) { return file.text(file.member(site, key)); };
    profile.sites.push_back({text("procedure"), text("location"), text("function")});
  }

  std::map<std::string, std::map<std::size_t, double>> delays;  // By place, and then by late rank.
  for (std::size_t rank = 0; rank < entries.size(); ++rank) {
    add_site_figures(file, file.member(entries[rank], "sites"), profile.sites);
    for (const JsonFile::Value delay : file.elements(file.member(entries[rank], "delays"))) {
      const double seconds = file.seconds(file.member(delay, "seconds"));
      delays[place_of(file, delay, profile.sites)][rank] += seconds;
    }
  }
  for (const auto& [place, by_rank] : delays) {
    const auto latest = std::ranges::max_element(by_rank, {}, [](const auto& each) { return each.second; });
    Profile::Delay delay{place, 0, by_rank.size(), latest->first, latest->second};
    for (const auto& [rank, seconds] : by_rank) delay.seconds += seconds;
    profile.delays.push_back(std::move(delay));
  }

  std::erase_if(profile.sites, [](const Profile::Site& site) { return site.calls == 0 && site.bytes == 0; });
  std::ranges::sort(profile.sites, [](const auto& left, const auto& right) {
    return std::tie(right.seconds, left.procedure, left.location) <
           std::tie(left.seconds, right.procedure, right.location);
  });
  std::ranges::sort(profile.delays, [](const auto& left, const auto& right) {
    return std::tie(right.seconds, left.place) < std::tie(left.seconds, right.place);
  });
}

std::string site_text(const Profile::Site& site) {
  return abridged(site.procedure) + (site.location.empty() ? "" : " at " + abridged(site.location));
}

}  // namespace starling::cli
