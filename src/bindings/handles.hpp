// From users' handles to objects and back. A handle is only ever compared and looked up, never followed.
#pragma once

#include <cstdint>

#include "base/handle_table.hpp"
#include "bindings/abi.hpp"
#include "bindings/argument.hpp"
#include "comm/world.hpp"
#include "datatype/datatype.hpp"
#include "datatype/operation.hpp"
#include "message/probe.hpp"
#include "message/request.hpp"

namespace starling::bindings {

using comm::Communicator;
using comm::ErrorHandler;
using comm::Info;
using datatype::Datatype;
using datatype::Operation;
using job::Group;
using message::Message;
using message::Request;

/// What there is to know about one kind of handle.
struct Species {
  base::Kind kind;
  ErrorClass error_class;
  base::Handle null;
  const char* null_name;
  const char* noun;
};

/// For each class of object: its handle's C type, its Species, and how to find a predefined one.
template <typename T>
struct Handles;

template <>
struct Handles<Communicator> {
  using CHandle = MPI_Comm;
  static constexpr Species species{base::Kind::communicator, ErrorClass::comm, 256, "MPI_COMM_NULL", "communicator"};
  static Communicator* predefined(std::uint64_t handle) { return comm::find_predefined_communicator(handle); }
};

template <>
struct Handles<Datatype> {
  using CHandle = MPI_Datatype;
  static constexpr Species species{base::Kind::datatype, ErrorClass::type, datatype::null_type_handle,
                                   "MPI_DATATYPE_NULL", "datatype"};
  static Datatype* predefined(std::uint64_t handle) { return datatype::find_named_type(handle); }
};

template <>
struct Handles<ErrorHandler> {
  using CHandle = MPI_Errhandler;
  static constexpr Species species{base::Kind::error_handler, ErrorClass::errhandler, 320, "MPI_ERRHANDLER_NULL",
                                   "error handler"};
  static ErrorHandler* predefined(std::uint64_t handle) { return ErrorHandler::find_predefined(handle); }
};

template <>
struct Handles<Group> {
  using CHandle = MPI_Group;
  static constexpr Species species{base::Kind::group, ErrorClass::group, 264, "MPI_GROUP_NULL", "group"};
  static Group* predefined(std::uint64_t handle) {
    return handle == comm::empty_group_handle ? &comm::empty_group() : nullptr;
  }
};

/// Programs read values into arrays of MPI_MAX_INFO_VAL characters.
inline constexpr std::size_t longest_fact = Abi::info_value_size - 2;

template <>
struct Handles<Info> {
  using CHandle = MPI_Info;
  static constexpr Species species{base::Kind::info, ErrorClass::info, 304, "MPI_INFO_NULL", "info object"};
  static Info* predefined(std::uint64_t handle) {
    return handle == Info::environment_handle ? &Info::environment(longest_fact) : nullptr;
  }
};

template <>
struct Handles<Message> {
  using CHandle = MPI_Message;
  static constexpr Species species{base::Kind::message, ErrorClass::request, 296, "MPI_MESSAGE_NULL", "message"};
  static Message* predefined(std::uint64_t handle) {
    return handle == Message::from_no_process().handle() ? &Message::from_no_process() : nullptr;
  }
};

template <>
struct Handles<Operation> {
  using CHandle = MPI_Op;
  static constexpr Species species{base::Kind::operation, ErrorClass::op, datatype::null_operation_handle,
                                   "MPI_OP_NULL", "operation"};
  static Operation* predefined(std::uint64_t handle) { return datatype::find_named_operation(handle); }
};

template <>
struct Handles<Request> {
  using CHandle = MPI_Request;
  static constexpr Species species{base::Kind::request, ErrorClass::request, 384, "MPI_REQUEST_NULL", "request"};
  static Request* predefined(std::uint64_t) { return nullptr; }
};

template <typename T>
using CHandle = typename Handles<T>::CHandle;

template <typename T>
CHandle<T> null_handle() {
  return Abi::encode_handle<CHandle<T>>(Handles<T>::species.null);
}

/// The object must be predefined or published.
template <typename T>
CHandle<T> handle_of(const T& object) {
  return Abi::encode_handle<CHandle<T>>(object.handle());
}

/// Null for the null handle, a freed one and garbage.
template <typename T>
[[gnu::always_inline]] inline T* find_object(CHandle<T> handle) {
  const std::uint64_t value = Abi::decode_handle(handle);
  if (T* object = Handles<T>::predefined(value)) return object;
  return static_cast<T*>(base::HandleTable::of(Handles<T>::species.kind).find(value));
}

[[noreturn, gnu::cold]] void refuse_handle(const Species& species, Name name, std::uint64_t bits, bool null);
[[noreturn, gnu::cold]] void refuse_to_free(const Species& species, Name name);

template <typename T>
[[gnu::always_inline]] inline T& to_object(Argument<CHandle<T>> handle) {
  T* object = find_object<T>(handle.value);
  if (!object) {
    refuse_handle(Handles<T>::species, handle.name(), Abi::bits_of(handle.value), handle.value == null_handle<T>());
  }
  return *object;
}

template <typename T>
[[gnu::always_inline]] inline T* to_object_or_null(Argument<CHandle<T>> handle) {
  return handle.value == null_handle<T>() ? nullptr : &to_object<T>(handle);
}

/// Where the user is to get a handle. It holds the null handle until then, and so after a failure.
template <typename T>
class NewHandle {
 public:
  explicit NewHandle(Argument<CHandle<T>*> place) : place_(not_null(place)) { *place_ = null_handle<T>(); }

  /// Whether there is an object.
  [[gnu::always_inline]] bool set_if(Ref<const T> object) const {
    if (!object) [[unlikely]] {
      return false;
    }
    *place_ = Abi::encode_handle<CHandle<T>>(base::HandleTable::publish(std::move(object)));
    return true;
  }
  [[gnu::always_inline]] void operator=(Ref<const T> object) const { set_if(std::move(object)); }

  /// Null until it is set.
  [[nodiscard]] T* object() const { return find_object<T>(*place_); }

 private:
  CHandle<T>* place_;
};

/// A user's variable that holds a handle, for a call that may take it away.
template <typename T>
class HeldHandle {
 public:
  explicit HeldHandle(Argument<CHandle<T>*> place)
      : place_(not_null(place)), object_(to_object<T>({*place_, place.parameter})) {}

  T& operator*() const { return *object_; }
  T* operator->() const { return object_.get(); }

  void free() const {
    *place_ = null_handle<T>();
    // An attribute's delete function may have freed a copy of the handle.
    if (base::HandleTable::publications(*object_) > 0) base::HandleTable::withdraw(*object_);
  }

 private:
  CHandle<T>* place_;
  Ref<T> object_;
};

template <typename T>
HeldHandle<T> freeable(HeldHandle<T> handle, const char* parameter) {
  bool lasting = handle->predefined();
  if constexpr (std::same_as<T, Datatype>) lasting = !handle->derived();
  if (lasting) refuse_to_free(Handles<T>::species, {parameter});
  return handle;
}

[[noreturn, gnu::cold]] void refuse_communicator(Name name, bool inter);

/// An inter-communicator if `inter`, and otherwise an intra-communicator.
inline Communicator& of_sort(bool inter, Communicator& communicator, const char* parameter) {
  if (communicator.inter() != inter) refuse_communicator({parameter}, communicator.inter());
  return communicator;
}

}  // namespace starling::bindings
