// Asks MPI_Alloc_mem for each number of MiB on its command line, and prints "ok" or "no memory" and the reason.
#include <mpi.h>

#include <array>
#include <cstdio>
#include <string>

int main(int count, char** words) {
  MPI_Init(&count, &words);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (int index = 1; index < count; ++index) {
    void* memory = nullptr;
    const int code = MPI_Alloc_mem(std::stol(words[index]) << 20, MPI_INFO_NULL, &memory);
    if (code == MPI_SUCCESS) {
      std::puts("ok");
      MPI_Free_mem(memory);
      continue;
    }
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    int error_class = 0;
    MPI_Error_string(code, text.data(), &length);
    MPI_Error_class(code, &error_class);
    std::printf("%s: %s\n", error_class == MPI_ERR_NO_MEM ? "no memory" : "another error", text.data());
  }
  MPI_Finalize();
}
