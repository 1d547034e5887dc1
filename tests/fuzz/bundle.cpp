#include "tests/fuzz/bundle.h"

#include <algorithm>
#include <cctype>

namespace rt::fuzz {
namespace {

constexpr std::string_view kMark = "\n==> ";

bool is_plain(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '/';
  };
  return !name.empty() && name.size() < 100 && std::ranges::all_of(name, allowed) &&
         !name.starts_with('/') && name.find("..") == std::string_view::npos;
}

}  // namespace

std::vector<BundledFile> unbundle(std::string_view bundle) {
  std::vector<BundledFile> files;
  for (size_t start = bundle.find(kMark); start != std::string_view::npos;) {
    start += kMark.size();
    const size_t end = bundle.find(kMark, start);
    const std::string_view part = bundle.substr(start, end - start);
    const std::string_view name = part.substr(0, part.find('\n'));
    if (is_plain(name) && name.size() < part.size()) {
      files.push_back({std::string(name), std::string(part.substr(name.size() + 1))});
    }
    start = end;
  }
  return files;
}

std::string mutate_bundle(std::string_view bundle, const TextMutator& mutator, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<BundledFile> files = unbundle(bundle);
  std::vector<size_t> chances;
  for (size_t i = 0; i < files.size(); ++i) {
    const size_t text = files[i].content.starts_with('{') ? files[i].content.size() : 0;
    chances.insert(chances.end(), std::clamp<size_t>(text / 32, 1, 40), i);
  }
  if (files.empty()) return std::string(bundle);
  BundledFile& chosen = files[chances[random() % chances.size()]];
  if (random() % 100 == 0) {
    chosen.name.clear();
  } else {
    mutator.mutate(random() % 100 == 0 ? chosen.name : chosen.content, random);
  }
  std::string joined;
  for (const auto& [name, content] : files) {
    if (is_plain(name)) joined.append(kMark).append(name).append("\n").append(content);
  }
  return joined;
}

}  // namespace rt::fuzz
