#include "one_sided/window.hpp"

#include <algorithm>
#include <string>

#include "support/checks.hpp"
#include "support/large_count.hpp"
#include "support/world.hpp"

namespace mpi_test {
namespace {

void fail_on_window_error(MPI_Win* /*window*/, int* code, ...) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(*code, text, &length);
  fail(std::string("an MPI call failed: ") + text);
}

}  // namespace

const char* name_of(Flavour flavour) {
  const char* const names[] = {"create", "create over MPI_Alloc_mem", "allocate", "shared", "dynamic"};
  return names[static_cast<int>(flavour)];
}

Participants::Participants(Flavour wanted, bool one_host) : flavour(wanted) {
  const int key = world_size() - world_rank();
  if (one_host || flavour == Flavour::shared) {
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &comm);
  } else {
    MPI_Comm_split(MPI_COMM_WORLD, 0, key, &comm);
  }
  rank = rank_in(comm);
  size = size_of(comm);
}

MPI_Group Participants::group_of(const std::vector<int>& ranks) const {
  MPI_Group all;
  MPI_Group some;
  MPI_Comm_group(comm, &all);
  MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &some);
  MPI_Group_free(&all);
  return some;
}

Window::Window(const Participants& members, MPI_Aint size, WindowOptions options)
    : members_(members), targets_(members.size) {
  const auto [unit, large, info, placement] = options;
  Addressing own = {0, unit};
  MPI_Comm comm;
  MPI_Comm_dup(members.comm, &comm);
  switch (members.flavour) {
    case Flavour::create:
      base_ = provide(size, placement);
      EITHER(large, MPI_Win_create, base_, size, unit, info, comm, &handle_);
      break;
    case Flavour::create_over_alloc_mem:
      MPI_Alloc_mem(size, MPI_INFO_NULL, &base_);
      EITHER(large, MPI_Win_create, base_, size, unit, info, comm, &handle_);
      break;
    case Flavour::allocate:
      EITHER(large, MPI_Win_allocate, size, unit, info, comm, &base_, &handle_);
      break;
    case Flavour::shared:
      EITHER(large, MPI_Win_allocate_shared, size, unit, info, comm, &base_, &handle_);
      break;
    case Flavour::dynamic:
      base_ = provide(size + 1, placement);
      MPI_Win_create_dynamic(info, comm, &handle_);
      MPI_Win_attach(handle_, base_, size);
      MPI_Get_address(base_, &own.start);
      own.unit = 1;
      break;
  }
  MPI_Comm_free(&comm);

  MPI_Errhandler handler;
  MPI_Win_create_errhandler(fail_on_window_error, &handler);
  MPI_Win_set_errhandler(handle_, handler);
  MPI_Errhandler_free(&handler);

  if (!provided_) std::fill_n(base_, size, 0);
  MPI_Allgather(&own, 2, MPI_AINT, targets_.data(), 2, MPI_AINT, members.comm);
}

unsigned char* Window::provide(MPI_Aint size, std::optional<Placement> placement) {
  return provided_.emplace(Bytes(size), placement ? *placement : next_placement(size)).data();
}

Window::~Window() {
  MPI_Win_free(&handle_);
  expect(handle_ == MPI_WIN_NULL);
  if (members_.flavour == Flavour::create_over_alloc_mem) MPI_Free_mem(base_);
}

MPI_Aint Window::at(int target, MPI_Aint offset) const {
  return MPI_Aint_add(targets_[target].start, offset / targets_[target].unit);
}

Bytes Window::read(MPI_Aint offset, MPI_Aint size) const {
  return provided_ ? provided_->read(offset, size) : Bytes(base_ + offset, base_ + offset + size);
}

void Window::write(MPI_Aint offset, const void* bytes, MPI_Aint size) const {
  if (provided_) return provided_->write(offset, bytes, size);
  if (size > 0) std::memcpy(base_ + offset, bytes, size);
}

void Window::settle() const {
  members_.barrier();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, members_.rank, 0, handle_);
  MPI_Win_unlock(members_.rank, handle_);
  members_.barrier();
}

}  // namespace mpi_test
