// A counter that the ranks of one host share without calling MPI. Its value is the length of a file.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/harness.hpp"

namespace mpi_test {

class SharedCounter {
 public:
  SharedCounter() {
    if (world_rank() == 0) expect(::close(::mkstemp(path_.data())) == 0);
    MPI_Bcast(path_.data(), static_cast<int>(path_.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
  }
  SharedCounter(const SharedCounter&) = delete;
  SharedCounter& operator=(const SharedCounter&) = delete;
  ~SharedCounter() {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0) ::unlink(path_.c_str());
  }

  void add() const {
    std::FILE* file = std::fopen(path_.c_str(), "ae");
    if (!file) fail("cannot open the counter's file");
    std::fputc('|', file);
    std::fclose(file);
  }

  [[nodiscard]] int count() const {
    struct stat facts{};
    return ::stat(path_.c_str(), &facts) == 0 ? static_cast<int>(facts.st_size) : 0;
  }

  void await(int least) const {
    mpi_test::await([&] { return count() >= least; }, "the other ranks to get on while this one is outside MPI");
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "mpi-test-count-XXXXXX";
};

}  // namespace mpi_test
