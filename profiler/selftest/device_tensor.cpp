// DeviceTensor, which loops over every element of a case.
#include <fmt/format.h>

#include <cstring>

#include "selftest/trial.hpp"

namespace profiler::selftest {

DeviceTensor::DeviceTensor(DataType type, Offsets offsets, int shift_bytes, Fit fit)
    : type_(type), element_bytes_(info(type).bytes), offsets_(std::move(offsets)) {
  if (offsets_.empty()) return;
  buffer_ = DeviceBuffer((std::ranges::max(offsets_) + 1) * element_bytes_, shift_bytes, fit);
  windows_ = {{buffer_.first(), buffer_.end(), 0}};
  if (buffer_.size() < DeviceBuffer::huge_bytes) return;

  constexpr std::int64_t margin = DeviceBuffer::guard_bytes;
  Offsets sorted = offsets_;
  std::sort(sorted.begin(), sorted.end());
  windows_[0].end = 0;
  for (const std::int64_t offset : sorted) {
    const std::int64_t first = offset * element_bytes_ - margin;
    if (const Window last = windows_.back(); first > last.end) {
      windows_.push_back({first, first, last.in_image + last.end - last.first});
    }
    windows_.back().end = std::min(first + 2 * margin + element_bytes_, buffer_.end());
  }
}

std::int64_t DeviceTensor::image_index(std::int64_t offset) const {
  const std::int64_t byte = offset * element_bytes_;
  const auto window = std::partition_point(windows_.begin(), windows_.end() - 1,
                                           [byte](const Window& w) { return w.end <= byte; });
  return window->in_image + byte - window->first;
}

void DeviceTensor::write(const Values& values) {
  if (windows_.empty()) return;
  const Window& last = windows_.back();
  Image image(last.in_image + last.end - last.first, std::byte{poison_of(type_)});
  const std::vector<std::byte> elements = encode(type_, values);
  for (std::size_t i = 0; i < elements.size() / element_bytes_; ++i) {
    std::memcpy(&image[image_index(offsets_.at(i))], &elements[i * element_bytes_], element_bytes_);
  }
  for (const Window& window : windows_) {
    const std::size_t bytes = window.end - window.first;
    buffer_.write(window.first, bytes,
                  [&](std::byte* host) { std::memcpy(host, &image[window.in_image], bytes); });
  }
}

DeviceTensor::Image DeviceTensor::download() const {
  Image image;
  for (const auto [first, end, in_image] : windows_) {
    const std::byte* host = buffer_.read(first, end - first);
    image.insert(image.end(), host, host + (end - first));
  }
  return image;
}

Values DeviceTensor::read() const {
  const Image image = download();
  Values values;
  for (const std::int64_t offset : offsets_) {
    for (int part = 0; part < parts_of(type_); ++part) {
      values.push_back(decode(type_, &image[image_index(offset)], part));
    }
  }
  return values;
}

// It compares values and not bits, so that a zero may have either sign.
std::string DeviceTensor::difference_in_elements(const Values& expected, double slack) const {
  const Values found = read();
  if (expected.size() > found.size()) return "there are too many values";
  const auto moved_by = [&](double step) {
    Values moved = expected;
    for (double& value : moved) value += step;
    return rounded_to(type_, moved);
  };
  const Values low = moved_by(-slack), high = slack == 0 ? low : moved_by(slack);
  std::size_t wrong = 0, first = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (found[i] >= low[i] && found[i] <= high[i]) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return {};
  return fmt::format("{} of {} values are wrong; the first, at offset {}, is {} but should be {}",
                     wrong, expected.size(), offsets_[first / parts_of(type_)], found[first],
                     moved_by(0)[first]);
}

std::string DeviceTensor::difference(const Values& expected, double slack) const {
  if (std::string fault = difference_in_elements(expected, slack); !fault.empty()) return fault;
  Image image = download();
  for (std::size_t i = 0; i < expected.size() / parts_of(type_); ++i) {
    std::memset(&image[image_index(offsets_[i])], poison_of(type_), element_bytes_);
  }
  for (const auto [first, end, in_image] : windows_) {
    for (std::int64_t byte = first; byte < end; ++byte) {
      if (image[in_image + byte - first] == std::byte{poison_of(type_)}) continue;
      return fmt::format("byte {} was written, which belongs to no element", byte);
    }
  }
  return {};
}

std::string DeviceTensor::broken_guard() const {
  const char* side = buffer_.broken_guard(type_);
  return side == nullptr ? "" : fmt::format("memory {} was written", side);
}

}  // namespace profiler::selftest
