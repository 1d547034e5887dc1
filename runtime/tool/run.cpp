#include <filesystem>
#include <list>
#include <stdexcept>
#include <string>

#include "runtime/io/file.h"
#include "runtime/io/npy.h"
#include "runtime/tool/commands.h"
#include "runtime/tool/inputs.h"
#include "runtime/tool/load.h"

namespace rt::tool {

void run(const Options& options) {
  const Model model = open_model(options);
  Session session = create_session(model, options);
  read_inputs(model, options.inputs, session);
  check(session.run());

  const std::filesystem::path folder = options.output_dir;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw std::runtime_error("cannot make the folder '" + options.output_dir +
                             "': " + error.message() + "; choose another --output-dir");
  }
  // No output gets its name until all are on the disk, so a failure never mixes two runs.
  std::list<io::OutputFile> files;
  for (size_t i = 0; i < model.output_count(); ++i) {
    io::OutputFile& file = files.emplace_back(folder / ("output_" + std::to_string(i) + ".npy"));
    io::write_npy(file, session.output(i));
    file.finish();
  }
  for (io::OutputFile& file : files) file.commit();
}

}  // namespace rt::tool
