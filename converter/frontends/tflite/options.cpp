#include "converter/frontends/tflite/options.h"

#include <flatbuffers/minireflect.h>

#include "converter/error.h"
#include "converter/limits.h"

namespace rt::converter::tflite {
namespace {

/// The fields of one member of a union. Null if the schema lacks that member.
const flatbuffers::TypeTable* fields_of(const flatbuffers::TypeTable& members, int type) {
  const int64_t index = flatbuffers::LookupEnum(type, members.values, members.num_elems);
  if (index < 0 || std::cmp_greater_equal(index, members.num_elems)) return nullptr;
  const int reference = members.type_codes[index].sequence_ref;
  return reference < 0 ? nullptr : members.type_refs[reference]();
}

}  // namespace

std::vector<std::string> given_options(const file::Operator& node,
                                       std::span<const std::byte> flatbuffer) {
  std::vector<std::string> names;
  const auto add = [&](const void* options, int type, const flatbuffers::TypeTable& members) {
    if (options == nullptr || type == 0) return;
    // The file's verifier has passed over a table whose type it does not know.
    const auto& table = *static_cast<const flatbuffers::Table*>(options);
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(flatbuffer.data()),
                                   flatbuffer.size());
    if (!table.VerifyTableStart(verifier)) {
      fail("its options are damaged; download or export the model again");
    }
    const flatbuffers::TypeTable* known = fields_of(members, type);
    // A vtable holds two sizes, and then an offset for each field.
    const size_t entries = flatbuffers::ReadScalar<flatbuffers::voffset_t>(table.GetVTable()) /
                           sizeof(flatbuffers::voffset_t);
    Budget::spend_steps(entries);
    for (flatbuffers::voffset_t field = 0; field + 2U < entries; ++field) {
      if (!table.CheckField(flatbuffers::FieldIndexToOffset(field))) continue;
      if (known == nullptr || field >= known->num_elems) {
        names.push_back(fmt::format("field {} of options table {}", field, type));
        return;
      }
      names.emplace_back(known->names[field]);
    }
  };
  add(node.builtin_options(), static_cast<int>(node.builtin_options_type()),
      *file::BuiltinOptionsTypeTable());
  add(node.builtin_options_2(), static_cast<int>(node.builtin_options_2_type()),
      *file::BuiltinOptions2TypeTable());
  return names;
}

}  // namespace rt::converter::tflite
