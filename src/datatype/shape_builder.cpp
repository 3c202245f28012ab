#include "datatype/shape_builder.hpp"

#include <algorithm>
#include <utility>

#include "datatype/checked.hpp"

namespace starling::datatype {

void ShapeBuilder::Bounds::cover(Bytes start, Bytes extent, Bytes lowest, Bytes highest) {
  lower = std::min(lower, checked_sum(start, lowest));
  upper = std::max(upper, checked_sum(start + extent, highest));
}

void ShapeBuilder::append(const Shape& shape, Bytes displacement, Count count, Bytes step) {
  if (count == 0 || (shape.size == 0 && !shape.resized)) return;
  const Bytes last = checked_sum(displacement, checked_product(count - 1, step));
  const auto [lowest, highest] = std::minmax(displacement, last);
  if (shape.resized) {
    shape_.resized = true;
    markers_.cover(shape.lower_bound, shape.extent, lowest, highest);
  }
  if (shape.size == 0) return;

  data_.cover(shape.true_lower_bound, shape.true_extent, lowest, highest);
  if (!shape.resized) padded_.cover(shape.lower_bound, shape.extent, lowest, highest);
  shape_.size = checked_sum(shape_.size, checked_product(count, shape.size));
  shape_.true_lower_bound = data_.lower;
  shape_.true_extent = checked_difference(data_.upper, data_.lower);
  shape_.alignment = std::max(shape_.alignment, shape.alignment);

  Layout copies = count == 1 ? shape.layout : continuing_at(step, shape.layout, store_).continued(count, step);
  copies.offset += displacement;
  layout_.append(copies);
}

Shape ShapeBuilder::finish() && {
  shape_.layout = std::move(layout_).finish();
  if (shape_.resized) return resized(shape_, markers_.lower, checked_difference(markers_.upper, markers_.lower));

  const Bytes reach = shape_.size == 0 ? 0 : checked_difference(padded_.upper, padded_.lower);
  shape_.lower_bound = shape_.true_lower_bound;
  shape_.extent = checked_sum(reach, -reach & (shape_.alignment - 1));
  checked_sum(shape_.lower_bound, shape_.extent);
  return shape_;
}

Shape repeated(const Shape& shape, Bytes displacement, Count count, Bytes step, ListStore& store) {
  ShapeBuilder builder(store);
  builder.append(shape, displacement, count, step);
  return std::move(builder).finish();
}

Shape resized(Shape shape, Bytes lower_bound, Bytes extent) {
  checked_sum(lower_bound, extent);
  shape.lower_bound = lower_bound;
  shape.extent = extent;
  shape.resized = true;
  return shape;
}

}  // namespace starling::datatype
