// Every predefined operation on every type that the standard allows it, and operations on their own.
#include "collective/operation.hpp"

#include <cmath>
#include <complex>
#include <type_traits>

#include "collective/call.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

template <typename Value, typename Index = int>
struct Located {
  bool operator==(const Located&) const = default;

  Value value;
  Index index;
};

/// Operands are such that every grouping of up to 16 of them gives exactly the same result, with no signed overflow.
template <typename T>
T random_operand(MPI_Op op, int rank, Random& random) {
  const int small = op != MPI_PROD ? random.between(-7, 7) : rank < 3 ? random.between(-3, 3) : random.below(2) * 2 - 1;
  if constexpr (std::is_same_v<T, bool>) {
    return small > 0;
  } else if constexpr (std::is_integral_v<T>) {
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
      return random.one_in(3) ? 0 : T(T{1} << random.below(sizeof(T) * 8 - 1));
    return static_cast<T>(std::is_signed_v<T> && (op == MPI_SUM || op == MPI_PROD) ? small : random.next());
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(small) / 2;
  } else if constexpr (requires(T complex) { complex.imag(); }) {
    return T(small, random.below(2));
  } else {
    return {static_cast<decltype(T::value)>(small % 3), static_cast<decltype(T::index)>(random.below(100))};
  }
}

template <typename T>
T combine(MPI_Op op, T left, T right) {
  if constexpr (std::is_integral_v<T>) {
    const auto a = static_cast<std::uint64_t>(+left);
    const auto b = static_cast<std::uint64_t>(+right);
    if (op == MPI_MAX || op == MPI_MIN) return (left < right) == (op == MPI_MIN) ? left : right;
    if (op == MPI_SUM || op == MPI_PROD) return static_cast<T>(op == MPI_SUM ? a + b : a * b);
    if (op == MPI_LAND || op == MPI_LOR) return op == MPI_LAND ? a && b : a || b;
    if (op == MPI_LXOR) return !a != !b;
    return static_cast<T>(op == MPI_BAND ? a & b : op == MPI_BOR ? a | b : a ^ b);
  } else if constexpr (requires { left + right; }) {
    if constexpr (std::is_floating_point_v<T>) {
      if (op == MPI_MAX || op == MPI_MIN) return (left < right) == (op == MPI_MIN) ? left : right;
    }
    return op == MPI_SUM ? left + right : left * right;
  } else {
    if (left.value == right.value) return {left.value, std::min(left.index, right.index)};
    return (left.value < right.value) == (op == MPI_MINLOC) ? left : right;
  }
}

/// A C++ type's arithmetic, for code that does not know the type.
struct Arithmetic {
  std::size_t size;
  void (*draw)(void* value, MPI_Op op, int rank, Random& random);
  void (*accumulate)(void* total, MPI_Op op, const void* value);
  bool (*equal)(const void* left, const void* right);
};

template <typename T>
constexpr Arithmetic arithmetic = {
    sizeof(T),
    [](void* value, MPI_Op op, int rank, Random& random) {
      *static_cast<T*>(value) = random_operand<T>(op, rank, random);
    },
    [](void* total, MPI_Op op, const void* value) {
      *static_cast<T*>(total) = combine(op, *static_cast<T*>(total), *static_cast<const T*>(value));
    },
    [](const void* left, const void* right) { return *static_cast<const T*>(left) == *static_cast<const T*>(right); },
};

void expect_fold(const Arithmetic& element, MPI_Datatype type, MPI_Op op, Random& shared) {
  // Long enough for a vector loop and its remainder.
  const int count = shared.between(65, 200);
  const auto operands = [&, data = shared.split()](int rank) {
    Random random = data.branch(rank);
    Bytes values(count * element.size);
    for (int i = 0; i < count; ++i) element.draw(&values[i * element.size], op, rank, random);
    return values;
  };
  const auto expect_result = [&](const Bytes& result, int ranks) {
    Bytes total = operands(0);
    for (int rank = 1; rank < ranks; ++rank) {
      const Bytes values = operands(rank);
      for (std::size_t at = 0; at < total.size(); at += element.size) element.accumulate(&total[at], op, &values[at]);
    }
    for (std::size_t at = 0; at < total.size(); at += element.size) expect(element.equal(&result[at], &total[at]));
  };

  Storage result(operands(1));
  MPI_Reduce_local(Storage(operands(0)).data(), result.data(), count, type, op);
  expect_result(result.contents(), 2);
  MPI_Allreduce(Storage(operands(world_rank())).data(), result.data(), count, type, op, MPI_COMM_WORLD);
  expect_result(result.contents(), world_size());
}

void expect_folds(const Arithmetic& element, const std::vector<MPI_Datatype>& types, const std::vector<MPI_Op>& ops) {
  Random shared = shared_random();
  for (MPI_Datatype type : types) {
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    MPI_Type_get_name(type, name, &length);
    for (std::size_t i = 0; i < ops.size(); ++i) {
      SCOPED_TRACE(testing::Message() << name << ", operation " << i << " of the list");
      expect_fold(element, type, ops[i], shared);
    }
  }
}

TEST(CollectiveOperation, OnCIntegers) {
  const std::vector<MPI_Op> ops = {MPI_SUM, MPI_PROD, MPI_MAX,  MPI_MIN, MPI_BAND,
                                   MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
  expect_folds(arithmetic<std::int8_t>, {MPI_INT8_T, MPI_SIGNED_CHAR}, ops);
  expect_folds(arithmetic<std::int16_t>, {MPI_INT16_T, MPI_SHORT}, ops);
  expect_folds(arithmetic<std::int32_t>, {MPI_INT32_T, MPI_INT}, ops);
  expect_folds(arithmetic<std::int64_t>, {MPI_INT64_T, MPI_LONG_LONG}, ops);
  expect_folds(arithmetic<long>, {MPI_LONG}, ops);
  expect_folds(arithmetic<std::uint8_t>, {MPI_UINT8_T, MPI_UNSIGNED_CHAR}, ops);
  expect_folds(arithmetic<std::uint16_t>, {MPI_UINT16_T, MPI_UNSIGNED_SHORT}, ops);
  expect_folds(arithmetic<std::uint32_t>, {MPI_UINT32_T, MPI_UNSIGNED}, ops);
  expect_folds(arithmetic<std::uint64_t>, {MPI_UINT64_T, MPI_UNSIGNED_LONG_LONG}, ops);
  expect_folds(arithmetic<unsigned long>, {MPI_UNSIGNED_LONG}, ops);
}

TEST(CollectiveOperation, OnOtherIntegers) {
  const std::vector<MPI_Op> ops = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_BAND, MPI_BOR, MPI_BXOR};
  expect_folds(arithmetic<std::int8_t>, {MPI_INTEGER1}, ops);
  expect_folds(arithmetic<std::int16_t>, {MPI_INTEGER2}, ops);
  expect_folds(arithmetic<std::int32_t>, {MPI_INTEGER4, MPI_INTEGER}, ops);
  expect_folds(arithmetic<std::int64_t>, {MPI_INTEGER8, MPI_COUNT, MPI_OFFSET}, ops);
  expect_folds(arithmetic<MPI_Aint>, {MPI_AINT}, ops);
  expect_folds(arithmetic<std::uint8_t>, {MPI_BYTE}, {MPI_BAND, MPI_BOR, MPI_BXOR});
}

TEST(CollectiveOperation, OnTruthValues) {
  expect_folds(arithmetic<bool>, {MPI_C_BOOL, MPI_CXX_BOOL}, {MPI_LAND, MPI_LOR, MPI_LXOR});
  const int truths[] = {1, world_rank() == 0, 0};
  std::vector<int> result(3);
  MPI_Allreduce(truths, result.data(), 3, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD);
  expect_equal(result, {1, 1, 0});
  MPI_Allreduce(truths, result.data(), 3, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD);
  expect_equal(result, {1, world_size() == 1, 0});
  MPI_Allreduce(truths, result.data(), 3, MPI_LOGICAL, MPI_LXOR, MPI_COMM_WORLD);
  expect_equal(result, {world_size() % 2, 1, 0});
}

TEST(CollectiveOperation, OnRealAndComplexNumbers) {
  std::vector<MPI_Op> ops = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN};
  expect_folds(arithmetic<float>, {MPI_FLOAT, MPI_REAL, MPI_REAL4}, ops);
  expect_folds(arithmetic<double>, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}, ops);
  expect_folds(arithmetic<long double>, {MPI_LONG_DOUBLE}, ops);
  ops.resize(2);
  expect_folds(arithmetic<std::complex<float>>, {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8},
               ops);
  expect_folds(arithmetic<std::complex<double>>,
               {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}, ops);
  expect_folds(arithmetic<std::complex<long double>>, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}, ops);
}

TEST(CollectiveOperation, OnValuesWithIndices) {
  const std::vector<MPI_Op> ops = {MPI_MAXLOC, MPI_MINLOC};
  expect_folds(arithmetic<Located<short>>, {MPI_SHORT_INT}, ops);
  expect_folds(arithmetic<Located<int>>, {MPI_2INT, MPI_2INTEGER}, ops);
  expect_folds(arithmetic<Located<long>>, {MPI_LONG_INT}, ops);
  expect_folds(arithmetic<Located<float>>, {MPI_FLOAT_INT}, ops);
  expect_folds(arithmetic<Located<double>>, {MPI_DOUBLE_INT}, ops);
  expect_folds(arithmetic<Located<long double>>, {MPI_LONG_DOUBLE_INT}, ops);
  expect_folds(arithmetic<Located<float, float>>, {MPI_2REAL}, ops);
  expect_folds(arithmetic<Located<double, double>>, {MPI_2DOUBLE_PRECISION}, ops);
}

TEST(CollectiveOperation, AppliesLocallyWithTheInputOnTheLeft) {
  Random random = own_random();
  for (int round = 0; round < 100; ++round) {
    const Operation operation = Operation::random(random);
    SCOPED_TRACE(operation.name);
    int commutes = -1;
    MPI_Op_commutative(*operation.handle, &commutes);
    expect_equal(commutes != 0, operation.commutes);

    Memory left(operation.layout, random.magnitude(1000));
    Memory right(operation.layout, left.count());
    Bytes expected = right.read();
    operation.apply(left.read(), expected);
    EITHER(round % 2 == 1, MPI_Reduce_local, left.address(), BUFFER(right), *operation.handle);
    right.verify(expected);
    left.verify();
  }
}

TEST(CollectiveOperation, MayBeFreedWithItsDatatypeWhileInUse) {
  MPI_User_function* keep_left = [](void* left, void* right, int* count, MPI_Datatype*) {
    std::memcpy(right, left, *count * sizeof(int[2]));
  };
  MPI_Op op;
  MPI_Datatype type;
  MPI_Op_create(keep_left, 0, &op);
  MPI_Type_contiguous(2, MPI_INT, &type);
  MPI_Type_commit(&type);
  std::vector<int> values(20'000, world_rank() + 5);
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values.data(), 10'000, type, op, MPI_COMM_WORLD, &request);
  MPI_Op_free(&op);
  MPI_Type_free(&type);
  finish(request);
  expect(values == std::vector(20'000, 5));
}

constexpr int distinct_sums = 37;

/// A sum whose rounding depends on the grouping. Elements with equal terms must get equal results.
std::vector<double> inexact_sums(int count, Form form, bool rooted, Placement placement) {
  std::vector<double> values(count);
  Random random = own_random();
  for (int i = 0; i < count; ++i) {
    values[i] = i < distinct_sums ? std::ldexp(random.between(-999'999, 999'999) / 7.0, random.below(8))
                                  : values[i - distinct_sums];
  }
  Array terms(values, placement);
  Array sums(std::vector<double>(count), placement);
  MPI_Request request = MPI_REQUEST_NULL;
  const int root = count % world_size();
  if (rooted) {
    IN_FORM(MPI_Reduce, MPI_Ireduce, terms.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
  } else {
    IN_FORM(MPI_Allreduce, MPI_Iallreduce, terms.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (form.timing == Timing::persistent) MPI_Start(&request);
  finish(request);
  if (rooted) MPI_Bcast(sums.data(), count, MPI_DOUBLE, root, MPI_COMM_WORLD);
  return sums.get();
}

TEST(CollectiveOperation, FloatingPointSumsHaveTheSameBitsForAnyRankCountAndForm) {
  ONLY_ON_STARLING();
  std::vector<double> reference = inexact_sums(distinct_sums, {Timing::blocking}, false, {MemoryKind::system});
  MPI_Bcast(reference.data(), distinct_sums, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  for (const int count : {1, 6, 100, 3001, 40'000, 200'003}) {
    for (const Form form : forms) {
      if (form.timing == Timing::persistent && MPI_VERSION < 4) continue;
      SCOPED_TRACE(testing::Message() << count << " elements, " << form.name());
      const std::vector<double> sums = inexact_sums(count, form, form.large, next_placement(count * sizeof(double)));
      for (int i = 0; i < count; ++i) expect(sums[i] == reference[i % distinct_sums]);
    }
  }
}

}  // namespace
}  // namespace mpi_test
