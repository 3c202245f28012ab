// Random nested datatypes against their type maps.
#include "datatype/random_type.hpp"

#include "support/harness.hpp"

namespace mpi_test {
namespace {

/// Each rank has types of its own. A test that sends keeps to MPI_COMM_SELF or works out its neighbour's.
void for_random_types(int types, void (*check)(const RandomType& type, const Layout& layout, Random& random)) {
  Random random = own_random();
  for (int i = 0; i < types; ++i) {
    const RandomType type = random_type(basic_types(), random);
    SCOPED_TRACE(type.description);
    check(type, type.commit(), random);
  }
}

/// Mostly a few elements, and sometimes enough for a long message.
int random_count(const RandomType& type, Random& random) {
  return random.one_in(8) ? 1 + random.below(1 + static_cast<int>(shortened(600'000) / type.extent()))
                          : random.between(1, 4);
}

void expect_bounds(MPI_Datatype handle, const RandomType& type) {
  for (const bool large : {false, true}) {
    Answer size;
    Answer bounds[4];
    EITHER(large, MPI_Type_size, handle, size);
    EITHER(large, MPI_Type_get_extent, handle, bounds[0], bounds[1]);
    EITHER(large, MPI_Type_get_true_extent, handle, bounds[2], bounds[3]);
    expect_equal(size.value(), type.size());
    expect_equal(bounds[0].value(), type.lower_bound);
    expect_equal(bounds[1].value(), type.extent());
    expect_equal(bounds[2].value(), type.true_lower_bound());
    expect_equal(bounds[3].value(), type.true_upper_bound() - type.true_lower_bound());
  }
}

TEST(DatatypeRandom, SizesAndBounds) {
  for_random_types(1000,
                   [](const RandomType& type, const Layout& layout, Random&) { expect_bounds(layout.type(), type); });
}

void expect_decoded(MPI_Datatype handle, const RandomType& type, Random& random) {
  const Contents& expected = type.contents;
  std::vector<int> integers(expected.integers.size());
  std::vector<MPI_Aint> addresses(expected.addresses.size());
  std::vector<MPI_Count> large_counts(expected.large_counts.size());
  std::vector<MPI_Datatype> parts(type.parts.size());
  const auto length = [](const auto& array) { return static_cast<int>(array.size()); };

  const bool large = MPI_VERSION >= 4 && (!large_counts.empty() || random.one_in(2));
  Answer lengths[4];
  int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
  if (large) MPI_Type_get_envelope_c(handle, lengths[0], lengths[1], lengths[2], lengths[3], &combiner);
#endif
  if (!large) MPI_Type_get_envelope(handle, lengths[0], lengths[1], lengths[3], &combiner);
  expect_equal(combiner, type.combiner);
  expect_equal(lengths[0].value(), integers.size());
  expect_equal(lengths[1].value(), addresses.size());
  expect_equal(lengths[2].value(), large_counts.size());
  expect_equal(lengths[3].value(), parts.size());
  if (combiner == MPI_COMBINER_NAMED) return expect_equal(handle, type.handle);

#if MPI_VERSION >= 4
  if (large) {
    MPI_Type_get_contents_c(handle, length(integers), length(addresses), length(large_counts), length(parts),
                            integers.data(), addresses.data(), large_counts.data(), parts.data());
  }
#endif
  if (!large) {
    MPI_Type_get_contents(handle, length(integers), length(addresses), length(parts), integers.data(), addresses.data(),
                          parts.data());
  }
  expect(std::equal(integers.begin(), integers.end(), expected.integers.begin()));
  expect(std::equal(addresses.begin(), addresses.end(), expected.addresses.begin()));
  expect(large_counts == expected.large_counts);
  for (int i = 0; i < length(parts); ++i) {
    expect_decoded(parts[i], type.parts[i], random);
    if (type.parts[i].combiner != MPI_COMBINER_NAMED) MPI_Type_free(&parts[i]);
  }
}

TEST(DatatypeRandom, DecodingGivesTheConstructorsArguments) {
  for_random_types(500, [](const RandomType& type, const Layout& layout, Random& random) {
    expect_decoded(layout.type(), type, random);
  });
}

TEST(DatatypeRandom, MessagesPassBetweenDifferentTypes) {
  for (int round = 0; round < 300; ++round) {
    Random shared = shared_random().branch(round);
    Random random = own_random().branch(round);
    const RandomType type = random_type(basic_types(), shared);
    SCOPED_TRACE(type.description);
    const Layout layouts[] = {type.commit(), rearranged(type, random)};
    const int count = random_count(type, shared);
    Memory data({{random.pick(layouts), count}}, random.below(8));
    Memory receive_buffer({{random.pick(layouts), count}}, random.below(8));
    data.write(pattern(count * type.size(), world_rank()));
    MPI_Status status;
    MPI_Sendrecv(BUFFER(data), next_rank(), 0, BUFFER(receive_buffer), previous_rank(), 0, MPI_COMM_WORLD, &status);
    expect_status(status, previous_rank(), 0, count, receive_buffer.type());
    receive_buffer.verify(pattern(count * type.size(), previous_rank()));
  }
}

TEST(DatatypeRandom, UnrelatedTypesOfOneBasicTypeMatch) {
  Random shared = shared_random();
  for (int round = 0; round < 300; ++round) {
    const std::span<const Basic> basic(&shared.pick(basic_types()), 1);
    const RandomType from = random_type(basic, shared);
    const RandomType to = random_type(basic, shared);
    SCOPED_TRACE(from.description + " into " + to.description);
    Memory data(from.commit(), random_count(from, shared));
    const int size = data.count() * from.size();
    Memory receive_buffer(to.commit(), size / to.size() + 1);
    data.write(pattern(size, world_rank()));
    MPI_Status status;
    MPI_Sendrecv(BUFFER(data), next_rank(), 0, BUFFER(receive_buffer), previous_rank(), 0, MPI_COMM_WORLD, &status);
    expect_status(status, previous_rank(), 0, size % to.size() == 0 ? size / to.size() : MPI_UNDEFINED,
                  receive_buffer.type());
    receive_buffer.verify(pattern(size, previous_rank()));
  }
}

TEST(DatatypeRandom, ElementsOfAPartlyFilledTypeAreCounted) {
  for_random_types(300, [](const RandomType& type, const Layout& layout, Random& random) {
    RandomType prefix;
    const int elements = 1 + random.below(3 * static_cast<int>(type.entries.size()));
    for (int i = 0; i < elements; ++i) prefix.entries.push_back(type.entries[i % type.entries.size()]);
    Memory data(rearranged(prefix, random), 1);
    Memory receive_buffer(layout, 3);
    MPI_Status status;
    MPI_Sendrecv(BUFFER(data), 0, 0, BUFFER(receive_buffer), 0, 0, MPI_COMM_SELF, &status);
    receive_buffer.verify(data.read());
    for (const bool large : {false, true}) {
      Answer counted;
      EITHER(large, MPI_Get_elements, &status, receive_buffer.type(), counted);
      expect_equal(counted.value(), elements);
    }
  });
}

TEST(DatatypeRandom, ElementsThatOverlapOrRunBackwardsCanBeSent) {
  for_random_types(200, [](const RandomType& type, const Layout& layout, Random& random) {
    const int limit = static_cast<int>(type.extent());
    const MPI_Aint extent = random.between(-limit, limit);
    MPI_Datatype squeezed;
    MPI_Type_create_resized(layout.type(), 0, extent, &squeezed);
    Memory data(Layout(squeezed, layout.runs(), extent), 3);
    Memory receive_buffer(layout, 3);
    MPI_Sendrecv(BUFFER(data), 0, 0, BUFFER(receive_buffer), 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    receive_buffer.verify(data.read());
  });
}

TEST(DatatypeRandom, PackedDataUnpacksIntoAnotherTypeOrTravels) {
  for_random_types(300, [](const RandomType& type, const Layout& layout, Random& random) {
    const bool large = random.one_in(2);
    const Layout other = rearranged(type, random);
    Memory first(layout, random_count(type, random));
    Memory second(other, 1);
    Answer bounds[2];
    EITHER(large, MPI_Pack_size, first.count(), first.type(), MPI_COMM_SELF, bounds[0]);
    EITHER(large, MPI_Pack_size, second.count(), second.type(), MPI_COMM_SELF, bounds[1]);
    Memory packed({{Layout::plain(MPI_PACKED), static_cast<int>(bounds[0].value() + bounds[1].value())}}, 1);

    Answer end;
    for (Memory* each : {&first, &second}) {
      EITHER(large, MPI_Pack, BUFFER(*each), packed.address(), packed.count(), end, MPI_COMM_SELF);
    }
    packed.verify(packed.read());
    const int size = static_cast<int>(end.value());

    Memory unpacked[] = {{other, first.count()}, {layout, 1}};
    Answer position;
    for (Memory& each : unpacked)
      EITHER(large, MPI_Unpack, packed.address(), size, position, BUFFER(each), MPI_COMM_SELF);
    expect_equal(position.value(), size);
    unpacked[0].verify(first.read());
    unpacked[1].verify(second.read());

    Memory received(layout, first.count() + 1);
    MPI_Sendrecv(packed.address(), size, MPI_PACKED, 0, 0, BUFFER(received), 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    Bytes both = first.read();
    for (const unsigned char byte : second.read()) both.push_back(byte);
    received.verify(both);
  });
}

TEST(DatatypeRandom, External32IsBigEndianWithNoGaps) {
  for_random_types(300, [](const RandomType& type, const Layout& layout, Random& random) {
    const bool large = random.one_in(2);
    Memory data(layout, random.between(1, 3));
    Bytes expected = data.read();
    for (auto at = expected.begin(); at != expected.end() && std::endian::native == std::endian::little;) {
      for (const Entry& entry : type.entries) {
        std::reverse(at, at + entry.basic->size);
        at += entry.basic->size;
      }
    }

    Answer size;
    EITHER(large, MPI_Pack_external_size, "external32", data.count(), data.type(), size);
    expect_equal(size.value(), expected.size());
    Memory packed({{Layout::plain(MPI_BYTE), static_cast<int>(expected.size())}}, random.below(8));
    Memory receive_buffer(layout, data.count());
    Answer positions[2];
    EITHER(large, MPI_Pack_external, "external32", BUFFER(data), packed.address(), packed.count(), positions[0]);
    packed.verify(expected);
    EITHER(large, MPI_Unpack_external, "external32", packed.address(), packed.count(), positions[1],
           BUFFER(receive_buffer));
    receive_buffer.verify(data.read());
    for (const Answer& position : positions) expect_equal(position.value(), expected.size());
  });
}

}  // namespace
}  // namespace mpi_test
