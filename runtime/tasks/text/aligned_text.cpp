#include "runtime/tasks/text/aligned_text.h"

namespace rt::text {

AlignedText AlignedText::original(std::string_view text, size_t start) {
  AlignedText result;
  result.text_ = text;
  result.origins_.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const size_t begin = text.size() - rest.size();
    pop_front(rest);
    const size_t end = text.size() - rest.size();
    const Origin origin{static_cast<uint32_t>(start + begin), static_cast<uint32_t>(start + end)};
    for (size_t i = begin; i < end; ++i) result.origins_.push_back(origin);
  }
  return result;
}

void AlignedText::append(AlignedView view) {
  text_ += view.text;
  origins_.insert(origins_.end(), view.origins.begin(), view.origins.end());
}

void AlignedText::append(std::string_view text, Origin origin) {
  text_ += text;
  origins_.resize(text_.size(), origin);
}

void AlignedText::append(char32_t character, Origin origin) {
  text::append(text_, character);
  while (origins_.size() < text_.size()) origins_.push_back(origin);
}

void Words::finish_word() {
  if (text_.size() > (ends_.empty() ? 0 : ends_.back())) ends_.push_back(text_.size());
}

void Words::add(AlignedView word) {
  text_.append(word);
  finish_word();
}

}  // namespace rt::text
