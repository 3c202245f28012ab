#include "datatype/device_copy.hpp"

#include <array>
#include <optional>
#include <thread>

#include "datatype/reduction.hpp"
#include "units.hpp"

namespace starling::datatype {
namespace {

using DeviceCopy = GpuTest;

/// A copy of laid-out memory, on the host or on the current GPU.
class Placed {
 public:
  /// With `aligned`, the buffer's address is a multiple of the widest word.
  Placed(const Laid& laid, std::optional<Kind> kind, bool aligned)
      : host_(laid.memory), buffer_(laid.buffer_in(host_)) {
    if (!kind) return;
    const std::uintptr_t origin = laid.buffer.address - address_of(laid.memory.data());
    start_ = device_.emplace(host_.size() + 16, *kind).address() + (aligned ? -origin % 16 : 0);
    write_memory(start_, host_);
    buffer_.address = start_ + origin;
    buffer_.device = gpu::locate(start_).device;
  }

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] Memory contents() const { return device_ ? read_memory(start_, host_.size()) : host_; }

 private:
  Memory host_;
  Buffer buffer_;
  std::optional<GpuMemory> device_;
  DevicePointer start_ = 0;
};

/// Compares every byte on both sides, those that must not change included.
testing::AssertionResult packs_and_unpacks(const Laid& laid, Bytes offset, Bytes size, Random& random,
                                           Kind kind = Kind::device) {
  constexpr Bytes guard = 37;
  const Placed placed(laid, kind, !random.one_in(4));
  Memory packed = random.bytes(guard + size + guard);
  Memory expected = packed;
  const auto range = std::span(packed).subspan(guard, size);
  for (Bytes at = 0; at < size; ++at) expected[guard + at] = laid.memory[laid.places[offset + at]];
  pack(placed.buffer(), offset, range);
  if (packed != expected) return testing::AssertionFailure() << "packing " << size << " bytes from " << offset;

  // Entries that overlap get the same bytes, so the order of the writes does not matter.
  for (std::byte& byte : range) byte = ~byte;
  expected = laid.memory;
  for (Bytes at = 0; at < size; ++at) expected[laid.places[offset + at]] = range[at];
  unpack(range, placed.buffer(), offset);
  if (placed.contents() != expected)
    return testing::AssertionFailure() << "unpacking " << size << " bytes at " << offset;
  return testing::AssertionSuccess();
}

/// Runs with these numbers of words, and gaps of whole words between them.
Sample runs_of(const std::vector<Count>& words, Bytes word, Random& random) {
  const Sample byte = named_sample(Named::byte);
  Sample sample{{}, {}, base::format("{} runs in words of {} bytes", words.size(), word)};
  std::vector<Count> lengths;
  std::vector<Bytes> displacements;
  Bytes next = 0;
  for (const Count count : words) {
    lengths.push_back(count * word);
    displacements.push_back(next);
    sample.map.append(byte.map, next, count * word);
    next += (count + random.between(1, 3)) * word;
  }
  sample.type =
      make_resized(*make_hindexed(lengths, displacements, *byte.type, CountForm::plain), 0, next, CountForm::plain);
  sample.map.resize(0, next);
  return sample;
}

Count count_for_three_pieces(const Sample& sample) { return 2 * StagingBuffers::capacity / sample.type->size() + 2; }

TEST_F(DeviceCopy, RandomRangesOfRandomDatatypes) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Sample sample = random_sample(random, 1 + static_cast<int>(seed % 4));
    const Laid laid(sample, random.between(0, sample.type->true_extent() < 200 ? 50 : 3), random);
    const Bytes whole = laid.buffer.size();
    const Bytes offset = random.between(0, whole);
    ASSERT_TRUE(packs_and_unpacks(laid, 0, whole, random)) << " of " << sample.text;
    ASSERT_TRUE(packs_and_unpacks(laid, offset, random.between(0, whole - offset), random)) << " of " << sample.text;
  }
}

TEST_F(DeviceCopy, EveryWordSizeInEveryKindOfLayout) {
  Random random(1);
  for (Bytes word = 1; word <= 32; word *= 2) {
    for (const std::vector<Count>& words : {std::vector<Count>{3}, std::vector<Count>(21, 1), {1, 2, 5, 1, 1, 3, 7}}) {
      const Sample sample = runs_of(words, word, random);
      const Laid laid(sample, 30, random);
      for (const Bytes offset : {Bytes{0}, word, word / 2, word + 1}) {
        ASSERT_TRUE(packs_and_unpacks(laid, offset, laid.buffer.size() - 2 * offset, random)) << " of " << sample.text;
      }
    }
  }
}

TEST_F(DeviceCopy, RangesThatAreLongerThanTheStagingBuffers) {
  constexpr Bytes capacity = StagingBuffers::capacity;
  Random random(2);
  for (const Sample& sample :
       {named_sample(Named::c_double), runs_of({3}, 8, random), runs_of({9, 200, 31}, 16, random)}) {
    const Laid laid(sample, count_for_three_pieces(sample), random);
    for (const auto& [offset, size] : {std::pair{Bytes{0}, laid.buffer.size()}, {0, 2 * capacity}, {3, capacity + 1}}) {
      ASSERT_TRUE(packs_and_unpacks(laid, offset, size, random)) << " of " << sample.text;
    }
  }
}

TEST_F(DeviceCopy, EveryKindOfDeviceMemory) {
  Random random(3);
  for (const Kind kind : {Kind::managed, Kind::pool, Kind::mapped, Kind::mapped_on_host}) {
    SCOPED_TRACE(static_cast<int>(kind));
    const Memory contents = random.bytes(3000);
    const GpuMemory memory(4 * mebibyte, kind);
    // The bytes span two allocations of a mapped range.
    const Buffer middle = bytes_in(memory, 2 * mebibyte - 1000, 3000);
    unpack(contents, middle, 0);
    EXPECT_TRUE(read_memory(middle.address, 3000) == contents);

    const Ref<Datatype> ends = make_hvector(2, 8, 2992, byte_type(), CountForm::plain);
    Memory packed(16);
    pack({middle.address, 1, ends.get(), middle.device}, 0, packed);
    Memory expected = contents;
    expected.erase(expected.begin() + 8, expected.end() - 8);
    EXPECT_EQ(packed, expected);
  }
}

/// Each buffer is on the host if its GPU is negative.
testing::AssertionResult copies(const Laid& from, int from_gpu, const Laid& to, int to_gpu, Bytes size,
                                Random& random) {
  const auto place = [&](const Laid& laid, int gpu) {
    cuda().use_gpu(std::max(gpu, 0));
    return Placed(laid, gpu < 0 ? std::nullopt : std::optional(Kind::device), !random.one_in(4));
  };
  const Placed source = place(from, from_gpu);
  const Placed target = place(to, to_gpu);
  Memory expected = to.memory;
  for (Bytes at = 0; at < size; ++at) expected[to.places[at]] = from.memory[from.places[at]];
  copy(source.buffer(), target.buffer(), size);
  if (target.contents() == expected && source.contents() == from.memory) return testing::AssertionSuccess();
  return testing::AssertionFailure() << size << " bytes from GPU " << from_gpu << " to GPU " << to_gpu;
}

void check_copies(std::initializer_list<std::pair<int, int>> routes) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Sample from = random_sample(random, static_cast<int>(seed % 4));
    const Sample to = random_sample(random, static_cast<int>(seed % 3));
    if (to.type->size() == 0) continue;
    const Laid source(from, random.between(0, 12), random);
    const Laid target(to, source.buffer.size() / to.type->size() + 1, random);
    if (target.overlaps()) continue;
    for (const auto& [from_gpu, to_gpu] : routes) {
      const Bytes size = random.one_in(3) ? random.between(0, source.buffer.size()) : source.buffer.size();
      ASSERT_TRUE(copies(source, from_gpu, target, to_gpu, size, random)) << ", " << from.text << " to " << to.text;
    }
  }
  Random random(4);
  const Sample from = runs_of({3}, 16, random);
  const Sample to = runs_of({9, 200, 31}, 8, random);
  const Laid source(from, count_for_three_pieces(from), random);
  const Laid target(to, count_for_three_pieces(to), random);
  for (const auto& [from_gpu, to_gpu] : routes) {
    ASSERT_TRUE(copies(source, from_gpu, target, to_gpu, source.buffer.size(), random));
  }
}

TEST_F(DeviceCopy, BetweenRandomDatatypes) { check_copies({{-1, 0}, {0, -1}, {0, 0}}); }

TEST_F(DeviceCopy, ADriverWithNoCompilerCopiesEachRun) {
  SKIP_WITHOUT_STAND_IN();
  reset_gpu();
  {
    const InjectedFailure failure("cuModuleLoadData", Result::jit_compilation_disabled, 1, Repeat::from_then_on);
    const CallCounter loads("cuModuleLoadData");
    check_copies({{-1, 0}, {0, -1}, {0, 0}});
    const GpuMemory memory(filled(2000, 3));
    reduce_local(bytes_in(memory, 0, 1000), bytes_in(memory, 1000, 1000), named_operation(Operator::bitwise_xor));
    EXPECT_EQ(read_memory(memory.address() + 1000, 1000), filled(1000, 0));
    EXPECT_EQ(loads.calls(), 1);
  }
  reset_gpu();
}

/// Neither call need have finished when it returns, unless the context says so.
TEST_F(DeviceCopy, SeesWhatTheProgramsSynchronousCallsHaveWritten) {
  reset_gpu();
  const GpuMemory memory(filled(mebibyte, 0));
  Memory packed(mebibyte);
  for (int value = 1; value < 5; ++value) {
    const Memory contents = filled(mebibyte, value);
    value % 2 == 1 ? cuda().memcpy(memory.address(), address_of(contents.data()), mebibyte)
                   : cuda().memset_d8(memory.address(), value, mebibyte);
    pack(bytes_in(memory, 0, mebibyte), 0, packed);
    ASSERT_TRUE(packed == contents) << value;
  }
}

TEST_F(DeviceCopy, BetweenTwoGpus) {
  if (cuda().gpu_count() < 2) GTEST_SKIP() << "needs two GPUs";
  check_copies({{0, 1}, {1, 0}});
}

TEST_F(DeviceCopy, AWriterTakesPartsInAnyOrder) {
  constexpr Bytes size = 3 * StagingBuffers::capacity;
  Random random(5);
  const Memory contents = random.bytes(size);
  const GpuMemory memory(filled(size, 0));
  Memory expected = filled(size, 0);
  StagedWriter writer(bytes_in(memory, 0, size));
  for (Bytes part = 0, offset = 0; part < 40; ++part) {
    if (random.one_in(3)) offset = random.between(0, size);
    const Bytes length = random.between(0, std::min(size - offset, random.one_in(5) ? size : 1000));
    writer.write(std::span(contents).subspan(offset, length), offset);
    std::copy_n(contents.begin() + offset, length, expected.begin() + offset);
    offset += length;
  }
  writer.finish();
  EXPECT_TRUE(memory.contents() == expected);
}

TEST_F(DeviceCopy, ADatatypeOutlivesAReset) {
  Random random(6);
  const Sample sample = runs_of({1, 2, 5}, 4, random);
  const Laid laid(sample, 3, random);
  EXPECT_TRUE(packs_and_unpacks(laid, 0, laid.buffer.size(), random));
  reset_gpu();
  EXPECT_TRUE(packs_and_unpacks(laid, 0, laid.buffer.size(), random));
}

TEST_F(DeviceCopy, ThreadsNeedNoContextAndAreLeftWithNone) {
  Random random(7);
  const Sample sample = runs_of({1, 2, 5}, 4, random);
  const Laid laid(sample, 100, random);
  const Placed placed(laid, Kind::device, true);
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 20; ++round) {
        EXPECT_EQ(gpu::locate(placed.buffer().address).device, placed.buffer().device);
        Memory packed(laid.buffer.size());
        pack(placed.buffer(), 0, packed);
        EXPECT_TRUE(packed == laid.packed());
      }
      cuda_driver::ContextHandle current = context;
      cuda().ctx_get_current(&current);
      EXPECT_EQ(current, nullptr);
    });
  }
}

TEST_F(DeviceCopy, ALaterCopyOfAnyLayoutIsOneLaunch) {
  SKIP_WITHOUT_STAND_IN();
  Random random(8);
  const Sample sample = runs_of({1, 2, 5}, 4, random);
  const Laid laid(sample, 100, random);
  const Placed from(laid, Kind::device, true);
  const Placed to(laid, Kind::device, true);
  copy(from.buffer(), to.buffer());
  const std::array counters{CallCounter("cuMemcpyAsync"), CallCounter("cuMemAlloc"), CallCounter("cuModuleLoadData"),
                            CallCounter("cuStreamCreate")};
  const CallCounter launches("cuLaunchKernel");
  copy(from.buffer(), to.buffer());
  EXPECT_EQ(launches.calls(), 1);
  for (const CallCounter& counter : counters) EXPECT_EQ(counter.calls(), 0);
}

/// Makes each of a function's calls fail in turn, with caches that are empty. The next attempt must then succeed.
void check_failures_of(const char* function) {
  SCOPED_TRACE(function);
  Random random(9);
  const Sample sample = runs_of({1000, 2000, 500}, 16, random);
  const Laid laid(sample, StagingBuffers::capacity / sample.type->size() + 1, random);
  const Memory packed = laid.packed();
  for (int nth = 1;; ++nth) {
    reset_gpu();
    const Placed placed(laid, Kind::device, true);
    const GpuMemory memory(packed.size());
    const Buffer plain = bytes_in(memory, 0, std::ssize(packed));
    Memory staged(packed.size());
    const auto there_and_back = [&] {
      pack(placed.buffer(), 0, staged);
      unpack(staged, plain, 0);
    };
    const CallCounter counter(function);
    const InjectedFailure failure(function, Result::unknown, nth);
    const base::Error error = error_of(there_and_back);
    if (counter.calls() < nth) {
      EXPECT_GT(nth, 1);
      return;
    }
    EXPECT_EQ(mismatch(error, ErrorClass::other, function), "") << nth;
    there_and_back();
    ASSERT_TRUE(memory.contents() == packed) << nth;
  }
}

TEST_F(DeviceCopy, AFailureNamesTheCallAndLeavesNothingBehind) {
  SKIP_WITHOUT_STAND_IN();
  for (const char* function : {"cuCtxPushCurrent", "cuStreamCreate", "cuMemHostAlloc", "cuMemAlloc", "cuMemcpyAsync",
                               "cuModuleLoadData", "cuModuleGetFunction", "cuLaunchKernel", "cuStreamSynchronize"}) {
    check_failures_of(function);
  }
}

}  // namespace
}  // namespace starling::datatype
