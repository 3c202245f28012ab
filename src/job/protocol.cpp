#include "job/protocol.hpp"

#include <sys/random.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/mapping.hpp"

namespace starling::job {
namespace {

struct StoredRun {
  LittleEndian<std::int32_t> host;
  LittleEndian<std::int32_t> ranks;
};

}  // namespace

std::optional<std::string_view> RankMessage::payload() const {
  if (value < 0 || std::cmp_greater(int{value}, bytes.size())) return std::nullopt;
  return std::string_view(bytes.data(), value);
}

std::optional<ReportedState> RankMessage::rank_state() const {
  return kind == Kind::rank_state ? ReportedState::parse(payload().value_or("")) : std::nullopt;
}

base::Descriptor store_runs(const std::vector<HostMap::Run>& runs) {
  std::vector<StoredRun> stored;
  stored.reserve(runs.size());
  for (const HostMap::Run& run : runs) stored.push_back({run.host, run.ranks});
  base::Descriptor file = base::make_memory_file("starling-hosts");
  std::ranges::copy(stored, static_cast<StoredRun*>(base::Mapping(file, std::span(stored).size_bytes()).address()));
  return file;
}

std::vector<HostMap::Run> load_runs(const base::Descriptor& file, std::size_t count) {
  std::vector<StoredRun> stored(count);
  const std::size_t size = std::span(stored).size_bytes();
  if (!std::cmp_equal(::pread(file.get(), stored.data(), size, 0), size)) {
    fail(ErrorClass::other, "mpiexec did not say which hosts the job has");
  }
  std::vector<HostMap::Run> runs;
  runs.reserve(count);
  for (const StoredRun& run : stored) runs.push_back({run.host, run.ranks});
  return runs;
}

std::uint64_t random_id() {
  std::uint64_t id = 0;
  base::checked(::getentropy(&id, sizeof id), "get random bytes");
  return id;
}

}  // namespace starling::job
