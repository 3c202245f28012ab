#include "step.hpp"

#include "support/checks.hpp"

namespace mpi_test {

Communicator adopt(MPI_Comm comm) {
  return {new Roster(comm), [](Roster* roster) {
            MPI_Comm_free(&roster->comm);
            delete roster;
          }};
}

int random_size(Random& random) {
  if (random.one_in(60)) return random.between(1 << 18, 1 << 22);
  if (random.one_in(10)) return (1 << random.between(12, 17)) + random.between(-80, 8);
  return random.magnitude(random.one_in(6) ? 1 << 18 : 1 << 12);
}

std::vector<MPI_Status> complete_somehow(std::vector<MPI_Request>& requests, Random& own) {
  const int count = static_cast<int>(requests.size());
  std::vector<MPI_Status> statuses(count);
  std::vector<MPI_Status> some(count + 1);
  std::vector<int> indices(count + 1);
  const int way = own.below(7);
  if (way == 0) MPI_Waitall(count, requests.data(), statuses.data());
  for (int done = way != 1; !done;) MPI_Testall(count, requests.data(), &done, statuses.data());
  for (const int i : own.permutation(way == 2 ? count : 0)) MPI_Wait(&requests[i], &statuses[i]);
  for (int found = 0; way > 2 && found != MPI_UNDEFINED;) {
    found = 1;
    if (way == 3) MPI_Waitany(count, requests.data(), indices.data(), some.data());
    if (way == 4) MPI_Testany(count, requests.data(), indices.data(), &found, some.data());
    if (way <= 4 && found && indices[0] == MPI_UNDEFINED) break;
    if (way == 5) MPI_Waitsome(count, requests.data(), &found, indices.data(), some.data());
    if (way == 6) MPI_Testsome(count, requests.data(), &found, indices.data(), some.data());
    for (int i = 0; i < found; ++i) statuses[indices[i]] = some[i];
  }
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  }
  return statuses;
}

}  // namespace mpi_test
