#include "io/access.hpp"

#include "datatype/checked.hpp"
#include "datatype/element_count.hpp"
#include "io/device_conversion.hpp"
#include "io/translation.hpp"

namespace starling::io {

FileAccess::FileAccess(File& file, Direction direction, const Buffer& buffer)
    : file_(file),
      settings_(file.settings()),
      buffer_(buffer),
      type_(buffer.type),
      transfer_{direction, settings_.view.get(), {}, buffer} {}

void FileAccess::prepare() {
  file_.require(transfer_.direction);
  const FileView& view = *settings_.view;
  const bool writing = transfer_.direction == Direction::write;
  if (writing) file_.view_warning().note_write(file_.comm(), file_.storage().name());
  if (buffer_.size() == 0 || (view.empty() && !writing)) return;
  if (view.empty()) fail(ErrorClass::type, "the view's filetype is empty, so there is nowhere to write");

  const Bytes size = datatype::checked_product(buffer_.count, in_file(*type_, view.representation())->size());
  if (size % view.etype_size() != 0) {
    fail(ErrorClass::type, "count and datatype come to {} bytes, which is not a whole number of etypes of {}",
         base::grouped(size), base::grouped(view.etype_size()));
  }
  if (converter()) {
    converted_.resize(size);
    if (writing) encode_anywhere(*converter(), buffer_, converted_);
    transfer_.memory = Buffer::of_bytes(converted_.data(), size);
  }
  size_ = size;
}

void FileAccess::place(StartPosition start) {
  if (start.positioning == StartPosition::Positioning::shared_pointer) {
    start.offset = file_.shared_pointer().advance(etypes());
  } else if (start.positioning == StartPosition::Positioning::individual_pointer) {
    start.offset = file_.advance(etypes());
  }
  const Bytes position = settings_.view->position_of(start.offset, size_);
  transfer_.positions = {position, position + size_};
}

void FileAccess::stage_on_host() {
  if (!transfer_.memory.on_device()) return;
  staged_ = std::make_unique_for_overwrite<std::byte[]>(size_);
  transfer_.memory = Buffer::of_bytes(staged_.get(), size_);
  if (transfer_.direction == Direction::write) datatype::copy(buffer_, transfer_.memory, size_);
}

request::Status FileAccess::finish(Bytes moved) {
  if (staged_ && transfer_.direction == Direction::read) datatype::copy(transfer_.memory, buffer_, moved);
  if (!converter() || moved == 0) return {.size = moved};
  if (transfer_.direction == Direction::write) return {.size = buffer_.size()};
  const Count elements = Translation(*converter()).basic_elements_in(moved, *type_);
  decode_anywhere(*converter(), converted_, buffer_, elements);
  return {.size = datatype::size_of_basic_elements(elements, *type_)};
}

request::Status access(File& file, Direction direction, StartPosition start, const Buffer& buffer) {
  if (start.positioning != StartPosition::Positioning::shared_pointer) file.require_random_access();
  file.background_jobs().wait();
  FileAccess file_access(file, direction, buffer);
  file_access.prepare();
  file_access.place(start);
  return file_access.finish(
      transfer_independently(file.storage(), file_access.transfer(), file_access.settings().atomic));
}

}  // namespace starling::io
