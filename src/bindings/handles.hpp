// Converts users' handles to objects and back. A handle is only ever compared and looked up, never dereferenced.
#pragma once

#include <cstdint>

#include "base/handle_table.hpp"
#include "bindings/abi.hpp"
#include "bindings/argument.hpp"
#include "comm/world.hpp"
#include "datatype/datatype.hpp"
#include "datatype/operation.hpp"
#include "pt2pt/probe.hpp"
#include "request/request.hpp"

namespace starling::bindings {

using comm::Communicator;
using comm::ErrorHandler;
using comm::Info;
using datatype::Datatype;
using datatype::Operation;
using job::Group;
using pt2pt::MatchedMessage;
using request::Request;

/// Describes one kind of handle.
struct HandleInfo {
  base::Kind kind;
  ErrorClass error_class;
  base::Handle null;
  const char* null_name;
  const char* noun;
};

/// For each class of object: its handle's C type, its HandleInfo, and how to find a predefined one.
template <typename T>
struct Handles;

template <>
struct Handles<Communicator> {
  using CHandle = MPI_Comm;
  static constexpr HandleInfo info{base::Kind::communicator, ErrorClass::comm, 256, "MPI_COMM_NULL", "communicator"};
  static Communicator* predefined(std::uint64_t handle) { return comm::find_predefined_communicator(handle); }
};

template <>
struct Handles<Datatype> {
  using CHandle = MPI_Datatype;
  static constexpr HandleInfo info{base::Kind::datatype, ErrorClass::type, datatype::null_type_handle,
                                   "MPI_DATATYPE_NULL", "datatype"};
  static Datatype* predefined(std::uint64_t handle) { return datatype::find_named_type(handle); }
};

template <>
struct Handles<ErrorHandler> {
  using CHandle = MPI_Errhandler;
  static constexpr HandleInfo info{base::Kind::error_handler, ErrorClass::errhandler, 320, "MPI_ERRHANDLER_NULL",
                                   "error handler"};
  static ErrorHandler* predefined(std::uint64_t handle) { return ErrorHandler::find_predefined(handle); }
};

template <>
struct Handles<Group> {
  using CHandle = MPI_Group;
  static constexpr HandleInfo info{base::Kind::group, ErrorClass::group, 264, "MPI_GROUP_NULL", "group"};
  static Group* predefined(std::uint64_t handle) {
    return handle == comm::empty_group_handle ? &comm::empty_group() : nullptr;
  }
};

/// Programs read values into arrays of MPI_MAX_INFO_VAL characters.
inline constexpr std::size_t max_info_value_length = Abi::info_value_size - 2;

template <>
struct Handles<Info> {
  using CHandle = MPI_Info;
  static constexpr HandleInfo info{base::Kind::info, ErrorClass::info, 304, "MPI_INFO_NULL", "info object"};
  static Info* predefined(std::uint64_t handle) {
    return handle == Info::environment_handle ? &Info::environment(max_info_value_length) : nullptr;
  }
};

template <>
struct Handles<MatchedMessage> {
  using CHandle = MPI_Message;
  static constexpr HandleInfo info{base::Kind::message, ErrorClass::request, 296, "MPI_MESSAGE_NULL", "message"};
  static MatchedMessage* predefined(std::uint64_t handle) {
    return handle == MatchedMessage::from_no_process().handle() ? &MatchedMessage::from_no_process() : nullptr;
  }
};

template <>
struct Handles<Operation> {
  using CHandle = MPI_Op;
  static constexpr HandleInfo info{base::Kind::operation, ErrorClass::op, datatype::null_operation_handle,
                                   "MPI_OP_NULL", "operation"};
  static Operation* predefined(std::uint64_t handle) { return datatype::find_named_operation(handle); }
};

template <>
struct Handles<Request> {
  using CHandle = MPI_Request;
  static constexpr HandleInfo info{base::Kind::request, ErrorClass::request, 384, "MPI_REQUEST_NULL", "request"};
  static Request* predefined(std::uint64_t) { return nullptr; }
};

template <typename T>
using CHandle = typename Handles<T>::CHandle;

template <typename T>
CHandle<T> null_handle() {
  return Abi::encode_handle<CHandle<T>>(Handles<T>::info.null);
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
  return static_cast<T*>(base::HandleTable::of(Handles<T>::info.kind).find(value));
}

/// Out-of-line copies of the largest inline conversions, for error paths and for the entry points that can afford a
/// call. Inlining the conversions everywhere would lengthen the build. README.md says which use these.
namespace outlined {

template <typename T>
[[gnu::noinline]] T* find_object(CHandle<T> handle) {
  return bindings::find_object<T>(handle);
}

}  // namespace outlined

[[noreturn, gnu::cold]] void refuse_handle(const HandleInfo& info, ArgumentName name, std::uint64_t bits, bool null);
[[noreturn, gnu::cold]] void refuse_to_free(const HandleInfo& info, ArgumentName name);

template <typename T>
[[noreturn, gnu::always_inline]] inline void refuse_handle(Argument<CHandle<T>> handle) {
  refuse_handle(Handles<T>::info, handle.name(), Abi::bits_of(handle.value), handle.value == null_handle<T>());
}

template <typename T>
[[gnu::always_inline]] inline T& to_object(Argument<CHandle<T>> handle) {
  T* object = find_object<T>(handle.value);
  if (!object) refuse_handle<T>(handle);
  return *object;
}

template <typename T>
[[gnu::always_inline]] inline T* to_object_or_null(Argument<CHandle<T>> handle) {
  return handle.value == null_handle<T>() ? nullptr : &to_object<T>(handle);
}

/// An output argument for a new handle. It holds the null handle until it is set, and therefore after a failure.
template <typename T>
class NewHandle {
 public:
  explicit NewHandle(Argument<CHandle<T>*> place) : place_(not_null(place)) { *place_ = null_handle<T>(); }

  /// Sets the handle and returns true, unless `object` is null.
  [[gnu::always_inline]] bool set_if(Ref<const T> object) const {
    if (!object) [[unlikely]] {
      return false;
    }
    *place_ = Abi::encode_handle<CHandle<T>>(base::HandleTable::publish(std::move(object)));
    return true;
  }
  [[gnu::always_inline]] void operator=(Ref<const T> object) const { set_if(std::move(object)); }

  /// Null until it is set.
  [[nodiscard]] T* object() const { return outlined::find_object<T>(*place_); }

 private:
  CHandle<T>* place_;
};

/// A NewHandle for a communicator, a window or a file, which reports call by where it was made.
template <typename T>
class NewHandleWithOrigin : public NewHandle<T> {
 public:
  NewHandleWithOrigin(Argument<CHandle<T>*> place, const char* procedure, const void* return_address)
      : NewHandle<T>(place), procedure_(procedure), return_address_(return_address) {}

  [[gnu::noinline]] void operator=(Ref<T> object) const {
    if (!object) return;
    const base::CallSite site = base::call_site_of(procedure_, return_address_);
    if constexpr (requires { object->comm(); }) {
      object->comm().set_origin(site);
    } else {
      object->set_origin(site);
    }
    this->set_if(std::move(object));
  }

 private:
  const char* procedure_;
  const void* return_address_;
};

namespace outlined {

// An Argument that is passed to a real call goes through memory, where copying it stalls the processor for longer than
// the conversion takes. So the out-of-line functions take its members one by one.
template <typename T>
[[gnu::noinline]] T& to_object(CHandle<T> handle, const char* parameter, Count index) {
  return bindings::to_object<T>({handle, parameter, index});
}

template <typename T>
[[gnu::always_inline]] inline T& to_object(Argument<CHandle<T>> handle) {
  return outlined::to_object<T>(handle.value, handle.parameter, handle.index);
}

template <typename T>
[[gnu::always_inline]] inline T* to_object_or_null(Argument<CHandle<T>> handle) {
  return handle.value == null_handle<T>() ? nullptr : &outlined::to_object<T>(handle);
}

template <typename T>
class NewHandle : public bindings::NewHandle<T> {
 public:
  using bindings::NewHandle<T>::NewHandle;

  [[gnu::noinline]] void operator=(Ref<const T> object) const { this->set_if(std::move(object)); }
};

}  // namespace outlined

/// A user's variable that holds a handle, for a call that may free it.
template <typename T>
class InOutHandle {
 public:
  explicit InOutHandle(Argument<CHandle<T>*> place)
      : place_(not_null(place)), object_(to_object<T>({*place_, place.parameter})) {}

  T& operator*() const { return *object_; }
  T* operator->() const { return object_.get(); }

  void free() const {
    *place_ = null_handle<T>();
    // An attribute's delete function may have freed a copy of the handle.
    if (base::HandleTable::user_references(*object_) > 0) base::HandleTable::withdraw(*object_);
  }

 private:
  CHandle<T>* place_;
  Ref<T> object_;
};

template <typename T>
InOutHandle<T> freeable(InOutHandle<T> handle, const char* parameter) {
  bool predefined = handle->predefined();
  if constexpr (std::same_as<T, Datatype>) predefined = !handle->derived();
  if (predefined) refuse_to_free(Handles<T>::info, {parameter});
  return handle;
}

[[noreturn, gnu::cold]] void refuse_communicator(ArgumentName name, bool inter);

/// Requires an inter-communicator if `inter` is true, and otherwise an intra-communicator.
inline Communicator& require_inter_or_intra(bool inter, Communicator& communicator, const char* parameter) {
  if (communicator.inter() != inter) refuse_communicator({parameter}, communicator.inter());
  return communicator;
}

}  // namespace starling::bindings
