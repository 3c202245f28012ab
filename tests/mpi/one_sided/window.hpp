// Windows of every flavour behind one interface. An MPI error on any of them is a failure.
#pragma once

#include <mpi.h>

#include <cstring>
#include <optional>
#include <vector>

#include "support/random.hpp"
#include "support/storage.hpp"

namespace mpi_test {

enum class Flavour { create, create_over_alloc_mem, allocate, shared, dynamic };
inline constexpr Flavour flavours[] = {Flavour::create, Flavour::create_over_alloc_mem, Flavour::allocate,
                                       Flavour::shared, Flavour::dynamic};

const char* name_of(Flavour flavour);

/// As many ranks as can have a window of the flavour together, in the reverse of the world's order.
class Participants {
 public:
  explicit Participants(Flavour wanted, bool one_host = false);
  Participants(const Participants&) = delete;
  Participants& operator=(const Participants&) = delete;
  ~Participants() { MPI_Comm_free(&comm); }

  [[nodiscard]] int next() const { return (rank + 1) % size; }
  [[nodiscard]] int previous() const { return (rank + size - 1) % size; }
  void barrier() const { MPI_Barrier(comm); }
  /// The caller frees the group.
  [[nodiscard]] MPI_Group group_of(const std::vector<int>& ranks) const;

  Flavour flavour;
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
};

/// An info object with the hint mpi_accumulate_granularity.
class Granularity {
 public:
  explicit Granularity(const char* bytes) {
    MPI_Info_create(&info_);
    MPI_Info_set(info_, "mpi_accumulate_granularity", bytes);
  }
  Granularity(const Granularity&) = delete;
  Granularity& operator=(const Granularity&) = delete;
  ~Granularity() { MPI_Info_free(&info_); }

  operator MPI_Info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

struct WindowOptions {
  int unit = 1;  ///< A dynamic window ignores it.
  bool large = false;
  MPI_Info info = MPI_INFO_NULL;
  std::optional<Placement> placement{};  ///< For memory that the program provides. The default follows MPI_TEST_MEMORY.
};

/// A window that starts as zeros on every rank, with no epoch open. The communicator that made it has been freed.
class Window {
 public:
  Window(const Participants& members, MPI_Aint size, WindowOptions options = {});
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  operator MPI_Win() const { return handle_; }
  /// This may be an address on a GPU.
  [[nodiscard]] unsigned char* base() const { return base_; }

  /// The displacement of a byte of a target's memory.
  [[nodiscard]] MPI_Aint at(int target, MPI_Aint offset = 0) const;

  /// Plain loads and stores, which the caller synchronises.
  [[nodiscard]] Bytes read(MPI_Aint offset, MPI_Aint size) const;
  void write(MPI_Aint offset, const void* bytes, MPI_Aint size) const;
  template <typename Value>
  [[nodiscard]] Value load(MPI_Aint offset = 0) const {
    Value value;
    std::memcpy(&value, read(offset, sizeof value).data(), sizeof value);
    return value;
  }
  template <typename Value>
  void store(Value value, MPI_Aint offset = 0) const {
    write(offset, &value, sizeof value);
  }

  /// Collective. Afterwards loads see all that any rank had completed, and other ranks see this one's stores.
  void settle() const;

 private:
  struct Addressing {
    MPI_Aint start;
    MPI_Aint unit;
  };

  unsigned char* provide(MPI_Aint size, std::optional<Placement> placement);

  const Participants& members_;
  MPI_Win handle_ = MPI_WIN_NULL;
  unsigned char* base_ = nullptr;
  mutable std::optional<Storage> provided_;
  std::vector<Addressing> targets_;
};

}  // namespace mpi_test
