#include "support/world.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace mpi_test {
namespace {

std::vector<int> members_by(int (*get_group)(MPI_Comm, MPI_Group*), MPI_Comm comm) {
  MPI_Group group;
  get_group(comm, &group);
  std::vector<int> members = group_members(group);
  MPI_Group_free(&group);
  return members;
}

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = -1;
  MPI_Comm_size(comm, &size);
  return size;
}

std::vector<int> group_members(MPI_Group group) {
  int size = -1;
  MPI_Group_size(group, &size);
  std::vector<int> members(size);
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int rank = 0; rank < size; ++rank) MPI_Group_translate_ranks(group, 1, &rank, world, &members[rank]);
  MPI_Group_free(&world);
  return members;
}

std::vector<int> local_members(MPI_Comm comm) { return members_by(MPI_Comm_group, comm); }
std::vector<int> remote_members(MPI_Comm comm) { return members_by(MPI_Comm_remote_group, comm); }

MPI_Comm random_intercommunicator(Random& shared) {
  const std::vector<int> order = shared.permutation(world_size());
  const int cut = shared.between(1, world_size() - 1);
  const int place = static_cast<int>(std::find(order.begin(), order.end(), world_rank()) - order.begin());
  MPI_Comm half;
  MPI_Comm both;
  MPI_Comm_split(MPI_COMM_WORLD, place < cut, place, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, order[place < cut ? cut : 0], 0, &both);
  MPI_Comm_free(&half);
  return both;
}

std::uint64_t seed() {
  const char* text = std::getenv("MPI_TEST_SEED");
  return text ? std::stoull(text) : 1;
}

int shortened(int size) {
  const char* text = std::getenv("MPI_TEST_LONGEST");
  return text ? std::min(size, std::stoi(text)) : size;
}

Random shared_random() {
  Random random(seed());
  for (const char letter : std::string_view(testing::UnitTest::GetInstance()->current_test_info()->name())) {
    random = random.branch(letter);
  }
  return random;
}

bool on_one_node() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const bool all = size_of(node) == world_size();
  MPI_Comm_free(&node);
  return all;
}

ErrorsReturn::ErrorsReturn() {
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &usual_);
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

ErrorsReturn::~ErrorsReturn() {
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, usual_);
  MPI_Errhandler_free(&usual_);
}

}  // namespace mpi_test
