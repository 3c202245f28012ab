// Tests striping hints and the choice of aggregators, by the writes that reach the Lustre mock. lustre_layout_mock.cpp
// describes its layouts.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <set>

#include "io/lustre_mock.hpp"
#include "io/scratch_file.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

constexpr int smallest_stripe = 1 << 16;

using HintList = std::map<std::string, std::string>;

struct Write {
  int rank;
  int start;
  int end;
};

std::vector<Write> own_writes;

void record_write(off_t offset, std::size_t size) {
  own_writes.push_back({world_rank(), static_cast<int>(offset), static_cast<int>(offset + size)});
}

std::vector<Write> writes_of_all_ranks() {
  int most = static_cast<int>(own_writes.size());
  MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  own_writes.resize(most);
  std::vector<Write> all(most * world_size());
  MPI_Allgather(own_writes.data(), 3 * most, MPI_INT, all.data(), 3 * most, MPI_INT, MPI_COMM_WORLD);
  own_writes.clear();
  std::erase_if(all, [](const Write& write) { return write.start == write.end; });
  return all;
}

class StripedFile {
 public:
  explicit StripedFile(const HintList& hints, const std::string& name = unused_name(),
                       int mode = MPI_MODE_DELETE_ON_CLOSE) {
    MPI_Info info;
    MPI_Info_create(&info);
    for (const auto& [key, value] : hints) MPI_Info_set(info, key.c_str(), value.c_str());
    expect_class(MPI_File_open(MPI_COMM_WORLD, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | mode, info, &file_),
                 MPI_SUCCESS);
    MPI_Info_free(&info);
    MPI_File_set_errhandler(file_, MPI_ERRORS_ARE_FATAL);
  }
  StripedFile(const StripedFile&) = delete;
  StripedFile& operator=(const StripedFile&) = delete;
  ~StripedFile() { MPI_File_close(&file_); }

  [[nodiscard]] std::string hint(const std::string& key) const {
    MPI_Info info;
    MPI_File_get_info(file_, &info);
    std::string value = info_value(info, key);
    MPI_Info_free(&info);
    return value;
  }

  [[nodiscard]] std::string striping() const {
    return hint("striping_factor") + " x " + hint("striping_unit") + " from " + hint("romio_lustre_start_iodevice");
  }

  /// The ranks collectively write at least `size` bytes from `start` on, in runs that go to them round-robin. This
  /// checks the data with both kinds of read, and returns the writes that reached the file system.
  [[nodiscard]] std::vector<Write> write_all(int start, int size, int run = 1000) const {
    MPI_Datatype block;
    MPI_Type_contiguous(run, MPI_BYTE, &block);
    MPI_Datatype filetype = round_robin_filetype(block, run);
    MPI_File_set_view(file_, start, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    for (MPI_Datatype* type : {&block, &filetype}) MPI_Type_free(type);
    const int count = ((size - 1) / (run * world_size()) + 1) * run;
    const Bytes data = pattern(count, world_rank());

    auto** observer = static_cast<lustre_mock::WriteObserver**>(::dlsym(RTLD_DEFAULT, "lustre_mock_write_observer"));
    if (!observer) fail("the Lustre mock is not preloaded");
    *observer = record_write;
    MPI_File_write_all(file_, data.data(), count, MPI_BYTE, MPI_STATUS_IGNORE);
    *observer = nullptr;

    for (const auto read : {MPI_File_read_at, MPI_File_read_at_all}) {
      Bytes back(count);
      read(file_, 0, back.data(), count, MPI_BYTE, MPI_STATUS_IGNORE);
      expect(back == data);
    }
    return writes_of_all_ranks();
  }

 private:
  MPI_File file_ = MPI_FILE_NULL;
};

std::vector<std::string> host_of_each_rank() {
  std::vector<std::array<char, MPI_MAX_PROCESSOR_NAME>> names(world_size());
  int length = 0;
  MPI_Get_processor_name(names[world_rank()].data(), &length);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names.data(), MPI_MAX_PROCESSOR_NAME, MPI_CHAR, MPI_COMM_WORLD);
  std::vector<std::string> hosts;
  hosts.reserve(names.size());
  for (const auto& name : names) hosts.emplace_back(name.data());
  return hosts;
}

using CountByHost = std::map<std::string, int>;

/// Returns the number of ranks on each host, or `most` if that is less.
CountByHost ranks_by_host(int most) {
  CountByHost counts;
  for (const std::string& host : host_of_each_rank()) counts[host] = std::min(counts[host] + 1, most);
  return counts;
}

CountByHost writers_by_host(const std::vector<Write>& writes) {
  const std::vector<std::string> hosts = host_of_each_rank();
  std::set<int> writers;
  CountByHost counts;
  for (const Write& write : writes) counts[hosts[write.rank]] += writers.insert(write.rank).second ? 1 : 0;
  return counts;
}

/// Checks that no stripe has two writers, and returns the most OSTs that any rank wrote to.
std::size_t check_stripes(const std::vector<Write>& writes, int unit, int factor, Where where = Where::current()) {
  std::map<int, int> writer_of_stripe;
  std::map<int, std::set<int>> osts_of_rank;
  std::size_t most = 0;
  for (const auto& [rank, start, end] : writes) {
    for (int stripe = start / unit; stripe * unit < end; ++stripe) {
      expect_equal(writer_of_stripe.emplace(stripe, rank).first->second, rank, where);
      osts_of_rank[rank].insert(stripe % factor);
    }
    most = std::max(most, osts_of_rank[rank].size());
  }
  return most;
}

/// The mock keeps layouts in extended attributes, which some file systems lack, as tmpfs did before Linux 6.6.
class MockedLayouts : public testing::Test {
  void SetUp() override {
    const std::string name = unused_name_for_rank();
    const int file = ::creat(name.c_str(), S_IRUSR | S_IWUSR);
    int unsupported = ::fsetxattr(file, "user.probe", "", 0, 0) < 0 && errno == ENOTSUP;
    ::close(file);
    ::unlink(name.c_str());
    MPI_Allreduce(MPI_IN_PLACE, &unsupported, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (unsupported) GTEST_SKIP() << "this needs a working folder that has user.* extended attributes";
  }
};
using LustreHints = MockedLayouts;
using LustreCollectiveWrite = MockedLayouts;
using LustreAggregators = MockedLayouts;

TEST_F(LustreHints, StripeANewFile) {
  const auto striping_for = [](const HintList& hints) { return StripedFile(hints).striping(); };
  expect_equal(striping_for({}), "4 x 65536 from 1");
  expect_equal(striping_for({{"striping_factor", "3"}, {"striping_unit", "196608"}}), "3 x 196608 from 1");
  expect_equal(striping_for({{"striping_factor", "-1"}, {"start_iodevice", "0"}}), "8 x 65536 from 0");
  expect_equal(striping_for({{"striping_factor", "65537"}, {"romio_lustre_start_iodevice", "6"}}), "8 x 65536 from 6");
}

TEST_F(LustreHints, ThatAreInvalidDoNotSpoilTheOthers) {
  for (const char* unit : {"100000", "4295032832", "-65536", "1M"}) {
    expect_equal(StripedFile(HintList{{"striping_factor", "2"}, {"striping_unit", unit}}).striping(),
                 "2 x 65536 from 1");
  }
  expect_equal(StripedFile(HintList{{"striping_factor", "2"}, {"start_iodevice", "8"}}).striping(), "2 x 65536 from 1");
  const StripedFile file(HintList{{"striping_unit", "1"}, {"start_iodevice", "8"}}, unused_name() + ".pfl");
  expect_equal(file.striping(), "3 x 196608 from 5");
}

TEST_F(LustreHints, OfAnExistingFileAreItsOwn) {
  const std::string name = unused_name();
  expect_equal(StripedFile(HintList{{"striping_factor", "2"}}, name, MPI_MODE_EXCL).striping(), "2 x 65536 from 1");
  expect_equal(StripedFile(HintList{{"striping_factor", "5"}, {"striping_unit", "131072"}}, name).striping(),
               "2 x 65536 from 1");
}

TEST_F(LustreCollectiveWrite, GivesEachStripeOneAggregatorAndEachAggregatorFewOsts) {
  Random random = shared_random();
  for (int factor = 1; factor <= 8; ++factor) {
    const int unit = smallest_stripe * random.between(1, 3);
    const int aggregators = random.between(1, world_size());
    const StripedFile file(HintList{{"striping_factor", std::to_string(factor)},
                                    {"striping_unit", std::to_string(unit)},
                                    {"cb_nodes", std::to_string(aggregators)},
                                    {"cb_buffer_size", std::to_string(random.between(unit / 3, 3 * unit))}});
    const std::vector<Write> writes = file.write_all(random.below(5 * unit), (2 * factor + 3) * unit);
    expect_equal(check_stripes(writes, unit, factor), (factor - 1) / aggregators + 1);
  }
}

TEST_F(LustreCollectiveWrite, FollowsACompositeLayout) {
  constexpr int unit = 3 * smallest_stripe;
  const StripedFile file(HintList{{"cb_buffer_size", "50000"}}, unused_name() + ".pfl");
  expect_equal(file.striping(), "3 x 196608 from 5");
  expect_equal(check_stripes(file.write_all(smallest_stripe, 4 * smallest_stripe), smallest_stripe, 2), 1);
  expect_equal(check_stripes(file.write_all(100, 10 * unit), unit, 3), 1);
}

TEST_F(LustreCollectiveWrite, MergesWhatHostsWouldWriteToOneStripe) {
  if (ranks_by_host(1).size() == 1) GTEST_SKIP() << "needs several hosts";
  const StripedFile file(HintList{});
  // The ranks' runs are first too long to be merged elsewhere, and then do not interleave.
  expect_equal(check_stripes(file.write_all(0, 20 * smallest_stripe, 50'000), smallest_stripe, 4), 1);
  expect_equal(check_stripes(file.write_all(0, 1, 20'000), smallest_stripe, 4), 1);
}

TEST_F(LustreAggregators, AreByDefaultOneForEachHostOrEachOst) {
  const CountByHost one_each = ranks_by_host(1);
  const bool one_host = one_each.size() == 1;
  const StripedFile narrow(HintList{{"striping_factor", "1"}, {"cb_buffer_size", "65536"}});
  const std::vector<Write> writes = narrow.write_all(0, (2 * world_size() - 1) * smallest_stripe);
  expect(writers_by_host(writes) == (one_host ? ranks_by_host(world_size()) : one_each));
  expect_equal(narrow.hint("cb_nodes"), std::to_string(one_host ? world_size() : std::ssize(one_each)));

  const StripedFile wide(HintList{{"striping_factor", std::to_string(world_size())}, {"cb_buffer_size", "65536"}});
  expect(writers_by_host(wide.write_all(0, world_size() * smallest_stripe)) == ranks_by_host(world_size()));
}

TEST_F(LustreAggregators, FollowTheHints) {
  const auto writers_for = [](HintList hints) {
    hints.insert({{"striping_factor", "1"}, {"cb_buffer_size", "65536"}});
    // Sixty stripes can be shared equally by up to six aggregators.
    return writers_by_host(StripedFile(hints).write_all(0, 59 * smallest_stripe + 1));
  };
  const CountByHost one_each = ranks_by_host(1);
  const std::string last = host_of_each_rank().back();
  expect(writers_for({{"cb_nodes", std::to_string(one_each.size())}}) == one_each);
  expect(writers_for({{"cb_config_list", "*:1"}}) == one_each);
  expect(writers_for({{"cb_config_list", "*:2"}}) == ranks_by_host(2));
  expect(writers_for({{"cb_config_list", "*:*"}}) == ranks_by_host(world_size()));
  expect(writers_for({{"cb_config_list", "elsewhere, " + last}}) == CountByHost{{last, 1}});
  expect(writers_for({{"cb_config_list", "*:0," + last + ":*"}, {"cb_nodes", "2"}}) == CountByHost{{last, 2}});

  expect_equal(StripedFile(HintList{{"cb_config_list", "*:1"}}).hint("cb_config_list"), "*:1");
  for (const char* ignored : {"*:0", "elsewhere:4", "*:two", ":1", "*:-1"}) {
    expect_equal(StripedFile(HintList{{"cb_config_list", ignored}}).hint("cb_config_list"), no_value);
  }
}

}  // namespace
}  // namespace mpi_test
