// The driver fails during a read or a write. The ranks of a collective call agree on that, the file never gets bytes
// that no rank has given, and afterwards the same call works.
#include <string>

#include "hints.hpp"
#include "injected_failure.hpp"
#include "io/random_access.hpp"
#include "io/scratch_file.hpp"
#include "mpi/placed.hpp"

namespace mpi_test {
namespace {

constexpr int row_size = 500;
constexpr unsigned char old_byte = 0xee;

/// The ranks' rows take turns in the file, and a collective access takes several rounds.
class FileRound {
 public:
  FileRound(Random& shared, Random& own)
      : call_{static_cast<Positioning>(shared.below(2)), static_cast<FileForm>(shared.below(5)), false},
        size_(row_size * shared.pick(std::vector{2, 40, 600})),
        data_(pattern(size_, world_rank())),
        file_(Bytes(size_ * world_size(), old_byte)),
        placement_(own.one_in(4) ? on_host : on_device),
        layout_(own.one_in(2) && size_ < 100'000 ? Layout::gapped(MPI_BYTE, size_, own)
                                                 : Layout::contiguous(MPI_BYTE, size_)) {
    MPI_Datatype filetype = round_robin_filetype(Layout::contiguous(MPI_BYTE, row_size).type(), row_size);
    MPI_File_set_view(file_, 0, MPI_BYTE, filetype, shared.one_in(4) ? "external32" : "native",
                      Hints({{"cb_buffer_size", std::to_string(size_ / 3).c_str()}}));
    MPI_Type_free(&filetype);
    MPI_Errhandler recorder;
    MPI_File_create_errhandler(InjectedFailure::record<MPI_File>, &recorder);
    MPI_File_set_errhandler(file_, recorder);
    MPI_Errhandler_free(&recorder);
  }

  /// Returns how many of the write and the read failed at this rank.
  int run(Random& shared, Random& own) {
    Memory source({{layout_, 1}}, 0, placement_);
    source.write(data_);
    const bool write_failed = fails(write_by, source, shared, own);
    verify_file(write_failed);
    access(write_by, source);
    verify_file(false);

    Memory target({{layout_, 1}}, 0, placement_);
    const bool read_failed = fails(read_by, target, shared, own);
    if (!read_failed) target.verify(data_);
    access(read_by, target);
    target.verify(data_);
    InjectedFailure::expect_none_raised();
    return (write_failed ? 1 : 0) + (read_failed ? 1 : 0);
  }

 private:
  void access(decltype(read_by)* function, Memory& memory) const {
    MPI_File_seek(file_, 0, MPI_SEEK_SET);
    function(call_, file_, 0, memory);
  }

  bool fails(decltype(read_by)* function, Memory& memory, Random& shared, Random& own) const {
    const InjectedFailure failure(shared, own);
    access(function, memory);
    const bool raised = failure.was_raised();
    if (call_.form >= FileForm::collective) expect_equal(sum_over_ranks(raised ? 1 : 0), raised ? world_size() : 0);
    return raised;
  }

  void verify_file(bool may_be_old) const {
    const Bytes contents = file_.contents();
    int wrong = 0;
    for (int at = 0; at < size_; ++at) {
      const unsigned char byte = contents[(at / row_size * world_size() + world_rank()) * row_size + at % row_size];
      if (byte != data_[at] && !(may_be_old && byte == old_byte)) ++wrong;
    }
    expect_equal(wrong, 0);
  }

  FileCall call_;
  int size_;
  Bytes data_;
  ScratchFile file_;
  Placement placement_;
  Layout layout_;
};

TEST(GpuStandInFileFailure, IsAnErrorThatTheRanksOfACollectiveAgreeOn) {
  constexpr int rounds = 60;
  Random shared = shared_random();
  Random own = own_random();
  int errors = 0;
  for (int number = 0; number < rounds; ++number) {
    SCOPED_TRACE(testing::Message() << "round " << number);
    errors += FileRound(shared, own).run(shared, own);
  }
  expect(sum_over_ranks(errors) >= rounds / 5);
}

}  // namespace
}  // namespace mpi_test
