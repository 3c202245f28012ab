#include <gtest/gtest.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <random>

#include "datatype/element_count.hpp"
#include "datatype/fingerprint.hpp"
#include "model.hpp"

namespace starling::datatype {
namespace {

using Counts = std::vector<Count>;
using Ints = std::vector<int>;

constexpr Count largest = std::numeric_limits<Count>::max();
constexpr CountForm plain = CountForm::plain;
constexpr CountForm large = CountForm::large_count;
constexpr int block = static_cast<int>(Distribution::block);
constexpr int cyclic = static_cast<int>(Distribution::cyclic);

const Datatype& int_type() { return named_type(Named::c_int); }

Ref<Datatype> struct_of(const Datatype& first, const Datatype& second, Bytes second_displacement,
                        CountForm form = plain) {
  return make_struct(Counts{1, 1}, Counts{0, second_displacement}, std::array{&first, &second}, form);
}

TEST(Constructors, SizesAndBoundsMatchTheTypeMap) {
  for (unsigned seed = 0; seed < 4000; ++seed) {
    Random random(seed);
    const auto [type, map, text] = random_sample(random, 4);
    const std::vector<Bytes> bytes = map.bytes();
    const auto gap =
        std::adjacent_find(bytes.begin(), bytes.end(), [](Bytes at, Bytes next) { return next != at + 1; });
    const Counts expected{std::ssize(bytes),
                          map.lower_bound(),
                          map.extent(),
                          map.true_lower_bound(),
                          map.true_upper_bound() - map.true_lower_bound(),
                          gap == bytes.end(),
                          gap == bytes.end() && (bytes.empty() || map.extent() == std::ssize(bytes))};
    ASSERT_EQ((Counts{type->size(), type->lower_bound(), type->extent(), type->true_lower_bound(), type->true_extent(),
                      type->contiguous(1), type->contiguous(2)}),
              expected)
        << text;
  }
}

TEST(Constructors, ElementCountsMatchTheTypeMap) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Random random(seed);
    const Sample sample = random_sample(random, 3);
    Bytes size = 0;
    Count elements = 0;
    for (const TypeMap::Entry& entry : sample.map_of(2).entries) {
      if (entry.basic->size() > 1) {
        ASSERT_FALSE(basic_elements_in(size + 1, *sample.type)) << sample.text;
      }
      size += entry.basic->size();
      ASSERT_EQ(basic_elements_in(size, *sample.type), ++elements) << sample.text;
      ASSERT_EQ(size_of_basic_elements(elements, *sample.type), size) << sample.text;
    }
  }
}

TEST(Constructors, EveryPrefixOfALongStructIsCountedAndHashed) {
  const std::array<const Datatype*, 3> basics{&named_type(Named::c_short), &int_type(), &named_type(Named::c_double)};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    // Some members of the outer struct are the inner one, so both have checkpoints.
    Ref<Datatype> type;
    std::vector<const Datatype*> elements;
    for (int level = 0; level < 2; ++level) {
      const std::vector<const Datatype*> inner = std::exchange(elements, {});
      std::vector<const Datatype*> types(20 + random() % 80);
      std::vector<Count> lengths;
      for (const Datatype*& member : types) {
        const bool nested = type && random() % 10 == 0;
        member = nested ? type.get() : basics[random() % basics.size()];
        const std::vector<const Datatype*> one = nested ? inner : std::vector{member};
        lengths.push_back(static_cast<Count>(random() % 3));
        for (Count copy = 0; copy < lengths.back(); ++copy) elements.insert(elements.end(), one.begin(), one.end());
      }
      type = make_struct(lengths, std::vector<Bytes>(types.size()), types, plain);
    }

    Bytes size = 0;
    Fingerprint fingerprint;
    for (Count count = 1; count <= 2 * std::ssize(elements); ++count) {
      const Datatype& last = *elements[(count - 1) % elements.size()];
      ASSERT_FALSE(basic_elements_in(size + 1, *type));
      size += last.size();
      fingerprint.append(fingerprint_of(last));
      ASSERT_EQ(basic_elements_in(size, *type), count);
      ASSERT_EQ(size_of_basic_elements(count, *type), size);
      ASSERT_EQ(fingerprint_of(*type, size).hash, fingerprint.hash);
    }
  }
}

TEST(Constructors, CountsOfWholeElements) {
  EXPECT_EQ(count_in(12, int_type()), 3);
  EXPECT_FALSE(count_in(13, int_type()));
  const auto empty = make_contiguous(0, int_type(), plain);
  EXPECT_EQ(count_in(0, *empty), 0);
  EXPECT_EQ(basic_elements_in(0, *empty), 0);
  EXPECT_EQ(size_of_basic_elements(5, *empty), 0);
  EXPECT_ERROR(size_of_basic_elements(largest / 2, int_type()), count, "64 bits");
}

// Examples from the standard's chapter on datatypes.
TEST(Constructors, BoundsOfTheStandardsExamples) {
  const auto padded = struct_of(named_type(Named::c_double), named_type(Named::c_char), 8);
  EXPECT_EQ(padded->extent(), 16);
  const auto backwards = make_vector(3, 1, -2, *padded, plain);
  EXPECT_EQ(backwards->lower_bound(), -64);
  EXPECT_EQ(backwards->extent(), 80);
  const auto marked = make_contiguous(2, *make_resized(int_type(), -3, 9, plain), plain);
  EXPECT_EQ(marked->lower_bound(), -3);
  EXPECT_EQ(marked->extent(), 18);
}

TEST(Constructors, AMisalignedPartKeepsItsPadding) {
  const auto padded = struct_of(named_type(Named::c_int), named_type(Named::c_char), 4);
  EXPECT_EQ(struct_of(named_type(Named::c_char), *padded, 1)->extent(), 12);
}

TEST(Constructors, ACommittedTypeAllowsTheCountsWhoseSizeAndSpanFit) {
  constexpr Count most = std::numeric_limits<Count>::max();
  for (const Bytes size : {Bytes{0}, Bytes{1}, Bytes{24}, Bytes{1} << 40}) {
    for (const Bytes extent : {Bytes{0}, Bytes{1}, Bytes{-7}, Bytes{1} << 50, -(Bytes{3} << 60)}) {
      const auto type = make_resized(*make_contiguous(size, byte_type(), CountForm::large_count), 0, extent, plain);
      EXPECT_FALSE(type->allows(0));
      type->commit();
      const Count last = most / std::max({size, std::abs(extent), Bytes{1}});
      for (const Count count : {Count{-1}, Count{0}, Count{1}, last, last + (last < most ? 1 : 0), most}) {
        Bytes product = 0;
        const bool fits = count >= 0 && !__builtin_mul_overflow(count, size, &product) &&
                          !__builtin_mul_overflow(count, std::abs(extent), &product);
        EXPECT_EQ(type->allows(count), fits) << size << " " << extent << " " << count;
      }
    }
  }
}

TEST(Constructors, OnlyADuplicateInheritsTheCommit) {
  const auto type = make_contiguous(2, int_type(), plain);
  type->set_name("two");
  EXPECT_FALSE(make_dup(*type)->committed());
  type->commit();
  EXPECT_TRUE(make_dup(*type)->committed());
  EXPECT_FALSE(make_contiguous(1, *type, plain)->committed());
  EXPECT_EQ(type->name(), "two");
  EXPECT_EQ(make_dup(*type)->name(), "");
}

/// The combiner, then the integers, addresses and large counts.
std::vector<Counts> decoded(const Ref<Datatype>& type) {
  const Contents& contents = contents_of(*type, large, 99, 99, 99, 99);
  EXPECT_EQ(contents.datatypes.back().get(), &int_type());
  return {{static_cast<int>(contents.combiner)},
          {contents.integers.begin(), contents.integers.end()},
          contents.addresses,
          contents.large_counts};
}

TEST(Decoding, FollowsTheStandardsTables) {
  const Datatype& old = int_type();
  const Counts lengths{3, 4};
  const Counts places{10, 20};
  const auto all = [&](CountForm form) {
    return std::vector{
        decoded(make_dup(old)),
        decoded(make_contiguous(5, old, form)),
        decoded(make_vector(2, 3, 4, old, form)),
        decoded(make_hvector(2, 3, 40, old, form)),
        decoded(make_indexed(lengths, places, old, form)),
        decoded(make_hindexed(lengths, places, old, form)),
        decoded(make_indexed_block(7, places, old, form)),
        decoded(make_hindexed_block(7, places, old, form)),
        decoded(struct_of(byte_type(), old, 8, form)),
        decoded(make_subarray(places, lengths, Counts{5, 6}, ArrayOrder::c, old, form)),
        decoded(
            make_darray(6, 5, places, Ints{block, cyclic}, Ints{19, 4}, Ints{2, 3}, ArrayOrder::fortran, old, form)),
        decoded(make_resized(old, -4, 12, form)),
    };
  };
  const std::vector<std::vector<Counts>> plain_table{
      {{102}, {}, {}, {}},
      {{103}, {5}, {}, {}},
      {{104}, {2, 3, 4}, {}, {}},
      {{105}, {2, 3}, {40}, {}},
      {{106}, {2, 3, 4, 10, 20}, {}, {}},
      {{107}, {2, 3, 4}, {10, 20}, {}},
      {{108}, {2, 7, 10, 20}, {}, {}},
      {{109}, {2, 7}, {10, 20}, {}},
      {{110}, {2, 1, 1}, {0, 8}, {}},
      {{111}, {2, 10, 20, 3, 4, 5, 6, 12}, {}, {}},
      {{112}, {6, 5, 2, 10, 20, 17, 18, 19, 4, 2, 3, 15}, {}, {}},
      {{116}, {}, {-4, 12}, {}},
  };
  const std::vector<std::vector<Counts>> large_table{
      {{102}, {}, {}, {}},
      {{103}, {}, {}, {5}},
      {{104}, {}, {}, {2, 3, 4}},
      {{105}, {}, {}, {2, 3, 40}},
      {{106}, {}, {}, {2, 3, 4, 10, 20}},
      {{107}, {}, {}, {2, 3, 4, 10, 20}},
      {{108}, {}, {}, {2, 7, 10, 20}},
      {{109}, {}, {}, {2, 7, 10, 20}},
      {{110}, {}, {}, {2, 1, 1, 0, 8}},
      {{111}, {2, 12}, {}, {10, 20, 3, 4, 5, 6}},
      {{112}, {6, 5, 2, 17, 18, 19, 4, 2, 3, 15}, {}, {10, 20}},
      {{116}, {}, {}, {-4, 12}},
  };
  EXPECT_EQ(all(plain), plain_table);
  EXPECT_EQ(all(large), large_table);
}

TEST(Decoding, RefusesWhatCannotBeAnswered) {
  EXPECT_EQ(envelope_of(int_type(), plain).combiner, Combiner::named);
  EXPECT_ERROR(contents_of(int_type(), plain, 9, 9, 0, 9), type, "MPI_INT");
  const auto type = make_hvector(2, 3, 40, int_type(), plain);
  EXPECT_ERROR(contents_of(*type, plain, 1, 1, 0, 1), arg, "max_integers is 1");
  EXPECT_ERROR(contents_of(*type, plain, 2, 0, 0, 1), arg, "max_addresses is 0");
  EXPECT_ERROR(contents_of(*type, plain, 2, 1, 0, 0), arg, "max_datatypes is 0");
  const auto large_type = make_contiguous(2, int_type(), large);
  EXPECT_ERROR(envelope_of(*large_type, plain), type, "large-count");
  EXPECT_ERROR(contents_of(*large_type, large, 0, 0, 0, 1), arg, "max_large_counts is 0");
}

TEST(Constructors, BadArgumentsAreNamed) {
  const Datatype& old = int_type();
  EXPECT_ERROR(make_indexed(Counts{1, -2}, Counts{0, 4}, old, plain), arg, "array_of_blocklengths[1] is -2");
  EXPECT_ERROR(make_struct(Counts{-1}, Counts{0}, std::array{&old}, plain), arg, "array_of_blocklengths[0] is -1");

  const auto subarray = [&](Count size, Count subsize, Count start, ArrayOrder order = ArrayOrder::c) {
    make_subarray(Counts{size}, Counts{subsize}, Counts{start}, order, old, plain);
  };
  EXPECT_ERROR(make_subarray({}, {}, {}, ArrayOrder::c, old, plain), arg, "ndims is 0");
  EXPECT_ERROR(subarray(0, 0, 0), arg, "array_of_sizes[0] is 0");
  EXPECT_ERROR(subarray(4, 5, 0), arg, "array_of_subsizes[0] is 5");
  EXPECT_ERROR(subarray(4, -1, 0), arg, "array_of_subsizes[0] is -1");
  EXPECT_ERROR(subarray(4, 2, 3), arg, "array_of_starts[0] is 3");
  EXPECT_ERROR(subarray(4, 2, -1), arg, "array_of_starts[0] is -1");
  EXPECT_ERROR(subarray(4, 2, 0, std::bit_cast<ArrayOrder>(7)), arg, "order is 7");

  const auto darray = [&](int size, int rank, Count global_size, int distribution, int argument, int processes) {
    make_darray(size, rank, Counts{global_size}, Ints{distribution}, Ints{argument}, Ints{processes}, ArrayOrder::c,
                old, plain);
  };
  EXPECT_ERROR(darray(0, 0, 8, block, 4, 2), arg, "size is 0");
  EXPECT_ERROR(darray(2, 2, 8, block, 4, 2), arg, "rank is 2");
  EXPECT_ERROR(darray(2, 0, 0, block, 4, 2), arg, "array_of_gsizes[0] is 0");
  EXPECT_ERROR(darray(2, 0, 8, 99, 4, 2), arg, "array_of_distribs[0] is 99");
  EXPECT_ERROR(darray(2, 0, 8, block, 3, 2), arg, "array_of_dargs[0] is 3");
  EXPECT_ERROR(darray(2, 0, 8, cyclic, 0, 2), arg, "array_of_dargs[0] is 0");
  EXPECT_ERROR(darray(2, 0, 8, block, 4, 0), arg, "array_of_psizes[0] is 0");
  EXPECT_ERROR(darray(2, 0, 8, block, 4, 3), arg, "more processes");
}

TEST(Limits, SizesAndBoundsBeyond64BitsAreRefused) {
  const Datatype& old = int_type();
  EXPECT_EQ(make_contiguous(largest, byte_type(), large)->size(), largest);
  EXPECT_EQ(make_vector(1, 1, largest, old, large)->extent(), 4);
  EXPECT_ERROR(make_contiguous(largest / 2, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_vector(largest / 4, 2, 0, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_vector(2, 1, largest / 2, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_hvector(2, 1, largest - 4, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_indexed_block(1, Counts{largest / 2}, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_hindexed_block(1, Counts{-largest, largest - 4}, old, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_resized(old, largest, 1, large), value_too_large, "64 bits");
  EXPECT_ERROR(make_subarray(Counts{largest / 8, 4}, Counts{1, 1}, Counts{0, 0}, ArrayOrder::c, old, large),
               value_too_large, "64 bits");
}

TEST(Limits, APartUsedTwiceOnEveryLevelIsNotExpanded) {
  Ref<const Datatype> type = struct_of(byte_type(), named_type(Named::c_short), 2);
  for (int level = 0; level < 55; ++level) type = struct_of(*type, *type, type->extent() + 2 * level);
  EXPECT_EQ(type->size(), Bytes{3} << 55);
  EXPECT_EQ(basic_elements_in(type->size() - 2, *type), (Count{2} << 55) - 1);

  const std::array<char, 4> last_struct{'a', '-', 'b', 'c'};
  std::string packed(3, ' ');
  pack({address_of(&last_struct) + 4 - type->extent(), 1, type.get()}, type->size() - 3,
       std::as_writable_bytes(std::span(packed)));
  EXPECT_EQ(packed, "abc");
}

/// Each level adds a strided part, so the layout is as deep as the description.
void* nest_to_the_limit(void* /*argument*/) {
  const auto strided = make_vector(9, 1, 2, byte_type(), plain);
  Ref<const Datatype> type = strided;
  for (int depth = 1; depth < nesting_limit; ++depth) type = struct_of(*type, *strided, 18 * depth);
  EXPECT_ERROR(make_dup(*type), type, "10,000");

  const Memory memory = Random(1).bytes(18 * nesting_limit);
  Memory expected;
  for (std::size_t at = 0; at < memory.size(); at += 2) expected.push_back(memory[at]);
  Memory packed(type->size());
  pack({address_of(memory.data()), 1, type.get()}, 0, packed);
  EXPECT_TRUE(packed == expected);
  return nullptr;
}

TEST(Limits, TheDeepestNestingIsUsedAndFreedOnASmallStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{128} << 10), 0);
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, nest_to_the_limit, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(Layout, IsNormalised) {
  const Datatype& old = named_type(Named::c_double);
  const auto rows = make_hvector(1'000'000, 1, 1600, *make_vector(100, 1, 2, old, plain), plain);
  const Layout carried_on = make_resized(*rows, 0, 1'600'000'000, plain)->shape().layout;
  EXPECT_EQ((Counts{carried_on.count, carried_on.stride, carried_on.body_size}), (Counts{100'000'000, 16, 8}));

  Counts places;
  for (Count place = 0; place < 300; place += 3) places.push_back(place);
  const auto even = make_resized(*make_indexed_block(2, places, old, plain), 0, 2400, plain);
  EXPECT_EQ(even->shape().layout.list, nullptr);

  places[1] = 1;
  const auto with_neighbours = make_indexed_block(1, places, old, plain);
  EXPECT_EQ(with_neighbours->shape().layout.list->run_size, 8);
}

Counts numbers_of(const Shape& shape) {
  const Layout& layout = shape.layout;
  Counts numbers{shape.size,    shape.true_lower_bound, shape.true_extent, shape.lower_bound, shape.extent,
                 layout.offset, layout.count,           layout.stride,     layout.body_size};
  if (!layout.list) return numbers;
  numbers.push_back(layout.list->run_size);
  numbers.insert(numbers.end(), layout.list->run_offsets.begin(), layout.list->run_offsets.end());
  numbers.insert(numbers.end(), layout.list->starts.begin(), layout.list->starts.end());
  return numbers;
}

// An indexed datatype of runs is built for the whole list at once, and a struct one block at a time.
TEST(Layout, OfAnIndexedListIsThatOfTheSameStruct) {
  const auto padded = make_resized(int_type(), -4, 12, plain);
  const auto shifted = make_hindexed_block(2, Counts{8}, int_type(), plain);
  const auto backwards = make_resized(int_type(), 0, -4, plain);
  const std::array<const Datatype*, 4> olds{&int_type(), padded.get(), shifted.get(), backwards.get()};
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const Datatype& old = *olds[random() % olds.size()];
    const bool one_length = random() % 2 == 0;
    const unsigned touching_in_eight = random() % 9;
    const unsigned spread = 1 + random() % 3 * 10;
    Counts lengths(1 + random() % 100, 1 + static_cast<Count>(random() % 2));
    Counts places;
    Counts offsets;
    for (Count place = -5; Count & length : lengths) {
      if (!one_length) length = static_cast<Count>(random() % 4);
      places.push_back(place);
      offsets.push_back(place * old.extent());
      place += random() % 8 < touching_in_eight ? length : 4 - static_cast<Count>(random() % spread);
    }
    const auto indexed =
        one_length ? make_indexed_block(lengths[0], places, old, plain) : make_indexed(lengths, places, old, plain);
    const auto expected = make_struct(lengths, offsets, std::vector(lengths.size(), &old), plain);
    ASSERT_EQ(numbers_of(indexed->shape()), numbers_of(expected->shape())) << "seed " << seed;
  }
}

}  // namespace
}  // namespace starling::datatype
