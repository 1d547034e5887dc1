// The command line of the rt tool.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>

#include "runtime/tool/commands.h"

namespace rt::tool {
namespace {

constexpr int kFailure = 1;
constexpr int kUsage = 2;

using Command = void (*)(const Options&);

CLI::App& add_command(CLI::App& app, Options& options, Command command, const char* name,
                      const char* summary, const std::string& example) {
  CLI::App& parser = *app.add_subcommand(name, summary);
  parser.add_option("model", options.model, "A file made by convert")
      ->type_name("MODEL.rtm")
      ->required();
  parser.footer("Example:\n  " + example);
  parser.callback([&options, command] { command(options); });
  return parser;
}

void add_session_options(CLI::App& parser, Options& options) {
  parser.add_option("-i,--input", options.inputs, "One for each input; unnamed ones go in order")
      ->type_name("[NAME=]FILE.npy")
      ->allow_extra_args(false);
  parser.add_option("--threads", options.threads, "How many threads compute (default: 1)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  parser.add_option("--isa", options.isa, "Kernel set, such as scalar or avx2 (default: the best)")
      ->type_name("NAME");
}

void add_commands(CLI::App& app, Options& options) {
  CLI::App& run_parser = add_command(app, options, run, "run", "Run a model on .npy files",
                                     "rt run model.rtm --input x=photo.npy --output-dir out");
  add_session_options(run_parser, options);
  run_parser.add_option("-o,--output-dir", options.output_dir, "For output_0.npy, output_1.npy...")
      ->type_name("DIR")
      ->required();
  run_parser.add_flag("--stream", options.stream,
                      "Run once for each entry along an extra first axis of the files, keeping "
                      "the state, and stack the outputs");

  CLI::App& bench_parser = add_command(app, options, bench, "bench",
                                       "Time a model; without --input, at its largest shapes",
                                       "rt bench model.rtm --threads 2 --profile");
  add_session_options(bench_parser, options);
  bench_parser.add_option("--runs", options.runs, "How many runs to time (default: a second's)")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000'000).description(""));
  bench_parser.add_flag("--profile", options.profile, "Also time each operator");
  bench_parser.add_flag("--json", options.json, "Print JSON");

  add_command(app, options, inspect, "inspect", "Show a model's inputs, outputs and operators",
              "rt inspect model.rtm --json")
      .add_flag("--json", options.json, "Print JSON");

  std::string examples = "Examples:";
  for (const CLI::App* parser : app.get_subcommands({})) {
    const std::string footer = parser->get_footer();
    examples += footer.substr(footer.find('\n'));
  }
  app.footer(examples);
}

int execute(int argc, char** argv) {
  Options options;
  CLI::App app("Runs, times and inspects .rtm models.", "rt");
  app.set_version_flag("--version", "rt " RT_VERSION);
  app.require_subcommand(0, 1);
  add_commands(app, options);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string command = chosen.empty() ? "rt" : "rt " + chosen[0]->get_name();
    std::fprintf(stderr, "rt: %s; see '%s --help'\n", error.what(), command.c_str());
    return kUsage;
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output; check where it leads");
  }
  return 0;
}

}  // namespace
}  // namespace rt::tool

int main(int argc, char** argv) {
  // A limit on file size then fails a write, which cleans up, instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return rt::tool::execute(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("rt: out of memory; use smaller inputs, or convert with smaller bounds\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "rt: %s\n", error.what());
  }
  return rt::tool::kFailure;
}
