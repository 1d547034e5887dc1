#include "runtime/tool/export/names.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>
#include <string_view>

namespace rt::tool {
namespace {

/// The words of C++, the names that every program has, and the headers that the model's would hide.
/// Some file systems ignore case, so this does too.
constexpr std::string_view kTaken =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq"
    " abs arduino clock cos delay exp floor index linux log loop main pow rand random read round rt"
    " setup sin sqrt std tan tanh unix write"
    " alloca assert complex ctype endian errno features fenv inttypes limits locale malloc math"
    " memory newlib pthread sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string"
    " strings syscall time unistd wchar wctype ";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_of_name(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

std::string name_of(const std::string& file) {
  std::string name;
  for (const char c : std::filesystem::path(file).stem().string()) {
    if (is_of_name(c) && c != '_') {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.empty() || !is_letter(name[0])) name.insert(0, "model_");
  if (name.back() == '_') name.pop_back();
  return name;
}

}  // namespace

std::string upper_case(std::string name) {
  for (char& c : name) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return name;
}

std::vector<std::string> name_models(const std::vector<std::string>& files,
                                     const std::vector<std::string>& given) {
  if (!given.empty() && given.size() != files.size()) {
    throw std::runtime_error("give --name once for each model, or not at all");
  }
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string& name = names.emplace_back(given.empty() ? name_of(files[i]) : given[i]);
    const auto refuse = [&](const char* reason) {
      throw std::runtime_error("cannot call a model '" + name + "': " + reason +
                               "; choose another with --name");
    };
    if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_of_name)) {
      refuse("a name is a letter, and then letters, digits or underscores");
    }
    if (upper_case(std::string(kTaken)).find(" " + upper_case(name) + " ") != std::string::npos) {
      refuse("C++ or its libraries have that name");
    }
    if (upper_case(name).starts_with("RT_")) refuse("names that start with rt_ are librt's own");
    // A header defines NAME_MEMORY_BYTES and NAME_TIGHT_MEMORY_BYTES.
    for (const char* suffix : {"", "_TIGHT"}) {
      if (!seen.insert(upper_case(name) + suffix).second) refuse("another model has that name");
    }
  }
  return names;
}

}  // namespace rt::tool
