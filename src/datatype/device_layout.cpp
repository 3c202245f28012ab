#include "datatype/device_layout.hpp"

#include <limits>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "datatype/layout_builder.hpp"

namespace starling::datatype {

/// Has each list once, however often the layout uses it.
class DeviceLayout::Table {
 public:
  explicit Table(const LayoutList& top) {
    offset_of(top);
    // Appending a list may add others to `lists_`.
    for (std::size_t next = 0; next < lists_.size();) append(*lists_[next++]);
  }

  [[nodiscard]] std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)); }
  [[nodiscard]] std::uint64_t alignment_bits() const { return alignment_bits_; }

 private:
  using ListHeader = gpu::CopyOperand::ListHeader;
  using Part = gpu::CopyOperand::Part;

  static ListHeader header_of(const LayoutList& list) {
    return list.flat() ? ListHeader{std::ssize(list.run_offsets), list.run_size, sizeof(Bytes)}
                       : ListHeader{std::ssize(list.parts), 0, sizeof(Part)};
  }

  /// Gives the list its place when it is first met. The lists are appended in the same order.
  Bytes offset_of(const LayoutList& list) {
    const auto [entry, is_new] = offsets_.emplace(&list, size_);
    if (is_new) {
      const ListHeader header = header_of(list);
      const Bytes start_size = header.run_size == 0 ? sizeof(Bytes) : 0;
      size_ += Bytes{sizeof header} + header.count * (header.item_size + start_size);
      lists_.push_back(&list);
    }
    return entry->second;
  }

  void append(const LayoutList& list) {
    const ListHeader header = header_of(list);
    words_.insert(words_.end(), {header.count, header.run_size, header.item_size});
    alignment_bits_ |= header.run_size;
    for (const Bytes offset : list.run_offsets) append_aligned(offset);
    for (const Layout& part : list.parts) {
      for (const Bytes number : {part.offset, part.stride, part.body_size}) append_aligned(number);
      words_.push_back(part.list ? offset_of(*part.list) : 0);
    }
    if (header.run_size != 0) return;
    for (const Bytes start : list.starts.first(header.count)) append_aligned(start);
  }

  void append_aligned(Bytes number) {
    words_.push_back(number);
    alignment_bits_ |= number;
  }

  std::vector<const LayoutList*> lists_;
  std::unordered_map<const LayoutList*, Bytes> offsets_;
  Bytes size_ = 0;
  std::vector<std::int64_t> words_;
  std::uint64_t alignment_bits_ = 0;
};

DeviceLayout::DeviceLayout(gpu::Device& device, const Table& table)
    : device_(&device), table_(device.memory(), table.bytes().size()), alignment_bits_(table.alignment_bits()) {
  unpack(table.bytes(), Buffer::of_bytes(table_.address(), std::ssize(table.bytes()), &device), 0);
}

/// Threads that race may each add a table, which does no harm.
const DeviceLayout& DeviceLayout::of(const Datatype& type, gpu::Device& device) {
  std::atomic<DeviceLayout*>& first = type.device_layouts();
  for (const DeviceLayout* known = first; known; known = known->next_) {
    if (known->device_ == &device) return *known;
  }
  auto* made = new DeviceLayout(device, Table(*type.shape().layout.list));
  while (!first.compare_exchange_weak(made->next_, made)) {
  }
  return *made;
}

void DeviceLayout::delete_all(DeviceLayout* first) {
  while (first) delete std::exchange(first, first->next_);
}

DeviceLayout::Operand DeviceLayout::operand_for(const Buffer& buffer, Bytes position) {
  if (buffer.contiguous()) {
    const std::uintptr_t address = buffer.start() + position;
    return {{.address = address, .body_size = std::numeric_limits<Bytes>::max()}, address};
  }
  const Layout whole = without_needless_list(buffer.layout());
  Operand operand{{buffer.address + whole.offset, position, whole.stride, whole.body_size}, 0};
  operand.alignment_bits = operand.kernel_operand.address | position | whole.stride | whole.body_size;
  if (whole.list) {
    const DeviceLayout& layout = of(*buffer.type, *buffer.device);
    operand.kernel_operand.table = layout.table_.address();
    operand.alignment_bits |= layout.alignment_bits_;
  }
  return operand;
}

}  // namespace starling::datatype
