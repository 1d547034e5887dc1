// Chooses among the ways in which a model's outputs can be read.
#pragma once

#include "converter/tasks/evidence.h"
#include "converter/tasks/options.h"

namespace rt::converter {

struct Task {
  /// Empty if the model has none, or if that is in doubt.
  TaskEntries entries;
  /// With any background class. It is 0 where an output holds class ids.
  size_t classes = 0;
  /// Without entries: the tasks that the outputs would fit.
  std::vector<std::string> possible;
};

/// Refuses a stated task that does not fit the outputs, or that fits them in several ways.
Task find_task(Evidence& evidence, const TaskEntries& stated);

}  // namespace rt::converter
