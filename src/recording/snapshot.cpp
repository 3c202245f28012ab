#include "recording/snapshot.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace starling::recording {
namespace {

/// Appends as many of `count` items as the file has, and returns how many that is.
template <typename Item>
std::uint64_t append_items(std::string& bytes, const base::Descriptor& file, std::size_t offset, std::uint64_t count) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || std::cmp_less(status.st_size, offset)) return 0;
  count = std::min<std::uint64_t>(count, (status.st_size - offset) / sizeof(Item));
  std::size_t done = bytes.size();
  bytes.resize(done + count * sizeof(Item));
  for (ssize_t read = 1; read > 0 && done < bytes.size(); done += read, offset += read) {
    read = std::max<ssize_t>(::pread(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset)), 0);
  }
  return count;
}

template <typename Item>
bool take_items(std::string_view& bytes, std::span<Item> items) {
  if (bytes.size() < items.size_bytes()) return false;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), items.size_bytes()));
  return true;
}

template <typename Item>
bool take_items(std::string_view& bytes, std::vector<Item>& items, std::uint64_t count) {
  if (count > bytes.size() / sizeof(Item)) return false;
  items.resize(count);
  return take_items(bytes, std::span(items));
}

bool is_offset(Nanoseconds offset) { return offset >= -longest_time && offset <= longest_time; }

bool has_intact_times(const Header& header) {
  const std::array times{header.first_reading.time,
                         header.last_reading.time,
                         header.time,
                         header.time_in_mpi,
                         header.resumed,
                         header.entered,
                         header.copied};
  const std::array offsets{header.first_reading.offset, header.last_reading.offset, header.sample_offset};
  return std::ranges::all_of(times, is_time) && std::ranges::all_of(offsets, is_offset) &&
         is_time(header.copied + header.sample_offset) && header.samples.intact();
}

bool is_intact(const Recording& recording) {
  const Header& header = recording.header;
  const auto is_rank = [&](std::int64_t rank) { return rank >= 0 && rank < header.job_size; };
  const auto is_site = [&](SiteNumber site) { return static_cast<std::size_t>(site) < recording.sites.size(); };
  const auto is_sample = [&](const Sample& sample) {
    return sample.activity <= Sample::Activity::awaiting_rank &&
           (is_site(sample.site) || (sample.site == SiteNumber::none && !sample.in_call())) &&
           (is_site(sample.previous) || sample.previous == SiteNumber::none) &&
           (is_rank(sample.partner) || sample.partner == Sample::unknown_partner);
  };
  const auto is_event = [&](const Event& event) {
    return event.kind <= Event::Kind::receive && is_site(event.site) && is_rank(event.peer) && is_time(event.start) &&
           is_time(event.end) && event.start <= event.end;
  };
  return is_rank(header.rank) && recording.sites.size() <= most_sites && has_intact_times(header) &&
         is_sample(header.current) && std::ranges::all_of(header.samples.samples(), is_sample) &&
         std::ranges::all_of(recording.sites, is_time, &Site::time) &&
         std::ranges::all_of(recording.sites, is_time, &Site::sampled_time) &&
         std::ranges::all_of(recording.peers, is_rank, &PeerTraffic::rank) &&
         std::ranges::all_of(recording.events, is_event);
}

void end_at_snapshot(Recording& recording) {
  Header& header = recording.header;
  if (header.current.activity != Sample::Activity::unknown) {
    header.samples.fill(header.copied + header.sample_offset, header.current);
  }
  if (header.resumed == 0) return;
  header.time += std::max<Nanoseconds>(header.copied - header.resumed, 0);
  if (!header.current.in_call()) return;
  const Nanoseconds spent = std::max<Nanoseconds>(header.copied - header.entered, 0);
  Site& site = recording.sites[static_cast<std::size_t>(header.current.site)];
  ++site.calls;
  site.time += spent;
  site.sampled_time += spent;
  header.time_in_mpi += spent;
  if (header.trace_full != 0) return;
  recording.events.push_back({.site = header.current.site, .start = header.entered, .end = header.entered + spent});
}

}  // namespace

std::string snapshot(const base::Descriptor& file, std::size_t most_bytes) {
  std::string bytes;
  if (append_items<Header>(bytes, file, 0, 1) == 0) return {};
  Header header;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.identity.written != 0) return bytes.substr(0, sizeof header.identity);

  header.copied = host_time();
  header.site_count = append_items<Site>(bytes, file, sites_offset, header.site_count);
  header.peer_count = append_items<PeerTraffic>(bytes, file, peers_offset, header.peer_count);
  const std::uint64_t room = (most_bytes - std::min(most_bytes, bytes.size())) / sizeof(Event);
  if (header.event_count > room) header.trace_full = 1;
  header.event_count =
      append_items<Event>(bytes, file, events_offset(header.job_size), std::min(header.event_count, room));
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

std::optional<Recording> read_snapshot(std::string_view& bytes) {
  Recording recording;
  Header& header = recording.header;
  if (std::string_view rest = bytes;
      !take_items(rest, std::span(&header.identity, 1)) || header.identity.version != Header::current_version) {
    return std::nullopt;
  }
  if (header.identity.written != 0) {
    bytes.remove_prefix(sizeof header.identity);
    return recording;
  }
  const bool whole =
      take_items(bytes, std::span(&header, 1)) && take_items(bytes, recording.sites, header.site_count) &&
      take_items(bytes, recording.peers, header.peer_count) && take_items(bytes, recording.events, header.event_count);
  if (!whole || !is_intact(recording)) return std::nullopt;
  end_at_snapshot(recording);
  return recording;
}

}  // namespace starling::recording
