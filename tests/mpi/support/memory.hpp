// Buffers that know, byte for byte and without asking MPI, what they should hold.
//
// A Memory keeps a second copy of itself, gaps and guard bytes included. The test changes the copy as MPI should have
// changed the original, and any difference is a failure. The original is a Storage, and so may be on a GPU.
#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <vector>

#include "support/checks.hpp"
#include "support/random.hpp"
#include "support/storage.hpp"

namespace mpi_test {

struct Run {
  MPI_Aint offset;
  MPI_Aint length;
};

/// A committed datatype, and where one element's bytes lie, in the order in which they are sent.
class Layout {
 public:
  /// Takes ownership of the type, and frees it with the last copy unless it is predefined.
  Layout(MPI_Datatype type, std::vector<Run> runs, MPI_Aint extent);

  /// A predefined type that has no padding.
  static Layout plain(MPI_Datatype unit);
  static Layout contiguous(MPI_Datatype unit, int units);
  /// Random blocks with gaps between them. The last block comes first in memory.
  static Layout gapped(MPI_Datatype unit, int units, Random& random);

  [[nodiscard]] MPI_Datatype type() const { return shared_->type; }
  [[nodiscard]] const std::vector<Run>& runs() const { return shared_->runs; }
  [[nodiscard]] MPI_Aint extent() const { return extent_; }
  [[nodiscard]] int size() const { return size_; }

 private:
  struct Shared {
    ~Shared();

    MPI_Datatype type = MPI_DATATYPE_NULL;
    std::vector<Run> runs;
  };

  std::shared_ptr<Shared> shared_;
  MPI_Aint extent_;
  int size_ = 0;
};

/// Some elements, at a distance in bytes from a buffer's address.
struct Block {
  Layout layout;
  int count;
  MPI_Aint offset = 0;
};

enum class Shape { contiguous, spaced, blocks };
inline constexpr Shape shapes[] = {Shape::contiguous, Shape::spaced, Shape::blocks};

class Memory {
 public:
  /// A buffer argument that is not significant: null, with no elements and no datatype.
  Memory() = default;
  /// The memory starts out full of random bytes.
  explicit Memory(std::vector<Block> blocks, int misalignment = 0, std::optional<Placement> placement = {});
  Memory(const Layout& layout, int count) : Memory({{layout, count}}) {}

  /// `size` of MPI_BYTE, at a random and mostly odd address.
  static Memory of_bytes(int size, Shape shape, Random& random);
  static Memory of_bytes(int size, Random& random) { return of_bytes(size, random.pick(shapes), random); }

  void* address() { return blocks_.empty() ? nullptr : actual_.data() + origin_; }
  [[nodiscard]] int count() const { return blocks_.empty() ? 0 : blocks_[0].count; }
  [[nodiscard]] MPI_Datatype type() const { return blocks_.empty() ? MPI_DATATYPE_NULL : blocks_[0].layout.type(); }

  /// These take and give a block's data in the order in which it is sent. Short data stands for the first bytes.
  [[nodiscard]] Bytes read(int block = 0) const;
  void write(const Bytes& data, int block = 0);
  void should_hold(const Bytes& data, int block = 0);

  /// Checks that nothing has changed except as should_hold() has described.
  void verify(Where where = Where::current()) const;
  void verify(const Bytes& data, Where where = Where::current());

 private:
  void spread(const Bytes& data, const Block& block, Bytes& image) const;

  std::vector<Block> blocks_;
  Storage actual_;
  Bytes expected_;
  MPI_Aint origin_ = 0;
};

/// The three arguments that describe a buffer.
#define BUFFER(memory) (memory).address(), (memory).count(), (memory).type()

bool is_predefined(MPI_Datatype type);

}  // namespace mpi_test
