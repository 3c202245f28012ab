#include "io/random_access.hpp"

#include <cstring>

#include "io/scratch_file.hpp"

namespace mpi_test {
namespace {

struct Unit {
  MPI_Datatype type;
  int size_in_file;
  const char* representation;
};

/// A filetype, and its type map in units.
struct Tile {
  MPI_Datatype type;
  std::vector<int> places{0};
  int lower = 0;
  int upper = 1;

  [[nodiscard]] int extent() const { return upper - lower; }
};

/// Returns copies of `old` at these displacements, which are in units and ascend.
Tile copies_of(const Tile& old, const std::vector<int>& displacements) {
  Tile tile{MPI_DATATYPE_NULL, {}, displacements.front() + old.lower, displacements.back() + old.upper};
  for (const int displacement : displacements) {
    for (const int place : old.places) tile.places.push_back(displacement + place);
  }
  return tile;
}

Tile random_blocks(const Tile& old, const Unit& unit, Random& random) {
  const int constructor = random.below(8);
  const bool large = random.one_in(2);
  const int count = random.between(1, 5);
  const int length = random.between(1, 4);
  const int stride = length + random.below(3);
  std::vector<int> lengths, starts, bytes, displacements;
  for (int block = 0, end = 0; block < count; ++block) {
    lengths.push_back(constructor < 5 ? length : random.between(1, 4));
    starts.push_back(constructor == 0 ? end : constructor < 3 ? block * stride : end + random.below(3));
    bytes.push_back(starts.back() * old.extent() * unit.size_in_file);
    for (end = starts.back(); end < starts.back() + lengths.back(); ++end) displacements.push_back(end * old.extent());
  }

  Tile tile = copies_of(old, displacements);
  const Numbers all_lengths(lengths), all_starts(starts), all_bytes(bytes);
  const std::vector<MPI_Datatype> types(count, old.type);
  const int byte_stride = stride * old.extent() * unit.size_in_file;
  MPI_Datatype* made = &tile.type;
  if (constructor == 0) EITHER(large, MPI_Type_contiguous, count * length, old.type, made);
  if (constructor == 1) EITHER(large, MPI_Type_vector, count, length, stride, old.type, made);
  if (constructor == 2) EITHER(large, MPI_Type_create_hvector, count, length, byte_stride, old.type, made);
  if (constructor == 3) EITHER(large, MPI_Type_create_indexed_block, count, length, all_starts, old.type, made);
  if (constructor == 4) EITHER(large, MPI_Type_create_hindexed_block, count, length, all_bytes, old.type, made);
  if (constructor == 5) EITHER(large, MPI_Type_indexed, count, all_lengths, all_starts, old.type, made);
  if (constructor == 6) EITHER(large, MPI_Type_create_hindexed, count, all_lengths, all_bytes, old.type, made);
  if (constructor == 7) EITHER(large, MPI_Type_create_struct, count, all_lengths, all_bytes, types.data(), made);
  return tile;
}

/// A subarray or a darray, in one dimension.
Tile random_array(const Tile& old, Random& random) {
  const int block = random.between(1, 3);
  const int blocks = random.between(2, 5);
  const int own = random.below(2);
  const bool cyclic = random.one_in(2);
  const bool large = random.one_in(2);
  std::vector<int> displacements;
  for (int index = 0; index < block * blocks; ++index) {
    if ((cyclic ? index / block % 2 : index / block) == own) displacements.push_back(index * old.extent());
  }
  Tile tile = copies_of(old, displacements);
  tile.lower = 0;
  tile.upper = block * blocks * old.extent();
  const Numbers size({block * blocks}), subsize({block}), start({own * block});
  const int distribution = MPI_DISTRIBUTE_CYCLIC;
  const int processes = 2;
  if (cyclic) {
    EITHER(large, MPI_Type_create_darray, 2, own, 1, size, &distribution, &block, &processes, MPI_ORDER_C, old.type,
           &tile.type);
  } else {
    EITHER(large, MPI_Type_create_subarray, 1, size, subsize, start, MPI_ORDER_FORTRAN, old.type, &tile.type);
  }
  return tile;
}

Tile random_tile(const Unit& unit, Random& random) {
  Tile tile{};
  MPI_Type_dup(unit.type, &tile.type);
  for (int levels = random.below(4); levels > 0; --levels) {
    Tile old = tile;
    if (random.one_in(5)) {
      tile.upper += random.magnitude(40);
      EITHER(random.one_in(2), MPI_Type_create_resized, old.type, tile.lower * unit.size_in_file,
             tile.extent() * unit.size_in_file, &tile.type);
    } else {
      tile = old.lower == 0 && random.one_in(4) ? random_array(old, random) : random_blocks(old, unit, random);
    }
    MPI_Type_free(&old.type);
  }
  MPI_Type_commit(&tile.type);
  return tile;
}

/// One rank's view, and the etypes of it that it accesses.
struct RankAccess {
  [[nodiscard]] std::size_t offset_of(int etype) const {
    const int size = static_cast<int>(tile.places.size());
    return displacement + (etype / size * tile.extent() + tile.places[etype % size]) * unit.size_in_file;
  }

  /// Returns the whole basic elements of this access that the file contains, in their memory representation.
  [[nodiscard]] Bytes data_in(const Bytes& file) const {
    Bytes data;
    for (int etype = first; etype < first + count && offset_of(etype) + unit.size_in_file <= file.size(); ++etype) {
      const unsigned char* bytes = &file[offset_of(etype)];
      if (unit.type == MPI_LONG) {
        const long value = static_cast<std::int32_t>(bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3]);
        data.resize(data.size() + sizeof value);
        std::memcpy(&data[data.size() - sizeof value], &value, sizeof value);
      } else {
        data.insert(data.end(), bytes, bytes + unit.size_in_file);
      }
    }
    return data;
  }

  Unit unit;
  Tile tile;
  int displacement;
  int first;
  int count;
};

class Trial {
 public:
  Trial(const FileCall& call, Random random) : call_(call), random_(random) {
    const Unit units[] = {{MPI_BYTE, 1, "native"}, {MPI_INT, 4, "internal"}, {MPI_LONG, 4, "external32"}};
    const Unit unit = random_.pick(units);
    const int most = random_.one_in(6) ? 20'000 : 300;
    const Random views = random_.split();
    start_ = random_.below(30);
    for (int rank = 0, next = start_; rank < world_size(); ++rank) {
      Random view = views.branch(call.positioning == Positioning::shared ? 0 : rank);
      RankAccess part{unit, random_tile(unit, view), view.below(20) * unit.size_in_file, 0, 0};
      part.first = call.positioning == Positioning::shared ? next : random_.below(30);
      part.count = random_.one_in(8) ? 0 : random_.between(1, most);
      next += part.count;
      end_offset_ = std::max(end_offset_, part.offset_of(part.first + part.count) + unit.size_in_file);
      parts_.push_back(part);
    }
    model_ = random_.bytes(random_.next() % (2 * end_offset_) / unit.size_in_file * unit.size_in_file);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    for (RankAccess& part : parts_) MPI_Type_free(&part.tile.type);
  }

  void run() {
    const ScratchFile file(model_);
    set_view(file);
    check_read(file);
    check_write(file);
    check_read(file);

    int end = 0;
    while (own().offset_of(end) < model_.size()) ++end;
    MPI_File_seek(file, 0, MPI_SEEK_END);
    expect_equal(position_of(file), end);
  }

 private:
  [[nodiscard]] const RankAccess& own() const { return parts_[world_rank()]; }

  void set_view(MPI_File file) {
    MPI_Info info;
    MPI_Info_create(&info);
    const auto window = static_cast<int>(end_offset_ / random_.between(1, 30)) + 1;
    if (!random_.one_in(4)) MPI_Info_set(info, "cb_buffer_size", std::to_string(window).c_str());
    if (random_.one_in(3)) MPI_Info_set(info, "cb_nodes", std::to_string(random_.between(1, world_size())).c_str());
    if (random_.one_in(4)) MPI_Info_set(info, "cb_config_list", random_.one_in(2) ? "*:2" : "*:*");
    if (random_.one_in(10)) MPI_Info_set(info, "collective_buffering", "false");
    MPI_File_set_view(file, own().displacement, own().unit.type, own().tile.type, own().unit.representation, info);
    MPI_Info_free(&info);
    MPI_File_set_atomicity(file, random_.one_in(10));

    MPI_Offset offset = 0;
    MPI_File_get_byte_offset(file, own().first, &offset);
    expect_equal(offset, own().offset_of(own().first));
    MPI_Aint extent = 0;
    MPI_File_get_type_extent(file, own().tile.type, &extent);
    expect_equal(extent, own().tile.extent() * own().unit.size_in_file);
  }

  Memory random_memory() {
    Random random = random_.split().branch(world_rank());
    if (own().count == 0 || random.one_in(2)) return {Layout::plain(own().unit.type), own().count};
    return {Layout::gapped(own().unit.type, own().count, random), 1};
  }

  /// Returns the number of basic elements moved.
  int access(decltype(read_by)* function, MPI_File file, Memory& memory) const {
    MPI_File_seek(file, call_.positioning == Positioning::individual ? own().first : 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, start_, MPI_SEEK_SET);
    const bool in_turn = call_.positioning == Positioning::shared && call_.form < FileForm::collective;
    for (int rank = 0; in_turn && rank < world_rank(); ++rank) MPI_Barrier(MPI_COMM_WORLD);
    const MPI_Status status = function(call_, file, own().first, memory);
    for (int rank = world_rank(); in_turn && rank < world_size(); ++rank) MPI_Barrier(MPI_COMM_WORLD);

    expect_equal(position_of(file), call_.positioning == Positioning::individual ? own().first + own().count : 0);
    expect_equal(shared_position_of(file),
                 call_.positioning == Positioning::shared ? parts_.back().first + parts_.back().count : start_);
    return count_in(status, own().unit.type);
  }

  void check_read(MPI_File file) {
    Memory memory = random_memory();
    const Bytes data = own().data_in(model_);
    expect_equal(access(read_by, file, memory) * Layout::plain(own().unit.type).size(), data.size());
    memory.verify(data);
  }

  void check_write(const ScratchFile& file) {
    const Bytes source = random_.bytes(end_offset_);
    Memory memory = random_memory();
    memory.write(own().data_in(source));
    expect_equal(access(write_by, file, memory), own().count);
    memory.verify();
    for (const RankAccess& part : parts_) {
      for (int etype = part.first; etype < part.first + part.count; ++etype) {
        const std::size_t offset = part.offset_of(etype);
        model_.resize(std::max(model_.size(), offset + part.unit.size_in_file));
        std::memcpy(&model_[offset], &source[offset], part.unit.size_in_file);
      }
    }
    file.expect_contents(model_);
  }

  FileCall call_;
  Random random_;
  std::vector<RankAccess> parts_;
  int start_;  ///< The shared pointer's initial value.
  std::size_t end_offset_ = 0;
  Bytes model_;
};

}  // namespace

// Reading and writing differ only in the procedures' names.
#define DEFINE_ACCESS(verb)                                                                                            \
  MPI_Status verb##_by(const FileCall& call, MPI_File file, MPI_Offset offset, Memory& memory) {                       \
    const auto [positioning, form, large] = call;                                                                      \
    MPI_Status status;                                                                                                 \
    MPI_Request request = MPI_REQUEST_NULL;                                                                            \
    if (positioning == Positioning::offset) {                                                                          \
      if (form == FileForm::blocking) EITHER(large, MPI_File_##verb##_at, file, offset, BUFFER(memory), &status);      \
      if (form == FileForm::nonblocking) EITHER(large, MPI_File_i##verb##_at, file, offset, BUFFER(memory), &request); \
      if (form == FileForm::collective)                                                                                \
        EITHER(large, MPI_File_##verb##_at_all, file, offset, BUFFER(memory), &status);                                \
      if (form == FileForm::nonblocking_collective)                                                                    \
        EITHER(large, MPI_File_i##verb##_at_all, file, offset, BUFFER(memory), &request);                              \
      if (form == FileForm::split) EITHER(large, MPI_File_##verb##_at_all_begin, file, offset, BUFFER(memory));        \
      if (form == FileForm::split) MPI_File_##verb##_at_all_end(file, memory.address(), &status);                      \
    } else if (positioning == Positioning::individual) {                                                               \
      if (form == FileForm::blocking) EITHER(large, MPI_File_##verb, file, BUFFER(memory), &status);                   \
      if (form == FileForm::nonblocking) EITHER(large, MPI_File_i##verb, file, BUFFER(memory), &request);              \
      if (form == FileForm::collective) EITHER(large, MPI_File_##verb##_all, file, BUFFER(memory), &status);           \
      if (form == FileForm::nonblocking_collective)                                                                    \
        EITHER(large, MPI_File_i##verb##_all, file, BUFFER(memory), &request);                                         \
      if (form == FileForm::split) EITHER(large, MPI_File_##verb##_all_begin, file, BUFFER(memory));                   \
      if (form == FileForm::split) MPI_File_##verb##_all_end(file, memory.address(), &status);                         \
    } else {                                                                                                           \
      if (form == FileForm::blocking) EITHER(large, MPI_File_##verb##_shared, file, BUFFER(memory), &status);          \
      if (form == FileForm::nonblocking) EITHER(large, MPI_File_i##verb##_shared, file, BUFFER(memory), &request);     \
      if (form == FileForm::collective) EITHER(large, MPI_File_##verb##_ordered, file, BUFFER(memory), &status);       \
      if (form == FileForm::split) EITHER(large, MPI_File_##verb##_ordered_begin, file, BUFFER(memory));               \
      if (form == FileForm::split) MPI_File_##verb##_ordered_end(file, memory.address(), &status);                     \
    }                                                                                                                  \
    if (request != MPI_REQUEST_NULL) MPI_Wait(&request, &status);                                                      \
    return status;                                                                                                     \
  }
DEFINE_ACCESS(read)
DEFINE_ACCESS(write)

void run_file_trial(const FileCall& call, Random shared) { Trial(call, shared).run(); }

}  // namespace mpi_test
