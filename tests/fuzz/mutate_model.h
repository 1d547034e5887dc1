#pragma once

#include <span>

#include "tests/support/edit_model.h"

namespace rt::test {

/// Changes a few numbers, operators or operands of an .rtm, and then mostly repairs what follows
/// from them, so that the file gets past the verifier to the kernels. Gives nothing for a file that
/// is not sound, and now and then for one that is; its bytes should then be changed blindly.
Bytes mutate_model(std::span<const std::byte> file, unsigned seed);

/// Works out the sizes, the types of the results and the places of all operands anew, with a gap
/// after each. It stops at the first thing that makes no sense.
void repair_model(ModelParts& parts);

}  // namespace rt::test
