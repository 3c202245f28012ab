#include "datatype/reduction.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "datatype/numbers.hpp"
#include "datatype/predefined.hpp"
#include "model.hpp"

namespace starling::datatype {
namespace {

using enum Named;
using enum Operator;

constexpr std::array all_operators{sum,          min,          max,         product,    bitwise_and,
                                   bitwise_or,   bitwise_xor,  logical_and, logical_or, logical_xor,
                                   min_location, max_location, replace,     no_op};

using Operators = std::vector<Operator>;

/// What one kind of element means, in the plainest terms.
struct Meaning {
  Bytes size;
  void (*generate)(Random& random, std::byte* element);
  void (*apply)(Operator which, const std::byte* left, const std::byte* right, std::byte* result);
};

template <typename T>
constexpr Meaning as_integer{
    sizeof(T),
    [](Random& random, std::byte* element) {
      // Some are zero, and some have only their top bit set, which a logical operation must not lose.
      store(element, load<T>(random.bytes(sizeof(T)).data()));
      if (random.one_in(2)) store(element, static_cast<T>(Uint128{random.one_in(2)} << (8 * sizeof(T) - 1)));
    },
    [](Operator which, const std::byte* left, const std::byte* right, std::byte* result) {
      const T a = load<T>(left);
      const T b = load<T>(right);
      Uint128 wide = 0;
      if (which == sum) wide = static_cast<Uint128>(a) + static_cast<Uint128>(b);
      if (which == product) wide = static_cast<Uint128>(a) * static_cast<Uint128>(b);
      if (which == min) wide = +std::min(a, b);
      if (which == max) wide = +std::max(a, b);
      if (which == bitwise_and) wide = a & b;
      if (which == bitwise_or) wide = a | b;
      if (which == bitwise_xor) wide = a ^ b;
      if (which == logical_and) wide = a && b;
      if (which == logical_or) wide = a || b;
      if (which == logical_xor) wide = !a != !b;
      store(result, static_cast<T>(wide));
    },
};

template <typename T>
void generate_real(Random& random, std::byte* element) {
  store(element, static_cast<T>(static_cast<decltype(T() * 1.0F)>(random.between(-999, 999)) / 37));
}

template <typename T>
constexpr Meaning as_real{
    sizeof(T),
    generate_real<T>,
    [](Operator which, const std::byte* left, const std::byte* right, std::byte* result) {
      const T a = load<T>(left);
      const T b = load<T>(right);
      if (which == sum) store(result, static_cast<T>(a + b));
      if (which == product) store(result, static_cast<T>(a * b));
      if (which == min) store(result, std::min(a, b));
      if (which == max) store(result, std::max(a, b));
    },
};

template <typename T>
constexpr Meaning as_complex{
    2 * sizeof(T),
    [](Random& random, std::byte* element) {
      generate_real<T>(random, element);
      generate_real<T>(random, element + sizeof(T));
    },
    [](Operator which, const std::byte* left, const std::byte* right, std::byte* result) {
      const auto [a, b] = load<std::array<T, 2>>(left);
      const auto [c, d] = load<std::array<T, 2>>(right);
      store(result, static_cast<T>(which == sum ? a + c : a * c - b * d));
      store(result + sizeof(T), static_cast<T>(which == sum ? b + d : a * d + b * c));
    },
};

template <typename Value, typename Index>
constexpr Meaning as_pair{
    sizeof(Value) + sizeof(Index),
    [](Random& random, std::byte* element) {
      store(element, static_cast<Value>(random.between(-1, 1)));
      store(element + sizeof(Value), static_cast<Index>(random.between(-300, 300)));
    },
    [](Operator which, const std::byte* left, const std::byte* right, std::byte* result) {
      const auto u = load<Value>(left);
      const auto v = load<Value>(right);
      const auto i = load<Index>(left + sizeof(Value));
      const auto j = load<Index>(right + sizeof(Value));
      const Value w = which == min_location ? std::min(u, v) : std::max(u, v);
      store(result, w);
      store(result + sizeof(Value), u == v ? std::min(i, j) : (w == u ? i : j));
    },
};

/// At lengths around the vector loops' block, at odd addresses, and with the result in each of its three places.
void check_operation(const Datatype& type, const Meaning& meaning, Operator which) {
  const Reduction reduction(named_operation(which), type);
  ASSERT_EQ(reduction.unit(), meaning.size);
  Random random(type.handle());
  for (const Count count : {0, 1, 3, 16, 31, 128, 300}) {
    const Bytes size = count * meaning.size;
    const Bytes left = random.between(1, 16);
    const Bytes right = left + size + random.between(1, 16);
    const Bytes apart = right + size + random.between(1, 16);
    Memory start = random.bytes(apart + size + 16);
    for (Bytes at = 0; at < size; at += meaning.size) {
      meaning.generate(random, &start[left + at]);
      meaning.generate(random, &start[right + at]);
    }
    for (const Bytes result : {left, right, apart}) {
      Memory expected = start;
      for (Bytes at = 0; at < size; at += meaning.size) {
        meaning.apply(which, &start[left + at], &start[right + at], &expected[result + at]);
      }
      Memory actual = start;
      reduction.combine(&actual[left], &actual[right], &actual[result], size);
      ASSERT_TRUE(actual == expected) << named_operation(which).name() << " on " << count << " of " << type.name();
    }
  }
}

void check_type(const Datatype& type, const Meaning& meaning, const Operators& valid) {
  for (const Operator which : all_operators) {
    if (std::find(valid.begin(), valid.end(), which) != valid.end()) {
      check_operation(type, meaning, which);
    } else {
      EXPECT_ERROR(Reduction(named_operation(which), type), op, named_operation(which).name()) << type.name();
    }
  }
}

TEST(Reduction, EveryOperationOnEveryNamedDatatype) {
  int checked = 0;
  const auto check = [&](const Operators& valid, const Meaning& meaning, std::initializer_list<Named> types) {
    for (const Named which : types) check_type(named_type(which), meaning, valid);
    checked += static_cast<int>(types.size());
  };
  const Operators c_integer{sum,        product,     min,         max,        bitwise_and,
                            bitwise_or, bitwise_xor, logical_and, logical_or, logical_xor};
  check(c_integer, as_integer<char>, {c_char});
  check(c_integer, as_integer<std::int8_t>, {signed_char, int8});
  check(c_integer, as_integer<std::int16_t>, {c_short, int16});
  check(c_integer, as_integer<std::int32_t>, {c_int, int32});
  check(c_integer, as_integer<std::int64_t>, {c_long, long_long, int64, aint, offset, count});
  check(c_integer, as_integer<std::uint8_t>, {unsigned_char, uint8});
  check(c_integer, as_integer<std::uint16_t>, {unsigned_short, uint16});
  check(c_integer, as_integer<std::uint32_t>, {c_unsigned, uint32});
  check(c_integer, as_integer<std::uint64_t>, {unsigned_long, unsigned_long_long, uint64});

  const Operators other_integer{sum, product, min, max, bitwise_and, bitwise_or, bitwise_xor};
  check(other_integer, as_integer<std::int8_t>, {integer1});
  check(other_integer, as_integer<std::int16_t>, {integer2});
  check(other_integer, as_integer<std::int32_t>, {integer, integer4});
  check(other_integer, as_integer<std::int64_t>, {integer8});
  check(other_integer, as_integer<Int128>, {integer16});

  const Operators logic{logical_and, logical_or, logical_xor};
  check(logic, as_integer<std::int8_t>, {c_bool, cxx_bool, logical1});
  check(logic, as_integer<std::int16_t>, {logical2});
  check(logic, as_integer<std::int32_t>, {logical, logical4});
  check(logic, as_integer<std::int64_t>, {logical8});
  check(logic, as_integer<Int128>, {logical16});

  const Operators ordered{sum, product, min, max};
  check(ordered, as_real<Half>, {real2, c_float16});
  check(ordered, as_real<Bfloat>, {bfloat16});
  check(ordered, as_real<float>, {c_float, real, real4});
  check(ordered, as_real<double>, {c_double, double_precision, real8});
  check(ordered, as_real<long double>, {long_double});
  check(ordered, as_real<Quad>, {real16});

  const Operators arithmetic{sum, product};
  check(arithmetic, as_complex<Half>, {complex4, c_short_float_complex, cxx_short_float_complex});
  check(arithmetic, as_complex<float>, {c_float_complex, cxx_float_complex, complex, complex8});
  check(arithmetic, as_complex<double>, {c_double_complex, cxx_double_complex, double_complex, complex16});
  check(arithmetic, as_complex<long double>, {c_long_double_complex, cxx_long_double_complex});
  check(arithmetic, as_complex<Quad>, {complex32});

  const Operators locations{min_location, max_location};
  check(locations, as_pair<short, int>, {short_int});
  check(locations, as_pair<int, int>, {two_int, two_integer});
  check(locations, as_pair<long, int>, {long_int});
  check(locations, as_pair<float, int>, {float_int});
  check(locations, as_pair<double, int>, {double_int});
  check(locations, as_pair<long double, int>, {long_double_int});
  check(locations, as_pair<float, float>, {two_real});
  check(locations, as_pair<double, double>, {two_double_precision});

  check({bitwise_and, bitwise_or, bitwise_xor}, as_integer<std::uint8_t>, {byte});
  check({}, {}, {wchar, character, packed});
  EXPECT_EQ(checked, std::ssize(named_types) - std::count(named_types.begin(), named_types.end(), nullptr));
}

TEST(Reduction, DatatypesMadeOfOnePredefinedDatatype) {
  const Operators locations{min_location, max_location};
  check_type(*make_contiguous(1, named_type(two_int), CountForm::plain), as_pair<int, int>, locations);
  check_type(*make_dup(named_type(short_int)), as_pair<short, int>, locations);
  check_type(f90_complex(10, undefined), as_complex<double>, {sum, product});

  const auto strided = make_vector(3, 1, 2, named_type(c_float), CountForm::plain);
  const auto floats_and = [&](Count count, const Datatype& other) {
    return make_struct(std::array<Count, 2>{2, count}, std::array<Bytes, 2>{0, 64},
                       std::array<const Datatype*, 2>{strided.get(), &other}, CountForm::plain);
  };
  check_type(*floats_and(1, named_type(c_float)), as_real<float>, {sum, product, min, max});
  check_type(*floats_and(0, named_type(c_int)), as_real<float>, {sum, product, min, max});
  EXPECT_ERROR(Reduction(named_operation(sum), *floats_and(1, named_type(c_int))), op, "mixes");
  EXPECT_ERROR(Reduction(named_operation(bitwise_or), *strided), op, "MPI_FLOAT");

  const auto empty = make_contiguous(0, named_type(c_int), CountForm::plain);
  EXPECT_EQ(Reduction(named_operation(sum), *empty).unit(), 1);
}

TEST(Reduction, LocalLeavesTheGapsAlone) {
  struct Pair {
    double value;
    int index;
    int gap;
    bool operator==(const Pair&) const = default;
  };
  std::vector<Pair> in;
  std::vector<Pair> inout;
  std::vector<Pair> expected;
  for (int index = 0; index < 2000; ++index) {
    in.push_back({index % 2 * 2.0, index, -1});
    inout.push_back({1, -index, index});
    expected.push_back(index % 2 == 0 ? inout.back() : Pair{2, index, index});
  }
  const Datatype* type = &named_type(double_int);
  reduce_local({address_of(in.data()), 2000, type}, {address_of(inout.data()), 2000, type},
               named_operation(max_location));
  EXPECT_TRUE(inout == expected);

  const int three = 3;
  int five = 5;
  type = &named_type(c_int);
  reduce_local({address_of(&three), 1, type}, {address_of(&five), 1, type}, named_operation(product));
  EXPECT_EQ(five, 15);
}

TEST(Operation, IsFoundByItsHandleAlone) {
  for (const Operator which : all_operators) {
    EXPECT_EQ(named_operation(which).handle(), static_cast<base::Handle>(which));
    EXPECT_EQ(named_operation(which).commutative(), which != replace && which != no_op);
  }
  EXPECT_EQ(find_named_operation(null_operation_handle), nullptr);
  EXPECT_EQ(find_named_operation(0), nullptr);
}

}  // namespace
}  // namespace starling::datatype
