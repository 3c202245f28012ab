#include "cli/report/profile.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "cli/report/json.hpp"
#include "cli/report/sites.hpp"

namespace starling::cli {
namespace {

constexpr std::uint64_t newest_version = 1;

class ProfileReader {
 public:
  explicit ProfileReader(const std::string& path) : file_(path) {}

  Profile read() && {
    check_format();
    profile_.release = file_.text(file_.member(Value::root, "starling"));
    const Value list = file_.member(Value::root, "ranks");
    const std::vector<Value> entries = file_.elements(list);
    if (entries.empty()) file_.refuse(list, "there are no ranks");
    profile_.ranks.resize(entries.size());
    for (std::size_t rank = 0; rank < entries.size(); ++rank) read_rank(entries[rank], rank);
    if (file_.has_member(Value::root, "sites")) read_sites(file_, entries, profile_);
    if (file_.has_member(Value::root, "traceEvents")) profile_.timeline = read_timeline(file_, entries.size());

    for (const auto& [name, procedure] : procedures_) profile_.procedures.push_back(procedure);
    std::ranges::sort(profile_.procedures, [](const auto& left, const auto& right) {
      return std::tie(right.seconds, left.name) < std::tie(left.seconds, right.name);
    });
    profile_.device_share = device_share();
    for (const auto& [least, calls] : sizes_) {
      if (calls > 0) profile_.sizes.push_back({least, calls});
    }
    merge_pairs(profile_.traffic[2].pairs);
    return std::move(profile_);
  }

 private:
  using Value = JsonFile::Value;
  enum class Direction { to_peer, from_peer };

  void check_format() const {
    if (!file_.has_member(Value::root, "format") ||
        file_.text(file_.member(Value::root, "format")) != "starling-profile") {
      file_.refuse(Value::root, R"(this is not a profile: it lacks "format": "starling-profile")");
    }
    const Value value = file_.member(Value::root, "version");
    const std::uint64_t version = file_.count(value);
    if (version == 0) file_.refuse(value, "versions start at 1");
    if (version > newest_version) {
      file_.refuse(Value::root, base::format("this profile has version {}, but Starling {} reads only version {}. Use "
                                             "the Starling that wrote it, or a newer one",
                                             version, base::version(), newest_version));
    }
  }

  void read_rank(Value entry, std::size_t rank) {
    if (const Value number = file_.member(entry, "rank"); file_.count(number) != rank) {
      file_.refuse(number, base::format("expected {}, but found {}: ranks come in order", rank, file_.count(number)));
    }
    Profile::Rank& result = profile_.ranks[rank];
    result.host = file_.text(file_.member(entry, "host"));
    result.program = file_.text(file_.member(entry, "program"));
    result.seconds = file_.seconds(file_.member(entry, "seconds"));
    result.mpi_seconds = file_.seconds(file_.member(entry, "mpi_seconds"));
    if (file_.has_member(entry, "finalized")) result.finalized = file_.boolean(file_.member(entry, "finalized"));
    profile_.seconds += result.seconds;
    profile_.mpi_seconds += result.mpi_seconds;

    read_procedures(file_.member(entry, "procedures"), rank);
    read_sizes(file_.member(entry, "sizes"));
    auto& [point_to_point, collective, one_sided] = profile_.traffic;
    read_pairs(file_.member(entry, "point_to_point"), rank, Direction::to_peer, point_to_point);
    read_pairs(file_.member(entry, "collective"), rank, Direction::to_peer, collective);
    read_pairs(file_.member(entry, "one_sided_written"), rank, Direction::to_peer, one_sided);
    read_pairs(file_.member(entry, "one_sided_read"), rank, Direction::from_peer, one_sided);
  }

  void read_procedures(Value object, std::size_t rank) {
    std::set<std::string_view> seen;
    for (const Value entry : file_.members(object)) {
      const std::string& name = file_.name(entry);
      if (!seen.insert(name).second) file_.refuse(entry, "this key appears twice");
      const auto [position, is_new] = procedures_.try_emplace(name);
      Profile::Procedure& total = position->second;
      if (is_new) total.name = name;
      file_.add(total.calls, file_.member(entry, "calls"));
      const std::uint64_t bytes = file_.add(total.bytes, file_.member(entry, "bytes"));
      if (file_.has_member(entry, "device_bytes")) {
        const Value part = file_.member(entry, "device_bytes");
        if (file_.add(total.device_bytes, part) > bytes)
          file_.refuse(part, base::format("this exceeds the {} bytes", bytes));
      }
      const double spent = file_.seconds(file_.member(entry, "seconds"));
      total.seconds += spent;
      if (is_new || spent > total.slowest_seconds) {
        total.slowest_rank = rank;
        total.slowest_seconds = spent;
      }
    }
  }

  [[nodiscard]] double device_share() const {
    double all = 0;
    double on_device = 0;
    for (const Profile::Procedure& procedure : profile_.procedures) {
      all += static_cast<double>(procedure.bytes);
      on_device += static_cast<double>(procedure.device_bytes);
    }
    return all > 0 ? on_device / all : 0;
  }

  void read_sizes(Value list) {
    std::uint64_t lowest = 0;
    for (const Value entry : file_.elements(list)) {
      const std::vector<Value> fields = file_.tuple(entry, 2, "[least, count]");
      const std::uint64_t least = file_.count(fields[0]);
      if (std::popcount(least) > 1) file_.refuse(entry, base::format("{} is neither 0 nor a power of two", least));
      if (least < lowest) file_.refuse(entry, base::format("size {} is repeated or out of order", least));
      lowest = least + 1;
      file_.add(sizes_[least], fields[1]);
    }
  }

  void read_pairs(Value list, std::size_t rank, Direction direction, Profile::Traffic& traffic) const {
    std::uint64_t lowest = 0;
    for (const Value entry : file_.elements(list)) {
      const std::vector<Value> fields = file_.tuple(entry, 3, "[rank, messages, bytes]");
      const std::uint64_t peer = file_.count(fields[0]);
      if (peer >= profile_.ranks.size()) {
        file_.refuse(entry, base::format("there is no rank {}: the last is {}", peer, profile_.ranks.size() - 1));
      }
      if (peer < lowest) file_.refuse(entry, base::format("rank {} is repeated or out of order", peer));
      lowest = peer + 1;
      Profile::Pair pair{rank, peer, file_.add(traffic.messages, fields[1]), file_.add(traffic.bytes, fields[2])};
      if (direction == Direction::from_peer) std::swap(pair.from, pair.to);
      if (pair.messages > 0 || pair.bytes > 0) traffic.pairs.push_back(pair);
    }
  }

  /// Adds what one rank wrote to another to what the other read from it. The sums cannot overflow, because the totals
  /// have been checked.
  static void merge_pairs(std::vector<Profile::Pair>& pairs) {
    const auto ends = [](const Profile::Pair& pair) { return std::pair(pair.from, pair.to); };
    std::ranges::sort(pairs, {}, ends);
    std::size_t kept = 0;
    for (const Profile::Pair& pair : pairs) {
      if (kept > 0 && ends(pairs[kept - 1]) == ends(pair)) {
        pairs[kept - 1].messages += pair.messages;
        pairs[kept - 1].bytes += pair.bytes;
      } else {
        pairs[kept++] = pair;
      }
    }
    pairs.resize(kept);
  }

  JsonFile file_;
  Profile profile_;
  std::map<std::string_view, Profile::Procedure> procedures_;
  std::map<std::uint64_t, std::uint64_t> sizes_;
};

}  // namespace

Profile read_profile(const std::string& path) { return ProfileReader(path).read(); }

}  // namespace starling::cli
