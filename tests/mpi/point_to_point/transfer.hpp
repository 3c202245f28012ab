// One message round the ring of ranks, with the buffers for it at both ends.
#pragma once

#include <mpi.h>

#include "support/forms.hpp"
#include "support/memory.hpp"
#include "support/world.hpp"

namespace mpi_test {

enum class Mode { standard, synchronous, buffered, ready };
inline constexpr Mode modes[] = {Mode::standard, Mode::synchronous, Mode::buffered, Mode::ready};

/// Sizes on either side of any likely change of protocol.
inline const int typical_sizes[] = {0, 1, 40, 1000, 9001, 70'003, shortened(1 << 20) + 5};

/// A blocking send returns a null request, and a persistent one has yet to be started.
MPI_Request make_send(Mode mode, Form form, Memory& data, int destination, int tag, MPI_Comm comm = MPI_COMM_WORLD);

struct Transfer {
  Transfer(int bytes, int message_tag, Random& random);
  Transfer(int bytes, int message_tag, Shape sent, Shape received, Random& random);

  /// These start the operation in any form. A blocking one returns a null request.
  MPI_Request send(Mode mode = Mode::standard, Form form = {Timing::nonblocking});
  MPI_Request receive(Form form = {Timing::nonblocking});

  /// The receive buffer holds the message, and the send buffer has not changed.
  void verify(Where where = Where::current());
  /// Also checks the status.
  void verify(const MPI_Status& outcome, Where where = Where::current());

  int size;
  int tag;
  MPI_Comm comm = MPI_COMM_WORLD;
  Memory data;
  Memory receive_buffer;
  MPI_Status status{};  ///< Of a blocking receive.
};

/// While it lives, the process has a buffer that holds exactly this many buffered sends of this size.
class AttachedBuffer {
 public:
  explicit AttachedBuffer(int message_size, int messages = 1, bool large = false);
  AttachedBuffer(const AttachedBuffer&) = delete;
  AttachedBuffer& operator=(const AttachedBuffer&) = delete;
  ~AttachedBuffer();

  static int size_for(int message_size, int messages = 1);

 private:
  Memory space_;
  bool large_;
};

}  // namespace mpi_test
