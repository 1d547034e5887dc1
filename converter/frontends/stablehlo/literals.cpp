#include "converter/frontends/stablehlo/literals.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "converter/error.h"
#include "converter/frontends/inputs.h"
#include "converter/ir/evaluate.h"
#include "runtime/core/ops/table.h"

namespace rt::converter::stablehlo {
namespace {

template <class T, class... Base>
T number_of(std::string_view text, Base... base) {
  T number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("'{}' is not a number of the expected type", text.substr(0, 40));
  }
  return number;
}

/// The value of each hex digit, and 0xFF for other characters.
constexpr auto kDigits = [] {
  std::array<uint8_t, 256> digits{};
  digits.fill(0xFF);
  for (uint8_t i = 0; i < 16; ++i) {
    digits["0123456789abcdef"[i]] = digits["0123456789ABCDEF"[i]] = i;
  }
  return digits;
}();

Constant from_hex(std::string_view hex, DType dtype, const Shape& shape) {
  Constant result(dtype, shape);
  const std::span<uint8_t> bytes = result.as<uint8_t>();
  const auto* digit = reinterpret_cast<const uint8_t*>(hex.data());
  const uint8_t* table = kDigits.data();
  unsigned seen = 0;
  for (uint8_t *out = bytes.data(), *end = out + bytes.size(); out != end; ++out, digit += 2) {
    const unsigned high = table[digit[0]];
    const unsigned low = table[digit[1]];
    seen |= high | low;
    *out = static_cast<uint8_t>(high << 4 | low);
  }
  if (seen > 0xF) fail("its string holds a character that is no hex digit");
  return result;
}

Constant from_bytes(std::string_view hex, DType dtype, const Shape& shape) {
  const auto count = static_cast<size_t>(shape.elements());
  const size_t width = size_of(dtype);
  const bool whole = hex.size() == 2 * count * width;
  if (dtype == DType::Bool && !whole && hex.size() == 2 * ((count + 7) / 8)) {
    const Constant bits = from_hex(hex, DType::UInt8, {std::ssize(hex) / 2});
    Constant result(dtype, shape);
    for (size_t i = 0; i < count; ++i) {
      result.as<uint8_t>()[i] = bits.as<uint8_t>()[i / 8] >> (i % 8) & 1;
    }
    return result;
  }
  if (!whole && hex.size() != 2 * width) {
    fail("its type needs {} bytes, but its string holds {}", count * width, hex.size() / 2);
  }
  const Shape held = whole ? shape : Shape();
  if (dtype == DType::Bool) return converted(from_hex(hex, DType::UInt8, held), dtype);
  return from_hex(hex, dtype, held);
}

/// A splat or nested lists, whose brackets say nothing that the type does not.
Constant from_numbers(std::string_view text, DType dtype, const Shape& shape) {
  constexpr std::string_view kBetween = "[], \t\r\n";
  std::vector<double> reals;
  std::vector<int64_t> integers;
  for (size_t start = text.find_first_not_of(kBetween); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(kBetween, start);
    const std::string_view word = text.substr(start, end - start);
    if (is_float(dtype)) {
      reals.push_back(real_of(word, dtype));
    } else {
      integers.push_back(integer_of(word));
    }
    start = text.find_first_not_of(kBetween, end);
  }
  const int64_t count = std::ssize(reals) + std::ssize(integers);
  const bool splat = count == 1 && text.find('[') == std::string_view::npos;
  if (!splat && count != shape.elements()) {
    fail("its type needs {} elements, but it lists {}", shape.elements(), count);
  }
  const Shape held = splat ? Shape() : shape;
  // A half-precision number is printed only as exactly as it takes to round back to it.
  return converted(is_float(dtype) ? Constant(held, reals) : Constant(held, integers), dtype);
}

std::string_view resource(std::string_view key, const Module& module) {
  // The first four bytes give the alignment.
  constexpr size_t kPrefix = std::string_view("0x04000000").size();
  if (key.size() >= 2 && key.starts_with('"')) key = key.substr(1, key.size() - 2);
  const auto entry = module.resources.find(key);
  if (entry == module.resources.end() && key != "__elided__") {
    fail(
        "the weights '{}' are missing from the end of the file, so it is cut off or they were "
        "elided; download it again, or print it whole with module.operation.get_asm()",
        key);
  }
  if (entry == module.resources.end() || entry->second.size() < kPrefix) {
    fail(
        "the weights were elided when this text was printed (dense_resource<{}>); print it whole, "
        "with module.operation.get_asm() and not get_text() or str()",
        key);
  }
  return entry->second.substr(kPrefix);
}

Constant stored_elements(const Attribute& elements, const Module& module) {
  const DType dtype = dtype_of(elements.type);
  const std::vector<int64_t>& sizes = elements.type.shape;
  check(ops::check_limits(Sizes(sizes.begin(), sizes.end())));
  const Shape shape(sizes.begin(), sizes.end());
  const std::string_view text = elements.text;
  if (elements.form == Attribute::Form::Resource) {
    return from_bytes(resource(text, module), dtype, shape);
  }
  if (text.starts_with("\"0x")) return from_bytes(text.substr(3, text.size() - 4), dtype, shape);
  return from_numbers(text, dtype, shape);
}

}  // namespace

DType dtype_of(const TensorType& type) {
  static const std::map<std::string_view, DType> known = {
      {"f32", DType::Float32},   {"f64", DType::Float64}, {"f16", DType::Float16},
      {"bf16", DType::BFloat16}, {"i1", DType::Bool},     {"i8", DType::Int8},
      {"i16", DType::Int16},     {"i32", DType::Int32},   {"i64", DType::Int64},
      {"index", DType::Int64},   {"ui8", DType::UInt8},   {"ui16", DType::UInt16},
      {"ui32", DType::UInt32},   {"ui64", DType::UInt64}};
  const auto entry = known.find(type.element);
  if (entry == known.end()) {
    fail("the type {} is not supported; export the model with plain floats and integers",
         type.element.substr(0, 80));
  }
  return entry->second;
}

int64_t integer_of(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with('-')) return number_of<int64_t>(text);
  return static_cast<int64_t>(text.starts_with("0x") ? number_of<uint64_t>(text.substr(2), 16)
                                                     : number_of<uint64_t>(text));
}

double real_of(std::string_view text, DType dtype) {
  if (!text.starts_with("0x")) return number_of<double>(text);
  const int64_t bits = integer_of(text);
  const Constant stored(dtype, {}, std::as_bytes(std::span(&bits, 1)).first(size_of(dtype)));
  return converted(stored, DType::Float64).as<double>()[0];
}

Constant decode(const Attribute& elements, const Module& module) {
  Constant stored = stored_elements(elements, module);
  const DType computed = computed_type(stored.dtype());
  if (stored.dtype() == computed) return stored;
  return converted(stored, computed);
}

}  // namespace rt::converter::stablehlo
