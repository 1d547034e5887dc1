#include "rt/version.h"

namespace rt {

const char* version() { return RT_VERSION; }

}  // namespace rt
