// Every way to read and write, through random views, against a file that is an array of bytes.
//
// What is written to a byte depends only on its offset, so the ranks' views may overlap in any way.
#pragma once

#include "support/memory.hpp"

namespace mpi_test {

enum class Way { offset, individual, shared };
enum class FileForm { blocking, nonblocking, collective, split, nonblocking_collective };

struct FileCall {
  Way way;
  FileForm form;
  bool large;
};

MPI_Status read_by(const FileCall& call, MPI_File file, MPI_Offset offset, Memory& memory);
MPI_Status write_by(const FileCall& call, MPI_File file, MPI_Offset offset, Memory& memory);

/// The world opens a file, sets random views, and reads, writes and reads again by this call.
void run_file_trial(const FileCall& call, Random shared);

}  // namespace mpi_test
