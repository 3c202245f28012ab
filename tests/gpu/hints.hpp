// Info objects, and a communicator of a session that has been given hints.
#pragma once

#include <mpi.h>

#include <initializer_list>
#include <utility>

namespace mpi_test {

class Hints {
 public:
  using Pairs = std::initializer_list<std::pair<const char*, const char*>>;

  explicit Hints(Pairs pairs) {
    MPI_Info_create(&info_);
    for (const auto& [key, value] : pairs) MPI_Info_set(info_, key, value);
  }
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() { MPI_Info_free(&info_); }

  operator MPI_Info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

struct SessionWorld {
  explicit SessionWorld(Hints::Pairs hints) {
    MPI_Session_init(Hints(hints), MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group group;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "world", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
  }
  SessionWorld(const SessionWorld&) = delete;
  SessionWorld& operator=(const SessionWorld&) = delete;
  ~SessionWorld() {
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
  }

  MPI_Session session = MPI_SESSION_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
};

}  // namespace mpi_test
