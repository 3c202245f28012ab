#include "check/one_sided/access_log.hpp"

#include "coll/algorithms/collectives.hpp"

namespace starling::check {
namespace {

// A log is a header and then a record for each access. The text of a site follows each.
struct LogHeader {
  std::uint64_t window;
  std::uint64_t accesses;
  std::int32_t origin;
  std::uint32_t site_size;
  std::uint32_t truncated;
  std::uint16_t exclusive;
  std::uint16_t no_check;
};

struct AccessRecord {
  Bytes start;
  Bytes end;
  AccessKind kind;
  std::uint64_t site_size;  ///< Zero if the site is that of the previous record.
};

template <typename Record>
void append_record(std::string& message, const Record& record, std::string_view site) {
  static_assert(std::has_unique_object_representations_v<Record>);
  message.append(reinterpret_cast<const char*>(&record), sizeof record).append(site);
}

template <typename Record>
std::pair<Record, std::string_view> take_record(std::string_view& message) {
  Record record{};
  message.remove_prefix(message.copy(reinterpret_cast<char*>(&record), sizeof record));
  const std::string_view site = message.substr(0, record.site_size);
  message.remove_prefix(site.size());
  return {record, site};
}

coll::Blocks blocks_of(const LogMessages& messages) {
  std::vector<Buffer> blocks;
  blocks.reserve(messages.size());
  for (const std::string& message : messages) blocks.push_back(Buffer::of_values(message));
  return coll::Blocks(std::move(blocks));
}

}  // namespace

void AccessLog::append_to(std::string& message) const {
  const auto site_size = static_cast<std::uint32_t>(opening.site.size());
  append_record(message,
                LogHeader{window, accesses.size(), origin, site_size, truncated, opening.exclusive, opening.no_check},
                opening.site);
  for (std::string_view previous; const Access& access : accesses) {
    const std::string_view site = std::exchange(previous, access.site) == access.site ? "" : access.site;
    append_record(message, AccessRecord{access.start, access.end, access.kind, site.size()}, site);
  }
}

void AccessLog::parse(std::string_view message, std::vector<AccessLog>& logs) {
  while (!message.empty()) {
    const auto [header, opening_site] = take_record<LogHeader>(message);
    AccessLog& log = logs.emplace_back(AccessLog{.window = header.window,
                                                 .origin = header.origin,
                                                 .opening = {opening_site, header.exclusive != 0, header.no_check != 0},
                                                 .truncated = header.truncated != 0});
    while (log.accesses.size() < header.accesses) {
      const auto [record, site] = take_record<AccessRecord>(message);
      log.accesses.push_back(
          {record.start, record.end, record.kind, log.origin, site.empty() ? log.accesses.back().site : site});
    }
  }
}

coll::Coroutine exchange_logs(coll::Exchange& exchange, const LogMessages& outgoing, LogMessages* incoming) {
  std::vector<std::size_t> sizes;
  sizes.reserve(outgoing.size());
  for (const std::string& message : outgoing) sizes.push_back(message.size());
  const coll::OrInPlace<coll::Blocks> in_place;
  const coll::Blocks size_blocks(Buffer::of_value(sizes.front()));
  co_await coll::alltoall(exchange, in_place, size_blocks);

  for (const std::size_t size : sizes) incoming->emplace_back(size, '\0');
  const coll::OrInPlace<coll::Blocks> sent = blocks_of(outgoing);
  const coll::Blocks received = blocks_of(*incoming);
  co_await coll::alltoall(exchange, sent, received);
}

}  // namespace starling::check
