// usage: gpu_scenarios NAME [faulty]
//
// Small programs with device buffers, for two ranks. Most have a mistake if they are asked for one.
#include <mpi.h>

#include <array>
#include <map>
#include <string_view>

#include "cuda_driver.hpp"

namespace {

constexpr int size = 600'000;

int rank = 0;
int other = 0;
bool faulty = false;

char* on_gpu(bool managed = false) {
  cuda_driver::DevicePointer address = 0;
  managed ? cuda_driver::driver().mem_alloc_managed(&address, size, cuda_driver::mem_attach_global)
          : cuda_driver::driver().mem_alloc(&address, size);
  cuda_driver::driver().memset_d8(address, 0, size);
  cuda_driver::driver().ctx_synchronize();
  return reinterpret_cast<char*>(address);
}

void change(char* byte) {
  const char one = 1;
  cuda_driver::driver().copy_and_wait(cuda_driver::address_of(byte), cuda_driver::address_of(&one), 1);
}

/// The correct program changes a gap of the datatype.
void changed_buffer() {
  char* data = on_gpu();
  MPI_Datatype rows;
  MPI_Type_vector(size / 1000, 900, 1000, MPI_BYTE, &rows);
  MPI_Type_commit(&rows);
  MPI_Request request;
  MPI_Isend(data, 1, rows, other, 0, MPI_COMM_WORLD, &request);
  MPI_Recv(on_gpu(), 1, rows, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  change(data + size - (faulty ? 101 : 100));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&rows);
}

void overlapping_receives() {
  char* buffer = on_gpu();
  std::array<MPI_Request, 2> requests{};
  for (int tag = 0; tag < 2; ++tag) {
    MPI_Irecv(buffer + tag * (faulty ? 6 : 8), 8, MPI_BYTE, other, tag, MPI_COMM_WORLD, &requests[tag]);
  }
  for (int tag = 0; tag < 2; ++tag) MPI_Send(on_gpu(), 8, MPI_BYTE, other, tag, MPI_COMM_WORLD);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
}

void with_assertion(const char* kinds, auto use) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", kinds);
  use(info);
  MPI_Info_free(&info);
}

void communicator_assertion() {
  with_assertion(faulty ? "system" : "system, cuda", [](MPI_Info info) { MPI_Comm_set_info(MPI_COMM_WORLD, info); });
  MPI_Bcast(on_gpu(), 8, MPI_BYTE, 0, MPI_COMM_WORLD);
}

void window_assertion() {
  MPI_Win window;
  void* base = nullptr;
  with_assertion("cuda:device", [&](MPI_Info info) {
    MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  });
  MPI_Win_fence(0, window);
  MPI_Put(on_gpu(faulty), 8, MPI_BYTE, other, 0, 8, MPI_BYTE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

void file_assertion() {
  MPI_File file;
  with_assertion(faulty ? "mpi,cuda:host" : "cuda:device", [&](MPI_Info info) {
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, info, &file);
  });
  MPI_File_write_at(file, 8 * rank, on_gpu(), 8, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

/// Rank 0 sends 300 bytes from the GPU and 100 from the host, which rank 1 receives the other way round.
void traffic() {
  std::array<char, 1000> host{};
  char* device = on_gpu();
  if (rank == 0) {
    MPI_Send(device, 300, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Send(host.data(), 100, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    for (char* buffer : {host.data(), device})
      MPI_Recv(buffer, 1000, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const std::array counts{50, 50};
  const std::array places{0, 50};
  MPI_Alltoallv(device, counts.data(), places.data(), MPI_BYTE, host.data(), counts.data(), places.data(), MPI_BYTE,
                MPI_COMM_WORLD);
  MPI_Bcast(host.data(), 100, MPI_BYTE, 0, MPI_COMM_WORLD);
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): a driver's failure is to end the program.
  const std::map<std::string_view, void (*)()> scenarios{{"changed_buffer", changed_buffer},
                                                         {"overlapping_receives", overlapping_receives},
                                                         {"communicator_assertion", communicator_assertion},
                                                         {"window_assertion", window_assertion},
                                                         {"file_assertion", file_assertion},
                                                         {"traffic", traffic}};
  if (count < 2) return 2;
  faulty = count > 2;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  other = 1 - rank;
  cuda_driver::driver().use_gpu(0);
  scenarios.at(arguments[1])();
  return MPI_Finalize();
}
